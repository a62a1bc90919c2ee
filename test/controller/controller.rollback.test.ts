import { expect, test } from 'vitest';
import { config, crashOn, deployment, deployments, MINUTE, simulate, stallOn } from '../support/simulation/index.ts';

const set = { pin: 'configmaps', 'on-failure': 'rollback' };
const web = deployment('web', { set });

/** The workload runs on `good`, and its source has just become `bad`. */
async function badChange(fate = crashOn('bad')) {
  const sim = await simulate();
  await sim.deploy(config('good'), web);
  const { template } = sim.get(web).spec;
  sim.fate = fate;
  await sim.apply(config('bad'));
  return { sim, template };
}

test.for([
  ['crash-loop', crashOn('bad'), 25],
  ['miss their deadline', stallOn('bad'), 5 + 10 * MINUTE],
])('a rollout whose pods %s returns to the template that it began from', async ([, fate, by]) => {
  const { sim, template } = await badChange(fate);
  await sim.advance(15 * MINUTE);
  expect(sim.rollouts(web)).toEqual([5, expect.toSatisfy((at) => at > by - 10 && at <= by + 1)]);
  expect(sim.get(web).spec.template).toEqual(template);
  expect(sim.state(web).rejected).toHaveProperty(['configmap/app']);
  expect(sim.events(web, 'ConfigRollout')).toHaveLength(1);
  expect(sim.events(web, 'ConfigRolledBack')).toMatchObject([
    { type: 'Warning', message: expect.stringContaining('configmap/app') },
  ]);
  expect(await sim.metric('restamp_rollouts_total{trigger="rollback"}')).toBe(1);
  expect(await sim.metric('restamp_rollouts_in_progress')).toBe(0);
});

test('rejected content stays out through a re-apply, a failover and scaling, until the source changes', async () => {
  const { sim } = await badChange();
  await sim.advance(MINUTE);
  await sim.apply(web);
  await sim.failOver();
  await sim.patch(web, { spec: { replicas: 3 } });
  await sim.advance(MINUTE);
  expect(sim.rollouts(web)).toHaveLength(2);
  expect([sim.get(web).status.availableReplicas, sim.running(web)]).toEqual([3, ['good']]);
  expect(sim.events(web, 'ConfigRolledBack')).toHaveLength(1);

  await sim.apply(config('fixed'));
  await sim.advance(MINUTE);
  expect(sim.running(web)).toEqual(['fixed']);
  expect(sim.state(web).rejected).toBeUndefined();
});

test.for(['kill', 'stop'])('a new leader rolls back what its predecessor began before a %s', async (how) => {
  const { sim, template } = await badChange();
  await sim.advance(6);
  await sim.failOver(how);
  await sim.advance(MINUTE);
  expect(sim.rollouts(web)).toHaveLength(2);
  expect(sim.get(web).spec.template).toEqual(template);
});

test('a newer change that is still settling rolls in place of a rollback', async () => {
  const { sim } = await badChange();
  await sim.advance(6);
  await sim.set(web, { settle: '1m' });
  await sim.apply(config('fixed'));
  await sim.advance(3 * MINUTE);
  expect(sim.rollouts(web)).toEqual([5, 6 + MINUTE]);
  expect(sim.running(web)).toEqual(['fixed']);
});

test('a newer change that waits out a backoff is not rejected with the one that failed', async () => {
  const sim = await simulate();
  await sim.deploy(config(1), web);
  sim.fate = crashOn('bad');
  for (const value of [2, 3, 'bad', 'fixed']) {
    await sim.apply(config(value));
    await sim.advance(value === 'bad' ? 6 : 20);
  }
  await sim.advance(3 * MINUTE);
  expect(sim.events(web, 'ConfigRolledBack')).toHaveLength(1);
  expect(sim.running(web)).toEqual(['fixed']);
});

test.for([
  ['the user has changed the template', (sim) => sim.apply(deployment('web', { set, image: 'web:2' })), 2],
  ['the workload is on hold', (sim) => sim.set(web, { hold: 'true' }), 1],
])('nothing is rolled back once %s', async ([, act, rollouts]) => {
  const { sim } = await badChange();
  await sim.advance(6);
  await act(sim);
  await sim.advance(12 * MINUTE);
  expect(sim.rollouts(web)).toHaveLength(rollouts);
  expect(sim.state(web).rejected).toBeUndefined();
});

test('a rollout that has completed is not rolled back', async () => {
  const { sim } = await badChange(() => 'ready');
  await sim.advance(5 * MINUTE);
  sim.fate = crashOn('bad');
  await sim.advance(12 * MINUTE);
  expect(sim.rollouts(web)).toEqual([5]);
});

test('a trial that was rolled back halts the change, also for a new leader', async () => {
  const sim = await simulate();
  const apps = deployments(4, { set });
  await sim.deploy(config('good'), ...apps);
  sim.fate = crashOn('bad');
  await sim.apply(config('bad'));
  await sim.until(() => sim.state(apps[0]).rejected);
  await sim.failOver();
  await sim.advance(2 * MINUTE);
  expect(apps.map((app) => sim.rollouts(app).length)).toEqual([2, 0, 0, 0]);
  expect(apps.slice(1).map((app) => sim.hold(app))).toEqual(['halted', 'halted', 'halted']);
  for (const app of apps) expect(sim.running(app)).toEqual(['good']);
});

test('after a pass, workloads that were rolled back count towards a halt, also for a new leader', async () => {
  const sim = await simulate({ flags: ['--max-concurrent-rollouts', '1'] });
  const [trial, ...apps] = deployments(7, { set });
  const rejecting = () => apps.filter((app) => sim.state(app).rejected);
  await sim.deploy(config('good'), trial, ...apps);
  sim.fate = (pod, values) => (pod.metadata.labels.app === trial.metadata.name ? 'ready' : crashOn('bad')(pod, values));
  await sim.apply(config('bad'));
  await sim.until(() => rejecting().length === 2);
  await sim.failOver();
  await sim.advance(3 * MINUTE);
  expect(rejecting()).toHaveLength(3);
  expect(apps.filter((app) => sim.hold(app) === 'halted')).toHaveLength(3);
  for (const app of apps) expect(sim.running(app)).toEqual(['good']);
});
