import { describe, expect } from 'vitest';
import { configMap, envFrom, KINDS, secret } from '../support/builders.ts';
import { kubectl, restampCommand } from '../support/clients.ts';
import { eventually } from '../support/eventually.ts';
import { KUBELET } from '../support/kubelet.ts';
import {
  failingOnBad,
  PIN,
  PINNED,
  PINNING,
  podsOf,
  replacePods,
  runsOn,
  snapshots,
  valueOf,
} from '../support/pins.ts';
import { codesOf, stampsOf, stateOf, warningText } from '../support/readings.ts';
import { allReasons, announced, config, USES } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp({ ...PINNING, args: [...PINNING.args, '--bake', '300ms'] }, KUBELET);
const ROLLS_BACK = { ...PINNED, probe: true, settings: { pin: 'configmaps', 'on-failure': 'rollback' } };
const undo = (ns, { kind, metadata }, ...flags) =>
  kubectl(ns, ['rollout', 'undo', `${kind}/${metadata.name}`, ...flags]);
const imageOf = (pod) => pod.spec.containers[0].image;

/** Rolls out each value in turn, to the end. */
async function history(ns, app, first, ...later) {
  await ns.deploy(config(first), app);
  await runsOn(ns, app, first);
  for (const value of later) {
    await ns.apply(config(value));
    await runsOn(ns, app, value);
    await eventually(async () => expect(stateOf(await ns.get(app))?.good).toBeUndefined());
  }
}

describe.concurrent.each(KINDS)('an undo of a pinned %s', (kind) => {
  it('brings old config back with the old code, and holds until the source changes', async ({ ns, kubelet }) => {
    const node = kubelet(ns);
    const settings = { pin: 'configmaps', mode: 'on-apply' };
    const app = await node.workload(kind, { ...PINNED, settings });
    await history(ns, app, 'first');
    await ns.deploy(config('second'), await node.workload(kind, { ...PINNED, settings, image: 'app:2' }));
    await runsOn(ns, app, 'second');

    const reply = await undo(ns, app);
    expect(codesOf(reply)).toEqual(['config-held']);
    expect((await runsOn(ns, app, 'first')).map(imageOf)).toEqual(['app:1']);
    expect(await ns.revisions(app)).toHaveLength(2);
    expect((await ns.get(config(''))).data).toEqual({ value: 'second' });
    await eventually(async () =>
      expect((await announced(ns, app, 'ConfigHeld')).join()).toContain('restamp.dev/accept=true'),
    );

    const rolling = await node.workload(kind, PINNED);
    expect(warningText(await ns.apply(rolling), 'config-held')).toContain('rolled back');
    await ns.replace(rolling);
    await replacePods(ns, app, 'first');
    await ns.deploy(await node.workload(kind, { ...PINNED, image: 'app:3' }));
    expect((await runsOn(ns, app, 'first')).map(imageOf)).toEqual(['app:3']);

    await ns.apply(config('third'));
    await runsOn(ns, app, 'third');
    expect(stateOf(await ns.get(app))?.rejected).toBeUndefined();
  });

  it('goes to any revision, is shown by status, and is released by accept', async ({ ns, kubelet }) => {
    const app = await kubelet(ns).workload(kind, PINNED);
    await history(ns, app, 'first', 'second', 'third');
    await undo(ns, app, '--to-revision=1');
    await runsOn(ns, app, 'first');

    const status = await restampCommand(ns, ['status', `${kind}/app`]).catch((error) => error);
    expect(status).toMatchObject({ code: 1, stdout: expect.stringMatching(/rolled back.*restamp.dev\/accept=true/s) });

    const { object } = await ns.annotate(app, { 'restamp.dev/accept': 'true' });
    expect(object.metadata.annotations).not.toHaveProperty(['restamp.dev/accept']);
    await runsOn(ns, app, 'third');
    expect(await ns.revisions(app)).toHaveLength(3);
  });

  it('of a new image alone brings in no config that has yet to roll', async ({ ns, kubelet }) => {
    const options = { ...PINNED, settings: { pin: 'configmaps', mode: 'on-apply' } };
    const node = kubelet(ns);
    const app = await node.workload(kind, options);
    await history(ns, app, 'first');
    await ns.deploy(await node.workload(kind, { ...options, image: 'app:2' }));
    await ns.apply(config('second'));
    expect(warningText(await undo(ns, app), 'config-held')).toContain('rolled back');
    await runsOn(ns, app, 'first');
  });

  it('can be undone, and leaves other users of the source alone', async ({ ns, kubelet }) => {
    const node = kubelet(ns);
    const [app, other] = await Promise.all(['app', 'other'].map((name) => node.workload(kind, { ...PINNED, name })));
    await ns.deploy(config('first'), other);
    await history(ns, app, 'first', 'second');
    await runsOn(ns, other, 'second');

    await undo(ns, app);
    await runsOn(ns, app, 'first');
    await replacePods(ns, other, 'second');

    expect(codesOf(await undo(ns, app))).toEqual([]);
    await runsOn(ns, app, 'second');
  });

  it('to a revision from before pinning stays pinned, and warns that config stays', async ({ ns, kubelet }) => {
    const app = await kubelet(ns).workload(kind, { uses: USES });
    await history(ns, app, 'first', 'second');
    const { object } = await ns.annotate(app, { [PIN]: 'configmaps' });
    await runsOn(ns, app, 'second');

    expect(codesOf(await undo(ns, app, '--to-revision=1'))).toEqual(['undo-keeps-config']);
    const undone = await ns.get(app);
    expect(undone.spec.template).toEqual(object.spec.template);
    expect(undone.metadata.annotations[PIN]).toBe('configmaps');
  });
});

describe.concurrent.each(KINDS)('with on-failure: rollback, a %s', (kind) => {
  it('returns to the last good config when new pods crash, until the source is fixed', async ({ ns, kubelet }) => {
    const app = await kubelet(ns, failingOnBad(ns)).workload(kind, { ...ROLLS_BACK, replicas: 2 });
    if (kind === 'StatefulSet') app.spec.podManagementPolicy = 'OrderedReady';
    await history(ns, app, 'first', 'second');

    await ns.apply(config('bad'));
    expect((await announced(ns, app, 'ConfigRolledBack'))[0]).toContain('configmap/config');
    await runsOn(ns, app, 'second');
    expect(codesOf(await ns.apply(app))).toEqual(['config-held']);
    await replacePods(ns, app, 'second');

    await ns.apply(config('fixed'));
    await runsOn(ns, app, 'fixed');
    expect(await ns.revisions(app)).toHaveLength(4);
  });

  it("never reverts the user's own template change", async ({ ns, kubelet }) => {
    const node = kubelet(ns, failingOnBad(ns));
    const settings = { ...ROLLS_BACK.settings, mode: 'on-apply' };
    const [app, witness] = await Promise.all(
      ['app', 'witness'].map((name) => node.workload(kind, { ...PINNED, settings, name })),
    );
    await ns.deploy(config('first'), witness);
    await history(ns, app, 'first');
    await runsOn(ns, witness, 'first');

    const { object } = await ns.deploy(
      config('bad'),
      await node.workload(kind, { ...PINNED, settings, image: 'app:2' }),
    );
    // The witness fails later, on config alone, at admission.
    await ns.apply(witness);
    await announced(ns, witness, 'ConfigRolledBack');
    await runsOn(ns, witness, 'first');
    expect((await ns.get(app)).spec.template).toEqual(object.spec.template);
  });
});

it('a Secret is rolled back when its Deployment misses the deadline, and no value is told', async ({
  ns,
  kubelet,
  restamp,
}) => {
  const options = { uses: [envFrom('secret/login')], settings: { pin: 'all', 'on-failure': 'rollback' } };
  const node = kubelet(ns, failingOnBad(ns, 'pending'));
  const app = await node.workload('Deployment', { ...options, spec: { progressDeadlineSeconds: 2 } });
  await ns.deploy(secret('login', { value: 'hunter2-first' }), app);
  await runsOn(ns, app, 'hunter2-first');
  await ns.apply(secret('login', { value: 'bad' }));
  await announced(ns, app, 'ConfigRolledBack');
  await runsOn(ns, app, 'hunter2-first');
  expect(JSON.stringify([await ns.events(app), await ns.get(app)]) + restamp.logs()).not.toMatch(/hunter2|aHVudGVy/);
});

it('by default a failed rollout stays, and old pods are replaced on their own config', async ({ ns, kubelet }) => {
  const app = await kubelet(ns, failingOnBad(ns)).workload('Deployment', PINNED);
  await history(ns, app, 'first');
  const [old] = await podsOf(ns, app);
  await ns.apply(config('bad'));
  await announced(ns, app, 'RolloutFailed');
  const failed = stampsOf(await ns.get(app));

  await ns.delete({ apiVersion: 'v1', kind: 'Pod', ...old });
  await eventually(async () => {
    const values = await Promise.all((await podsOf(ns, app)).map((pod) => valueOf(ns, pod)));
    expect(values.toSorted((a, b) => a.localeCompare(b))).toEqual(['bad', 'first']);
  });
  expect(await allReasons(ns, app)).not.toContain('ConfigRolledBack');
  expect(stampsOf(await ns.get(app))).toEqual(failed);
});

it('a StatefulSet that is stuck on bad config is freed by an undo, and again after a replace that the webhook misses', async ({
  ns,
  kubelet,
}) => {
  const app = await kubelet(ns, failingOnBad(ns, 'pending')).workload('StatefulSet', { ...PINNED, replicas: 2 });
  app.spec.podManagementPolicy = 'OrderedReady';
  await history(ns, app, 'first');
  await ns.apply(config('bad'));
  await eventually(async () => expect(await valueOf(ns, (await podsOf(ns, app))[1])).toBe('bad'));
  const [healthy] = await podsOf(ns, app);

  await undo(ns, app);
  expect((await runsOn(ns, app, 'first'))[0].metadata.uid).toBe(healthy.metadata.uid);

  // The pod that the replace starts reads the rejected source.
  await ns.unseen.replace(app);
  await announced(ns, app, 'StampsRestored');
  expect((await runsOn(ns, app, 'first'))[0].metadata.uid).toBe(healthy.metadata.uid);
});

it('a pod that its StatefulSet brings back on the old revision is given time to start', async ({ ns, kubelet }) => {
  const node = kubelet(ns);
  // With no `rollingUpdate` block, pods below `status.currentReplicas` are recreated on the old revision.
  const app = await node.workload('StatefulSet', { ...PINNED, replicas: 3 });
  Object.assign(app.spec, { podManagementPolicy: 'OrderedReady', updateStrategy: { type: 'RollingUpdate' } });
  await history(ns, app, 'first', 'second');
  const slow = await node.workload('Deployment', { ...ROLLS_BACK, name: 'slow', uses: [envFrom('configmap/other')] });
  await ns.deploy(configMap('other', { value: 'first' }), slow);
  await runsOn(ns, slow, 'first');

  const starts = new Set();
  node.fate = (pod) => {
    if (pod.metadata.name !== 'app-0') return failingOnBad(ns)(pod);
    starts.add(pod.metadata.uid);
    return 'pending';
  };
  await eventually(async () => expect((await ns.get(app)).status.readyReplicas).toBe(2));
  await undo(ns, app);
  await eventually(() => expect(starts.size).toBeGreaterThan(1));
  // Another workload's rollback takes longer than the controller's next look at this one.
  await ns.apply(configMap('other', { value: 'bad' }));
  await announced(ns, slow, 'ConfigRolledBack');
  expect(starts.size).toBe(2);

  node.fate = () => 'ready';
  await runsOn(ns, app, 'first');
});

it('a rollback waits for a deleted snapshot to be restored, and is not announced before', async ({ ns, kubelet }) => {
  const node = kubelet(ns, failingOnBad(ns, 'pending'));
  const app = await node.workload('Deployment', ROLLS_BACK);
  await history(ns, app, 'first');
  const [good] = await snapshots(ns);
  await ns.apply(config('bad'));
  await eventually(async () => expect(await podsOf(ns, app)).toHaveLength(2));
  await ns.delete(good);
  node.fate = failingOnBad(ns);
  expect((await announced(ns, app, 'CannotPin'))[0]).toContain('was deleted');
  expect(await allReasons(ns, app)).not.toContain('ConfigRolledBack');

  const { name, labels, annotations } = good.metadata;
  await ns.create({ ...good, metadata: { name, labels, annotations } });
  await announced(ns, app, 'ConfigRolledBack');
  await runsOn(ns, app, 'first');
});
