import { fileURLToPath } from 'node:url';
import { describe, expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { DRY_RUN } from '../support/api.ts';
import {
  base64,
  configMap,
  deployment,
  envFrom,
  envKey,
  KINDS,
  projected,
  resource,
  secret,
  volume,
  workload,
} from '../support/builders.ts';
import { helm, kubectl } from '../support/clients.ts';
import { eventually, failureOf } from '../support/eventually.ts';
import { KUBELET, POD } from '../support/kubelet.ts';
import {
  admittedPod,
  PIN,
  PINNED,
  PINNING,
  podFrom,
  podsOf,
  runsOn,
  snapshots,
  sourceOf,
  valueOf,
} from '../support/pins.ts';
import { codesOf, stampsOf, warningText } from '../support/readings.ts';
import { announced, config, USES } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp(PINNING, KUBELET);
const app = deployment(PINNED);
const everyKind = (options) => KINDS.map((kind) => workload(kind, { name: kind.toLowerCase(), ...PINNED, ...options }));
const namesIn = (spec) =>
  [...JSON.stringify(spec).matchAll(/"(?:name|secretName)":"((?:restamp-)?(?:config|login)[^"]*)"/g)].map(
    ([, name]) => name,
  );

describe.concurrent('clients', () => {
  const chart = fileURLToPath(new URL('../../fixtures/chart', import.meta.url));

  it.for([3, 4])(
    'Helm %i upgrades a pinned release with no conflict and no diff, even after an undo',
    async (major, { ns }) => {
      const release = (...values) =>
        helm(major, ns, ['upgrade', '--install', 'app', chart, `--set=${['pin=all', ...values].join()}`]);
      const level = async () => (await ns.get(sourceOf(await admittedPod(ns, app)))).data.level;
      await release();
      expect(await ns.revisions(app)).toHaveLength(1);
      await release('level=debug');
      await eventually(async () => expect(await level()).toBe('debug'));
      expect(await ns.revisions(app)).toHaveLength(2);

      await kubectl(ns, ['rollout', 'undo', 'deployment/app']);
      await release('level=debug');
      expect(await level()).toBe('info');

      await release('level=trace', 'image=app:2');
      expect(await level()).toBe('trace');
      const { stdout } = await helm(major, ns, ['get', 'manifest', 'app']);
      const objects = parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
      expect((await kubectl(ns, ['diff', '--server-side'], ...objects)).stdout).toBe('');
      expect((await kubectl(ns, ['diff'], ...objects)).stdout).toBe('');
    },
  );

  it.for(['--server-side=false', '--server-side'])(
    'kubectl apply %s rolls once, and leaves no diff',
    async (side, { ns }) => {
      const settings = { pin: 'configmaps', settle: '1m' };
      await kubectl(ns, ['apply', side], config('first'), ...everyKind({ settings }));
      await Promise.all(everyKind().map((each) => ns.revisions(each)));
      const upgrade = everyKind({ image: 'app:2', settings });
      await kubectl(ns, ['apply', side], config('second'), ...upgrade);
      expect((await kubectl(ns, ['diff', side], config('second'), ...upgrade)).stdout).toBe('');

      await kubectl(ns, ['replace'], ...upgrade);
      for (const each of upgrade) {
        expect(await ns.revisions(each)).toHaveLength(2);
        expect(stampsOf(await ns.get(each))).toEqual(
          stampsOf((await ns.create({ ...each, metadata: { ...each.metadata, name: 'fresh' } }, DRY_RUN)).object),
        );
      }
    },
  );
});

describe.concurrent('a snapshot', () => {
  it('is an immutable, bare copy of the keys that the pod needs, shared between workloads', async ({ ns }) => {
    const metadata = { labels: { 'app.kubernetes.io/instance': 'shop' }, annotations: { 'meta.helm.sh/x': 'y' } };
    const binaryData = { logo: base64(Buffer.from([0xff, 0])) };
    const items = ['a', 'logo'].map((key) => ({ key, path: key }));
    const uses = [volume('configmap/config', { items, subPath: 'a' }), envKey('secret/login', 'password')];
    await ns.applyAll(
      configMap('config', { a: '1', unused: '2' }, { binaryData, metadata }),
      secret('login', { username: 'me', password: 'first' }, { type: 'kubernetes.io/basic-auth', metadata }),
      ...everyKind({ uses, settings: { pin: 'all' } }),
    );

    const all = await snapshots(ns);
    expect(all).toMatchObject([{ binaryData }, { type: 'Opaque' }]);
    expect(all.map(({ data }) => data)).toEqual([{ a: '1' }, { password: base64('first') }]);
    for (const { immutable, metadata: own } of all) {
      expect(immutable).toBe(true);
      expect(Object.keys({ ...own.labels, ...own.annotations })).toEqual([
        'restamp.dev/snapshot',
        'restamp.dev/snapshot-of',
      ]);
      expect(own.ownerReferences).toBeUndefined();
    }
  });

  it('is not made by a dry run, which gives the same template', async ({ ns }) => {
    await ns.apply(config('first'));
    const dry = await ns.create(app, DRY_RUN);
    expect(await snapshots(ns)).toEqual([]);
    const real = await ns.create(app);
    expect(real.object.spec.template).toEqual(dry.object.spec.template);
    expect(real.object.spec.template.metadata.labels[PIN]).toBe('configmaps');
    expect(await snapshots(ns)).toHaveLength(1);
  });

  it('with other content under its name is neither used nor overwritten', async ({ ns, sandbox }) => {
    const elsewhere = await sandbox();
    await elsewhere.applyAll(config('first'), app);
    const [{ metadata }] = await snapshots(elsewhere);
    const { name, labels, annotations } = metadata;
    const other = configMap(name, { value: 'other' }, { immutable: true, metadata: { labels, annotations } });

    const reply = await ns.applyAll(other, config('first'), app);
    expect(warningText(reply, 'cannot-pin')).toContain(`${name} holds something else`);
    expect(sourceOf(await admittedPod(ns, app)).metadata.name).toBe('config');
    await expect(ns.create(podFrom(await elsewhere.get(app)), DRY_RUN)).rejects.toThrow('holds something else');
    expect((await ns.get(other)).data).toEqual({ value: 'other' });
  });

  it('that was deleted is rebuilt while its source matches', async ({ ns }) => {
    await ns.deploy(config('first'), app);
    const [before] = await snapshots(ns);
    await ns.delete(before);
    await eventually(async () => expect((await ns.get(before)).data).toEqual(before.data));
    expect(await ns.revisions(app)).toHaveLength(1);
  });

  it('that cannot be rebuilt has its pods refused, with advice that works', async ({ ns }) => {
    await ns.deploy(config('first'), deployment({ ...PINNED, settings: { pin: 'configmaps', hold: 'true' } }));
    await ns.apply(config('second'));
    await ns.delete((await snapshots(ns))[0]);

    await expect(admittedPod(ns, app)).rejects.toThrow(/deleted and the source has changed.*kubectl rollout restart/);
    expect((await announced(ns, app, 'CannotPin'))[0]).toContain('new pods are refused');
    await kubectl(ns, ['rollout', 'restart', 'deployment/app']);
    expect(await valueOf(ns, await admittedPod(ns, app))).toBe('second');
  });
});

describe.concurrent('a pinned pod', () => {
  const both = ['configmap/config', 'secret/login'];
  const uses = [
    ...both.flatMap((source) => [
      envFrom(source),
      envKey(source, 'value'),
      volume(source),
      volume(source, { subPath: 'value' }),
      volume(source, { subPathExpr: '$(VALUE_1)' }),
    ]),
    projected(...both),
  ];
  const sources = [config('first'), secret('login', { value: 'first' })];

  it('has every kind of use rewritten, once, while its workload keeps the names', async ({ ns }) => {
    const { object } = await ns.applyAll(...sources, deployment({ uses, initUses: uses, settings: { pin: 'all' } }));
    const pod = await admittedPod(ns, app);
    const names = (await snapshots(ns)).map(({ metadata }) => metadata.name);
    expect(new Set(namesIn(object.spec.template.spec))).toEqual(new Set(['config', 'login']));
    expect(namesIn(pod.spec)).toHaveLength(24);
    expect(new Set(namesIn(pod.spec))).toEqual(new Set(names));

    await ns.delete(app);
    const { name, labels, annotations } = pod.metadata;
    const restored = await ns.create({ ...POD, metadata: { name, labels, annotations }, spec: pod.spec }, DRY_RUN);
    expect(restored.object.spec).toEqual(pod.spec);
  });

  it('gets no copy of a Secret under `configmaps`', async ({ ns }) => {
    await ns.applyAll(...sources, deployment({ ...PINNED, uses }));
    const [only, ...others] = await snapshots(ns);
    expect(others).toEqual([]);
    expect(new Set(namesIn((await admittedPod(ns, app)).spec))).toEqual(new Set([only.metadata.name, 'login']));
  });

  it('does not see an optional source that was absent', async ({ ns }) => {
    const optional = [envFrom('configmap/config', { optional: true })];
    await ns.deploy(deployment({ uses: optional, settings: { pin: 'configmaps', hold: 'true' } }));
    await ns.apply(config('late'));
    await expect(ns.get(sourceOf(await admittedPod(ns, app)))).rejects.toMatchObject({ status: 404 });

    await ns.annotate(app, { 'restamp.dev/hold': null });
    expect(await valueOf(ns, await admittedPod(ns, app))).toBe('late');
  });

  it.for(['ignore', 'hot-reload'])(
    'reads a source live under %s, even one that was pinned',
    async (setting, { ns }) => {
      const mounted = { ...PINNED, uses: [volume('configmap/config')] };
      const live = { pin: 'configmaps', [setting]: 'configmap/config' };
      await ns.deploy(config('first'), deployment(mounted));
      expect(namesIn((await admittedPod(ns, app)).spec)).toEqual([expect.stringMatching(/^restamp-config-/)]);

      for (const name of ['app', 'new']) {
        const { object } = await ns.deploy(deployment({ ...mounted, name, settings: live }));
        expect(namesIn((await admittedPod(ns, object)).spec)).toEqual(['config']);
        expect(await ns.revisions(object)).toHaveLength(1);
      }
    },
  );

  it('that mounts a snapshot is replaced when its source, now hot-reloaded, changes', async ({ ns, kubelet }) => {
    const mounted = await kubelet(ns).workload('Deployment', { ...PINNED, uses: [volume('configmap/config')] });
    const mounts = async () => (await podsOf(ns, app)).flatMap(({ spec }) => namesIn(spec));
    await ns.deploy(config('first'), mounted);
    await eventually(async () => expect(await mounts()).toEqual([expect.stringMatching(/^restamp-config-/)]));
    await ns.annotate(app, { 'restamp.dev/hot-reload': 'true' });
    await ns.apply(config('second'));
    await eventually(async () => expect(await mounts()).toEqual(['config']));
    expect(await ns.revisions(app)).toHaveLength(2);
  });

  it('keeps the live source for an injected sidecar that reads more than the snapshot holds', async ({ ns }) => {
    const { object } = await ns.deploy(
      config('first'),
      deployment({ ...PINNED, uses: [envKey('configmap/config', 'value')] }),
    );
    await admittedPod(ns, app);
    const pod = podFrom(object);
    pod.spec.containers.push({ name: 'sidecar', image: 'sidecar:1', envFrom: [{ configMapRef: { name: 'config' } }] });
    const { spec } = (await ns.create(pod, DRY_RUN)).object;
    expect(namesIn(spec)).toEqual([expect.stringMatching(/^restamp-config-/), 'config']);
  });

  it('starts although its source was deleted', async ({ ns }) => {
    await ns.deploy(config('first'), app);
    await ns.delete(config(''));
    expect(await valueOf(ns, await admittedPod(ns, app))).toBe('first');
  });
});

describe.concurrent.each(KINDS)('pinning a %s', (kind) => {
  it('takes one rollout to turn on and one to turn off, and says so', async ({ ns, kubelet }) => {
    const live = await kubelet(ns).workload(kind, { uses: USES });
    await ns.deploy(config('first'), live);
    await runsOn(ns, live, 'first');

    expect(codesOf(await ns.annotate(live, { [PIN]: 'configmaps' }))).toContain('pin-changed');
    expect(sourceOf((await runsOn(ns, live, 'first'))[0]).metadata.name).toMatch(/^restamp-config-/);
    expect(await ns.revisions(live)).toHaveLength(2);
    await ns.apply(config('second'));
    await runsOn(ns, live, 'second');

    const off = await ns.annotate(live, { [PIN]: null });
    expect(codesOf(off)).toContain('pin-changed');
    expect(off.object.spec.template.metadata.labels).toEqual({ app: 'app' });
    expect(sourceOf((await runsOn(ns, live, 'second'))[0]).metadata.name).toBe('config');
    expect(await ns.revisions(live)).toHaveLength(4);
  });

  it('is refused where Restamp may need the workload in order to start', async ({ ns }) => {
    await ns.apply(config('first'));
    for (const fields of [{ hostNetwork: true }, { priorityClassName: 'system-node-critical' }]) {
      const unfit = workload(kind, PINNED);
      Object.assign(unfit.spec.template.spec, fields);
      const reply = await ns.create(unfit, DRY_RUN);
      expect(warningText(reply, 'cannot-pin')).toContain('in order to start');
      expect(reply.object.spec.template.metadata.labels).toEqual({ app: 'app' });
    }
  });

  it('leaves the workload as it was while the quota is full, and catches up after', async ({ ns, kubelet }) => {
    const pinned = await kubelet(ns).workload(kind, PINNED);
    const { object } = await ns.deploy(config('first'), pinned);
    const live = workload(kind, { name: 'live', uses: [envKey('configmap/config', 'value')] });
    const quota = resource('v1', 'ResourceQuota', 'full', { spec: { hard: { configmaps: '1' } } });
    await runsOn(ns, pinned, 'first');
    await ns.create(quota);
    await eventually(async () =>
      expect(await failureOf(ns.create(configMap('x', {}), DRY_RUN))).toMatch('exceeded quota'),
    );

    await ns.apply(config('second'));
    expect((await announced(ns, pinned, 'CannotPin'))[0]).toContain('the quota for configmaps is full');
    expect(codesOf(await ns.apply(pinned))).toEqual(expect.arrayContaining(['cannot-pin', 'config-held']));
    expect((await ns.get(pinned)).spec.template).toEqual(object.spec.template);
    const before = await ns.deploy(live);
    const turnedOn = await ns.annotate(live, { [PIN]: 'configmaps' });
    expect(codesOf(turnedOn)).toEqual(['cannot-pin']);
    expect(turnedOn.object.spec.template).toEqual(before.object.spec.template);

    await ns.delete(quota);
    await runsOn(ns, pinned, 'second');
    await eventually(async () => expect((await ns.get(live)).spec.template.metadata.labels[PIN]).toBe('configmaps'));
    expect(await ns.revisions(pinned)).toHaveLength(2);
    expect(await ns.revisions(live)).toHaveLength(2);
  });
});
