import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect } from 'vitest';
import { cluster } from '../support/api.ts';
import { Argo, rollout, rolloutFor } from '../support/argo.ts';
import { configMap, deployment, envFrom, KINDS, secret } from '../support/builders.ts';
import { helm, restampCommand } from '../support/clients.ts';
import { installCrd, ROLLOUT } from '../support/crds.ts';
import { eventually } from '../support/eventually.ts';
import { FLEET } from '../support/fleet.ts';
import { KUBELET } from '../support/kubelet.ts';
import { PINNING, runsOn } from '../support/pins.ts';
import { changedStamps, codesOf, stampsOf, stateOf } from '../support/readings.ts';
import { LEASE } from '../support/restamp.ts';
import { allReasons, announced, config, held, holdOf, QUICK, USES } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';

const args = [...QUICK, '--bake', '1s', '--workload-kinds', 'argoproj.io/v1alpha1/Rollout'];
// Each test that uses `ns` takes one of the namespaces.
const it = withRestamp({ args, values: PINNING.values, namespaces: 7 }, { ...KUBELET, ...FLEET });

beforeAll(() => installCrd(ROLLOUT));

/** Longer than any test, so only admission starts a rollout. */
const NEVER_SETTLES = { settle: '10m' };
/** Longer than any test, so a pod crashes within the bake however slow the machine is. */
const LONG_BAKE = { bake: '10m' };
const FOUR = ['app-0', 'app-1', 'app-2', 'app-3'];

/** Installs two replicas, of which the standby answers admission. `failOver` kills the leader. */
async function withStandby(install, { args: more = [], namespaces = 1 } = {}) {
  const { restamp, ns } = await install({ replicas: 2, namespaces, args: ['--lease-duration', '10s', ...more] });
  const { leader, standby } = await restamp.roles();
  async function failOver() {
    await leader.kill();
    // Spares the wait for the Lease to run out.
    await restamp.system.delete(LEASE);
    await eventually(() => expect(standby.leads()).toBe(true));
  }
  return { restamp, ns, failOver };
}

/** Waits until all but the trial are staged and have the Event for it, which a halt or a killed leader can forestall. */
async function expectStaged(fleet) {
  const { spared } = await fleet.stopsAt(1, 'staged');
  for (const { ns, app } of spared) await announced(ns, app, 'RolloutStaged');
}

/** Kills the leader while the trial is open. Only its successor sees the trial's pods meet their `fate`. */
async function failOverInTrial(fleet, failOver, fate = 'crash') {
  await fleet.stopsAt(1, 'staged');
  await failOver();
  fleet.onBad = fate;
}

/** Waits for the halt, and checks that no workload but the trial was ever restarted. */
async function expectOneBroken(fleet) {
  const { took, spared } = await fleet.stopsAt(1, 'halted');
  const [trial] = took;
  await announced(trial.ns, trial.app, 'RolloutFailed');
  for (const { ns, app } of spared) await announced(ns, app, 'RolloutHalted');
  expect(await fleet.revisionCounts(spared)).toEqual(spared.map(() => 1));
  return { trial, spared };
}

it('a bad edit in the cluster breaks one workload, and its fix reaches every kind', async ({ install, fleet }) => {
  const { ns, failOver } = await withStandby(install);
  const apps = await fleet.start(ns, { kinds: [...KINDS, ...KINDS].toReversed() });
  fleet.onBad = 'pending';
  await ns.apply(config('bad'));
  await expectStaged(fleet);
  await failOverInTrial(fleet, failOver);
  const { trial, spared } = await expectOneBroken(fleet);
  expect(trial.app.kind).toBe('Deployment');

  await ns.apply(config('fixed'));
  for (const app of apps) {
    await ns.converged(app);
    await runsOn(ns, app, 'fixed');
  }
  expect(await fleet.revisionCounts([trial, ...spared])).toEqual([3, 2, 2, 2, 2, 2]);
});

it('bad config and then a server-side apply of the unchanged workloads breaks one', async ({ install, fleet }) => {
  const { ns, failOver } = await withStandby(install);
  const apps = await fleet.start(ns, { settings: NEVER_SETTLES });
  const applyEach = async () => (await Promise.all(apps.map((app) => ns.apply(app)))).map(codesOf);
  fleet.onBad = 'pending';
  await ns.apply(config('bad'));
  expect(await applyEach()).toEqual([[], ...Array(4).fill(['config-staged'])]);
  await failOverInTrial(fleet, failOver);
  await fleet.stopsAt(1, 'halted');
  expect((await applyEach()).slice(1)).toEqual(Array(4).fill(['config-held']));
  await expectOneBroken(fleet);
});

it('config on which pods get ready and crash later breaks one workload', async ({ install, fleet }) => {
  const { ns, failOver } = await withStandby(install);
  const [first] = await fleet.start(ns, { settings: LONG_BAKE });
  fleet.onBad = 'ready';
  await ns.apply(config('bad'));
  await eventually(async () => expect(stateOf(await ns.get(first))?.rollout?.bake).toBeDefined());
  await failOverInTrial(fleet, failOver);
  await expectOneBroken(fleet);
});

it('bad config that lands while an autoscaler adds a pod to each workload breaks one', async ({ install, fleet }) => {
  const { ns, failOver } = await withStandby(install);
  const apps = await fleet.start(ns);
  const old = new Set((await Promise.all(apps.map((app) => runsOn(ns, app, 'good')))).map(([pod]) => pod.metadata.uid));
  fleet.except = ({ metadata }) => (old.has(metadata.uid) ? undefined : 'unready');
  for (const app of apps)
    await ns.send('PATCH', `${ns.path(app)}/scale`, { spec: { replicas: 2 } }, 'application/merge-patch+json');
  await eventually(async () => {
    expect(await fleet.podsStarted()).toBe(2 * apps.length);
    for (const { status } of await ns.list(apps[0])) expect(status).toMatchObject({ replicas: 2, readyReplicas: 1 });
  });
  await ns.apply(config('bad'));
  await failOverInTrial(fleet, failOver);
  fleet.except = () => undefined;
  await expectOneBroken(fleet);
});

it('a bad Secret that is replicated to five namespaces breaks one workload', async ({
  install,
  fleet,
  onTestFinished,
}) => {
  const options = { namespaces: 5, args: ['--replicated-sources', 'secret/shared'] };
  const { restamp, ns, failOver } = await withStandby(install, options);
  const all = [ns, ...(await Promise.all(Array.from({ length: 4 }, () => restamp.sandbox())))];
  onTestFinished(() => Promise.all(all.map((each) => each.empty())));
  const copy = (value) => secret('shared', { value });
  const consumer = { kinds: ['Deployment'], source: copy('good'), uses: [envFrom('secret/shared')] };
  await Promise.all(all.map((each) => fleet.start(each, consumer)));
  fleet.onBad = 'pending';
  for (const each of all) await each.apply(copy('bad'));
  await failOverInTrial(fleet, failOver);
  await expectOneBroken(fleet);
});

it('config whose probe never passes breaks one workload with the strategy Recreate', async ({ install, fleet }) => {
  const { ns, failOver } = await withStandby(install);
  const apps = await fleet.start(ns, { probe: true, spec: { strategy: { type: 'Recreate' } } });
  fleet.onBad = 'unready';
  await ns.apply(config('bad'));
  await failOverInTrial(fleet, failOver, 'unready');
  // A deadline this short from the start could pass before the failover.
  for (const app of apps) await ns.patch(app, { spec: { progressDeadlineSeconds: 1 } });
  const { trial } = await expectOneBroken(fleet);
  expect(await announced(ns, trial.app, 'RolloutFailed')).toEqual([expect.stringContaining('missed its deadline')]);
});

it('three edits of another key during a halt go to the broken workload alone', async ({ install, fleet }) => {
  const { ns, failOver } = await withStandby(install);
  await fleet.start(ns);
  await ns.apply(config('bad'));
  const { trial, spared } = await expectOneBroken(fleet);
  for (const other of ['one', 'two', 'three']) {
    const earlier = await holdOf(ns, spared[0].app);
    await ns.apply(configMap('config', { value: 'bad', other }));
    await ns.converged(trial.app);
    // Kubernetes skips the ReplicaSet of a template that the next edit replaces too soon.
    await ns.revisions(trial.app);
    if (other === 'two') await failOver();
    await eventually(async () => {
      const hold = await holdOf(ns, spared[0].app);
      expect(hold.reason).toBe('halted');
      expect(hold.value).not.toBe(earlier.value);
    });
  }
  await expectOneBroken(fleet);
  expect(await fleet.revisionCounts([trial])).toEqual([5]);
});

it('a Helm 4 upgrade of the shared config alone fails on the trial, and spares the rest', async ({ ns, fleet }) => {
  const file = join(cluster.dir, `${ns.name}.json`);
  async function release(value, workloads, timeout) {
    await writeFile(file, JSON.stringify({ objects: [config(value), ...workloads] }));
    const flags = [`--values=${file}`, '--wait', `--timeout=${timeout}`];
    return helm(4, ns, ['upgrade', '--install', 'shop', 'test/fixtures/routed-chart', ...flags]);
  }
  const apps = await fleet.start(ns, { settings: NEVER_SETTLES, deploy: (all) => release('good', all, '60s') });

  fleet.onBad = 'pending';
  // The time-out leaves room for the crash and the halt, even on a busy machine.
  const upgrade = release('bad', apps, '10s').catch((error) => error);
  await expectStaged(fleet);
  fleet.onBad = 'crash';
  const failure = await upgrade;
  expect(failure.code).toBe(1);
  const { message } = failure;
  expect(message.slice(message.indexOf('UPGRADE FAILED')).match(/app-\d/g), message).toEqual(['app-0']);
  expect(message).toMatch(/\[config-staged\].*deployment\/app-0/);
  const { trial } = await expectOneBroken(fleet);
  expect(trial.app).toBe(apps[0]);
});

it('a trial whose image cannot be pulled is inconclusive, and another workload tries', async ({ ns, fleet }) => {
  const [first, second] = await fleet.start(ns);
  const [old] = await runsOn(ns, first, 'good');
  fleet.except = ({ metadata: { labels, uid } }) =>
    labels.app === first.metadata.name && uid !== old.metadata.uid ? 'unpullable' : undefined;
  await ns.apply(config('bad'));
  await announced(ns, first, 'RolloutInconclusive');
  const { took } = await fleet.stopsAt(2, 'halted');
  expect(took.map(({ app }) => app)).toEqual([first, second]);
  expect(await allReasons(ns, first)).not.toContain('RolloutFailed');
});

it('three consumers of a source all roll at admission', async ({ ns, fleet }) => {
  await fleet.start(ns, { kinds: KINDS, settings: NEVER_SETTLES });
  await ns.apply(config('better'));
  for (const { app, before } of fleet.members) {
    const reply = await ns.apply(app);
    expect(changedStamps(before, reply.object)).toEqual(['configmap/config']);
    expect(codesOf(reply)).toEqual([]);
  }
  expect(await fleet.revisionCounts()).toEqual([2, 2, 2]);
});

it('a closed window holds at admission, status says when it opens, and approve rolls once', async ({ ns, fleet }) => {
  const opens = new Date(Date.now() + 12 * 3_600_000);
  const window = `0 ${opens.getUTCHours()} * * * for 1h`;
  const [app] = await fleet.start(ns, { kinds: ['Deployment'], settings: { window } });
  const [{ before }] = fleet.members;
  await ns.apply(config('second'));
  const reply = await ns.apply(app);
  expect(changedStamps(before, reply.object)).toEqual([]);
  expect(codesOf(reply)).toEqual(['config-held']);
  await announced(ns, app, 'RolloutScheduled');
  const status = await restampCommand(ns, ['status', 'deployment/app-0']).catch((error) => error);
  expect(status.stdout).toContain(`${opens.toISOString().slice(0, 13)}:00:00Z`);

  await restampCommand(ns, ['approve', 'deployment/app-0']);
  const approved = await ns.converged(app);
  await ns.apply(config('third'));
  expect(changedStamps(approved, await held(ns, app, 'window'))).toEqual([]);
  expect(changedStamps(approved, (await ns.apply(app)).object)).toEqual([]);
  expect(await fleet.revisionCounts()).toEqual([2]);
});

it('restamp approve on a source ends its halt', async ({ ns, fleet }) => {
  const apps = await fleet.start(ns);
  await ns.apply(config('bad'));
  await expectOneBroken(fleet);
  await restampCommand(ns, ['approve', 'configmap/config']);
  for (const app of apps) await ns.converged(app);
  expect(await fleet.revisionCounts()).toEqual([2, 2, 2, 2, 2]);
});

it('a pinned workload with no probe is warned, and rolled back if it crashes after completing', async ({
  ns,
  fleet,
}) => {
  const rollsBack = { pin: 'configmaps', 'on-failure': 'rollback', ...LONG_BAKE };
  const [app] = await fleet.start(ns, { kinds: ['Deployment'], settings: rollsBack });
  expect(codesOf(await ns.apply(app))).toEqual(['no-health-signal']);
  fleet.onBad = 'ready';
  await ns.apply(config('bad'));
  await runsOn(ns, app, 'bad');
  await eventually(async () => expect(stateOf(await ns.get(app))?.rollout?.bake).toBeDefined());

  fleet.onBad = 'crash';
  await announced(ns, app, 'ConfigRolledBack');
  await runsOn(ns, app, 'good');
});

it('an Argo Rollout at a pause passes its trial, holds no slot and does not fail', async ({ install }) => {
  // The trial's bake outlasts its deadline.
  const limits = ['--max-concurrent-rollouts', '1', '--rollout-deadline', '4s', '--bake', '5s'];
  const { ns } = await install({ namespaces: 1, args: limits });
  const argo = new Argo(ns);
  const all = FOUR.map((name) => rollout({ name, uses: USES }));
  const stored = () => ns.list(ROLLOUT);
  await ns.applyAll(config('first'), ...all);
  await argo.until(async () => expect((await stored()).filter((each) => stateOf(each)?.base)).toHaveLength(4));

  argo.afterChange = 'paused';
  await ns.apply(config('second'));
  const stamps = await ns.currentStamps(deployment({ uses: USES }));
  await argo.until(async () => {
    for (const each of await stored())
      expect([stampsOf(each), each.status.pauseConditions?.length]).toEqual([stamps, 1]);
  });
  for (const each of all) {
    const reasons = await allReasons(ns, each);
    expect(reasons.filter((reason) => /Failed|Halted/.test(reason))).toEqual([]);
    expect(reasons.includes('RolloutStaged')).toBe(each !== all[0]);
  }
});

it('Deployments behind workloadRef are staged, and an abort of the Rollout halts the change', async ({ ns }) => {
  const argo = new Argo(ns);
  const all = FOUR.map((name) => deployment({ name, uses: USES }));
  const [trial, ...rest] = all;
  const holds = () => Promise.all(all.map(async (app) => (await holdOf(ns, app))?.reason));
  await ns.applyAll(config('good'), ...all, ...all.map(rolloutFor));
  await argo.until(() => undefined);
  // By its Event, the controller has seen the Rollouts' status.
  await allReasons(ns, trial);

  await ns.apply(config('bad'));
  await argo.until(async () => expect(await holds()).toEqual([undefined, 'staged', 'staged', 'staged']));
  await ns.converged(trial);
  argo.afterChange = 'aborted';
  await argo.until(async () => expect(await holds()).toEqual([undefined, 'halted', 'halted', 'halted']));
  expect(await announced(ns, trial, 'RolloutFailed')).toEqual([expect.stringContaining('abort')]);
  for (const app of rest) expect(await ns.revisions(app)).toHaveLength(1);
});
