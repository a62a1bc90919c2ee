import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { expect } from 'vitest';
import { admin, DRY_RUN } from '../support/api.ts';
import { configMap, deployment, envFrom, KINDS, resource, secret, workload } from '../support/builders.ts';
import { kubectl } from '../support/clients.ts';
import { eventually } from '../support/eventually.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { KUBELET, POD } from '../support/kubelet.ts';
import {
  admittedPod,
  failingOnBad,
  PIN,
  PINNED,
  PINNING,
  podFrom,
  podsOf,
  replacePods,
  runsOn,
  snapshots,
  sourceOf,
  valueOf,
} from '../support/pins.ts';
import { codesOf, stampsOf, stateOf, warningText } from '../support/readings.ts';
import { Replica } from '../support/replica.ts';
import { KEY_SECRET, LEASE } from '../support/restamp.ts';
import { announced, config, USES } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';
import { certificates } from '../support/webhook.ts';

const it = withRestamp({ ...PINNING, namespaces: 1 }, KUBELET);
const login = (value) => secret('login', { value });
const everyKind = (node, options) =>
  Promise.all(KINDS.map((kind) => node.workload(kind, { name: kind.toLowerCase(), ...options })));
const each = (apps, action) => Promise.all(apps.map((app) => action(app)));
const undo = (ns, { kind, metadata }) => kubectl(ns, ['rollout', 'undo', `${kind}/${metadata.name}`]);
const valuesOfSnapshots = async (ns) =>
  (await snapshots(ns)).map(({ data }) => data.value).toSorted((a, b) => a.localeCompare(b));

/** The arguments of each kubectl command in the manual's procedure, for this namespace. */
function breakGlassCommands(ns) {
  const page = readFileSync(new URL('../../../docs/guides/pinning.md', import.meta.url), 'utf8');
  const section = page.split('\n## ').find((part) => part.startsWith('Break glass'));
  return [...section.matchAll(/^kubectl (.+)/gm)].map(([, args]) =>
    args.replaceAll('shop', ns.name).replace('$RANDOM', '1').split(' '),
  );
}

async function expectSnapshotsFor(ns, apps) {
  const named = (await each(apps, (app) => ns.get(app))).flatMap((stored) => Object.values(stampsOf(stored)));
  const made = (await snapshots(ns)).map(
    ({ metadata }) => JSON.parse(metadata.annotations['restamp.dev/snapshot-of']).stamp,
  );
  expect(made).toEqual(expect.arrayContaining(named));
}

it('a controller that is killed at each of its writes still rolls out and rolls back', async ({
  install,
  kubelet,
  onTestFinished,
}) => {
  const proxy = await startFaultProxy();
  onTestFinished(() => proxy.close());
  const { restamp, ns } = await install({ via: proxy, args: ['--no-controller'] });
  const settings = { pin: 'configmaps', 'on-failure': 'rollback' };
  const apps = await everyKind(kubelet(ns, failingOnBad(ns)), { ...PINNED, settings });
  apps[1].spec.podManagementPolicy = 'OrderedReady';
  await ns.applyAll(config('first'), ...apps);
  await each(apps, (app) => runsOn(ns, app, 'first'));
  await ns.apply(config('bad'));

  const flags = restamp.flags().concat(PINNING.args, '--halt-after=0');
  // Each new leader writes Events and the history, which are no steps of the rollout.
  const isStep = ({ method, url }) =>
    method !== 'GET' && url.includes(ns.name) && !/\/events|\/controllerrevisions|dryRun/.test(url);
  const steps = [];
  const recovered = async () =>
    (await each(apps, (app) => ns.get(app))).every((stored) => stateOf(stored)?.rejected) &&
    (await Promise.all((await podsOf(ns, apps[1])).map((pod) => valueOf(ns, pod)))).join() === 'first';
  while (!(await recovered())) {
    const controller = new Replica(flags);
    onTestFinished(() => controller.kill());
    let killed: Promise<unknown> | undefined;
    // The first write goes through, but its answer finds nobody.
    proxy.fault = (call) => {
      if (!isStep(call)) return undefined;
      if (killed) return 503;
      killed = controller.kill();
      steps.push(`${call.method} ${/\/namespaces\/[^/]+\/(\w+)/.exec(call.url)[1]}`);
      return undefined;
    };
    // The last write may have landed only after this controller was started.
    await eventually(async () =>
      expect(killed ?? (await recovered()), `${steps.join()}\n${controller.logs()}`).toBeTruthy(),
    );
    await (killed ?? controller.kill());
    await restamp.system.deleteIfPresent(LEASE);
    await expectSnapshotsFor(ns, apps);
  }

  await each(apps, (app) => runsOn(ns, app, 'first'));
  expect(await each(apps, async (app) => (await ns.revisions(app)).length)).toEqual([2, 2, 2]);
  expect(await valuesOfSnapshots(ns)).toEqual(['bad', 'first']);
  expect(new Set(steps)).toEqual(
    new Set(['POST configmaps', 'PATCH deployments', 'PATCH statefulsets', 'PATCH daemonsets', 'DELETE pods']),
  );
});

it('a webhook that is killed between snapshot and answer leaves pods live, until its return pins them', async ({
  install,
  kubelet,
  onTestFinished,
}) => {
  const proxy = await startFaultProxy();
  onTestFinished(() => proxy.close());
  const { restamp, ns } = await install({ via: proxy });
  const app = await kubelet(ns).workload('Deployment', PINNED);
  await ns.apply(config('first'));
  proxy.fault = ({ method, url }) => {
    if (method === 'POST' && url.includes('/configmaps')) void restamp.kill();
    return undefined;
  };
  await ns.deploy(app);
  expect(sourceOf((await runsOn(ns, app, 'first'))[0]).metadata.name).toBe('config');

  proxy.fault = () => undefined;
  await restamp.system.deleteIfPresent(LEASE);
  await restamp.start();
  await eventually(async () => expect(sourceOf((await runsOn(ns, app, 'first'))[0]).metadata.name).not.toBe('config'));
  expect(await ns.revisions(app)).toHaveLength(2);
  expect(await snapshots(ns)).toHaveLength(1);
});

it('a StatefulSet and a DaemonSet are rolled back at the deadline', async ({ install, kubelet }) => {
  const { ns } = await install({ args: ['--rollout-deadline=2s'] });
  const settings = { pin: 'configmaps', 'on-failure': 'rollback' };
  const node = kubelet(ns, failingOnBad(ns, 'pending'));
  const apps = await Promise.all(
    ['StatefulSet', 'DaemonSet'].map((kind) => node.workload(kind, { ...PINNED, settings, name: kind.toLowerCase() })),
  );
  apps[0].spec.podManagementPolicy = 'OrderedReady';
  await ns.applyAll(config('first'), ...apps);
  for (const app of apps) await runsOn(ns, app, 'first');
  await ns.apply(config('bad'));
  for (const app of apps) {
    await announced(ns, app, 'ConfigRolledBack');
    await runsOn(ns, app, 'first');
  }
});

it('snapshots and an undo outlast a restart, two key rotations and the loss of the key', async ({
  install,
  kubelet,
}) => {
  const { restamp, ns } = await install();
  const apps = await everyKind(kubelet(ns), { uses: [envFrom('secret/login')], settings: { pin: 'all' } });
  const allRunOn = (value) => each(apps, (app) => runsOn(ns, app, value));
  const rejections = () => each(apps, async (app) => stateOf(await ns.get(app)).rejected['secret/login']);
  const rotate = async () =>
    restamp.system.patch(KEY_SECRET, {
      data: { previous: (await restamp.system.get(KEY_SECRET)).data.key, key: null },
    });
  await ns.applyAll(login('first'), ...apps);
  await allRunOn('first');
  await ns.apply(login('second'));
  await allRunOn('second');
  await each(apps, (app) => undo(ns, app));
  await allRunOn('first');

  await restamp.restart();
  for (const change of [rotate, rotate, () => restamp.system.delete(KEY_SECRET)]) {
    const [before] = await rejections();
    await change();
    await eventually(async () => expect(await rejections()).not.toContain(before));
    await each(apps, (app) => replacePods(ns, app, 'first'));
  }
  expect(await each(apps, async (app) => (await ns.revisions(app)).length)).toEqual([2, 2, 2]);

  // Both revisions were stamped under a key that is gone.
  await each(apps, (app) => undo(ns, app));
  await allRunOn('second');
  await ns.apply(login('third'));
  await allRunOn('third');
});

it('pinned pods wait while Restamp is down, until the glass is broken', async ({ install, kubelet }) => {
  const { restamp, ns } = await install();
  const node = kubelet(ns);
  const apps = await everyKind(node, PINNED);
  const live = await node.workload('Deployment', { uses: USES });
  await ns.applyAll(config('first'), live, ...apps);
  await each(apps, (app) => runsOn(ns, app, 'first'));
  await restamp.stop();

  await ns.apply(config('second'));
  for (const { metadata } of (await each(apps, (app) => podsOf(ns, app))).flat()) await ns.delete({ ...POD, metadata });
  await replacePods(ns, live, 'second');
  await expect(admittedPod(ns, apps[0])).rejects.toThrow('failed calling webhook "pods.restamp.dev"');
  expect((await each(apps, (app) => podsOf(ns, app))).flat()).toEqual([]);

  const [exclude, retry, include, restart] = breakGlassCommands(ns);
  await kubectl(ns, exclude);
  await eventually(() => admittedPod(ns, apps[0]));
  await kubectl(ns, retry);
  await each(apps, (app) => runsOn(ns, app, 'second'));

  await restamp.start();
  await kubectl(ns, include);
  await eventually(async () => expect(sourceOf(await admittedPod(ns, apps[0])).metadata.name).not.toBe('config'));
  await kubectl(ns, restart);
  const pods = await each(apps, (app) => runsOn(ns, app, 'second'));
  expect(pods.flat().map((pod) => sourceOf(pod).metadata.name)).not.toContain('config');
});

it('a snapshot is collected only once nothing has needed it for the grace period', async ({ install }) => {
  const { restamp, ns } = await install({ args: ['--snapshot-grace=1s'] });
  const settings = { pin: 'configmaps', mode: 'on-apply' };
  const named = (kind, name = kind.toLowerCase()) => workload(kind, { ...PINNED, settings, name });
  for (const kind of KINDS) await ns.deploy(config(`old ${kind}`), named(kind));
  const { object } = await ns.deploy(config('pod'), named('Deployment', 'gone'));
  const bare = podFrom(object);
  await admittedPod(ns, object);
  await ns.create({ ...bare, metadata: { ...bare.metadata, ownerReferences: [] } });
  await ns.deploy(config('unneeded'), named('Deployment', 'gone'));
  const { labels, annotations } = (await snapshots(ns))[0].metadata;
  await ns.create(configMap('restamp-copy-0123456789abcdef', { value: 'copy' }, { metadata: { labels, annotations } }));
  for (const kind of KINDS) await ns.deploy(config('current'), named(kind));

  const deletedAt = Date.now();
  await ns.delete(named('Deployment', 'gone'));
  const kept = ['copy', 'current', 'old DaemonSet', 'old Deployment', 'old StatefulSet', 'pod'];
  await eventually(async () => expect(await valuesOfSnapshots(ns)).toEqual(kept));
  expect(Date.now() - deletedAt).toBeGreaterThanOrEqual(1000);

  // A new leader finds what no workload tells of.
  await restamp.stop();
  await each([bare, ...KINDS.map((kind) => named(kind))], (gone) => ns.delete(gone));
  await restamp.start();
  await eventually(async () => expect(await valuesOfSnapshots(ns)).toEqual(['copy']));
  expect((await ns.get(config(''))).data).toEqual({ value: 'current' });
});

it('with no controller, a new pod has its deleted snapshot rebuilt, but a dry run does not', async ({
  install,
  kubelet,
}) => {
  const { ns } = await install({ args: ['--no-controller'] });
  const app = await kubelet(ns).workload('Deployment', { uses: [envFrom('secret/login')], settings: { pin: 'all' } });
  await ns.deploy(login('first'), app);
  await runsOn(ns, app, 'first');
  const [snapshot] = await snapshots(ns);
  await ns.delete(snapshot);

  expect(sourceOf(await admittedPod(ns, app)).metadata.name).toBe(snapshot.metadata.name);
  expect(await snapshots(ns)).toEqual([]);
  expect(sourceOf((await replacePods(ns, app, 'first'))[0]).metadata.name).toBe(snapshot.metadata.name);
});

it('outside pinning.namespaces a workload stays live and is told why', async ({ install }) => {
  const values = (watched) => ({ pinning: { enabled: true, namespaces: watched.slice(-1) } });
  const { restamp, ns: outside } = await install({ namespaces: 2, values });
  const inside = await restamp.sandbox();
  await eventually(async () => expect(codesOf(await inside.applyAll(config('first'), deployment(PINNED)))).toEqual([]));
  expect(sourceOf(await admittedPod(inside, deployment())).metadata.name).toMatch(/^restamp-config-/);
  await inside.empty();

  for (const kind of KINDS) {
    const app = workload(kind, { uses: USES });
    const { object } = await outside.deploy(config('first'), app);
    const reply = await outside.annotate(app, { [PIN]: 'configmaps' });
    expect(warningText(reply, 'cannot-pin')).toContain('pinning is not enabled');
    expect(reply.object.spec.template).toEqual(object.spec.template);
    await announced(outside, app, 'CannotPin');
  }
  // Config changes go on rolling.
  await outside.apply(config('second'));
  for (const kind of KINDS) await outside.converged(workload(kind, { uses: USES }));
  expect(await valueOf(outside, await admittedPod(outside, deployment()))).toBe('second');
});

it('the URL that a failed call shows to users opens no review of a workload', async ({ install, onTestFinished }) => {
  const { restamp, ns } = await install({ args: ['--no-controller'] });
  const name = restamp.system.name;
  const replica = new Replica([...restamp.flags(), '--no-controller', `--webhook-configuration=${name}`]);
  onTestFinished(() => replica.kill());
  await replica.ready();
  const configuration = resource('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', name);
  const paths = (await admin.get(configuration)).webhooks.map(({ clientConfig }) => new URL(clientConfig.url).pathname);
  const [full, limited] = paths;
  await admin.patch(
    configuration,
    paths.map((path, index) => ({
      op: 'add',
      path: `/webhooks/${index}/clientConfig/url`,
      value: replica.urls.webhook + path,
    })),
  );
  await ns.apply(config('first'));
  await eventually(async () => {
    await ns.apply(deployment(PINNED));
    expect(sourceOf(await admittedPod(ns, deployment())).metadata.name).toMatch(/^restamp-config-/);
  });

  const statusAt = async (path) => {
    const kind = { group: 'apps', version: 'v1', kind: 'Deployment' };
    const review = { uid: '1', kind, namespace: ns.name, operation: 'CREATE', dryRun: true, object: deployment() };
    const call = request(replica.urls.webhook + path, {
      method: 'POST',
      ca: readFileSync(certificates.caFile),
      agent: false,
    });
    call.end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: review }));
    return (await once(call, 'response'))[0].resume().statusCode;
  };
  expect([await statusAt(full), await statusAt(limited)]).toEqual([200, 403]);

  await replica.kill();
  const { message } = await ns.create(podFrom(await ns.get(deployment())), DRY_RUN).catch((error) => error);
  expect(message).toContain(limited);
  expect(message).not.toContain(full);
});
