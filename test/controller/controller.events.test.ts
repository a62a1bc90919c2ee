import { expect, test } from 'vitest';
import {
  config,
  crashOn,
  DB,
  deployment,
  deployments,
  envFrom,
  MINUTE,
  namespace,
  password,
  secret,
  simulate,
} from '../support/simulation/index.ts';

const web = deployment('web');

test('a rollout gets one Event, which names the changed key and no value', async () => {
  const sim = await simulate({ flags: ['--log-level', 'trace'] });
  const app = deployment('web', { uses: [envFrom(DB)] });
  await sim.deploy(secret('db', { user: 'admin', password: 'first-password' }), app);
  await sim.apply(password('second-password'));
  await sim.advance(5 * MINUTE);
  expect(sim.events(app)).toEqual([
    { at: 5, type: 'Normal', reason: 'ConfigRollout', message: 'Rolling out: secret/db changed in key password' },
  ]);
  const output = JSON.stringify([sim.logs, sim.requests()]);
  for (const value of ['first-password', 'second-password']) {
    expect(output).not.toContain(value);
    expect(output).not.toContain(btoa(value));
  }
  expect(await sim.metric('restamp_rollouts_total{trigger="controller"}')).toBe(1);
  expect(await sim.metric('restamp_change_to_patch_seconds_sum')).toBeCloseTo(5, 0);
});

test("a client's rollout gets one Event, and its dry run none", async () => {
  const sim = await simulate();
  const app = deployment('web', { set: { settle: '10m' } });
  await sim.deploy(config(1), app);
  await sim.apply(config(2));
  await sim.dryRun(app);
  await sim.advanceTo(MINUTE);
  await sim.apply(app);
  await sim.advance(MINUTE);
  const message = 'Rolling out with a write to the workload: configmap/app changed in key value';
  expect(sim.events(app)).toEqual([{ at: MINUTE, type: 'Normal', reason: 'ConfigRollout', message }]);
  expect(await sim.metric('restamp_rollouts_total{trigger="admission"}')).toBe(1);
});

test('each return to an earlier value gets an Event of its own', async () => {
  const sim = await simulate();
  await sim.deploy(config(1), web);
  for (const value of [2, 1, 2, 1]) {
    await sim.apply(config(value));
    await sim.advance(3 * MINUTE);
  }
  expect(sim.events(web, 'ConfigRollout').map(({ at }) => at)).toEqual([5, 185, 365, 545]);
});

test('a new image gets no Event', async () => {
  const sim = await simulate();
  await sim.deploy(config(1), web);
  await sim.apply(deployment('web', { image: 'web:2' }));
  await sim.advance(MINUTE);
  expect(sim.events(web)).toEqual([]);
});

test('a source that goes missing is reported each time', async () => {
  const sim = await simulate();
  await sim.deploy(config(1), web);
  for (const value of [2, 3]) {
    await sim.delete(config(value));
    await sim.advance(MINUTE);
    await sim.apply(config(value));
    await sim.advance(MINUTE);
  }
  expect(sim.reasons(web)).toEqual(['MissingSource', 'ConfigRollout', 'MissingSource', 'ConfigRollout']);
});

test('a source that goes missing again during the restart for its return is reported again', async () => {
  const sim = await simulate();
  const app = deployment('web', { set: { settle: '0s' } });
  await sim.deploy(config(1), app);
  await sim.delete(config(1));
  await sim.advance(MINUTE);
  const deletions = [];
  sim.refuse(({ verb, resource }) => {
    if (verb === 'patch' && resource === 'deployments' && deletions.length === 0) deletions.push(sim.delete(config(2)));
    return false;
  }, 500);
  await sim.apply(config(2));
  await sim.advance(MINUTE);
  await Promise.all(deletions);
  expect(sim.reasons(app)).toEqual(['MissingSource', 'ConfigRollout', 'MissingSource']);
});

test.for([
  ['workload', web],
  ['namespace', namespace('shop')],
  ['cluster', namespace('restamp-system')],
])('a hold on the %s is announced once, and its changes then roll as one', async ([level, target]) => {
  const sim = await simulate();
  await sim.deploy(config(1), web);
  await sim.set(target, { hold: 'true' });
  await sim.apply(config(2));
  await sim.advance(5 * MINUTE);
  const own = (reason) => (target === web ? [reason] : []);
  expect(sim.events(web)).toMatchObject([
    ...own({ reason: 'OptedOut' }),
    { type: 'Warning', reason: 'RolloutHeld', message: expect.stringContaining(`the ${level} is on hold`) },
  ]);
  expect(await sim.metric('restamp_oldest_hold_age_seconds{reason="setting"}')).toBeCloseTo(5 * MINUTE, 0);

  await sim.apply(config(3));
  await sim.set(target, { hold: null });
  await sim.advance(MINUTE);
  expect(sim.rollouts(web)).toHaveLength(1);
  expect(sim.running(web)).toEqual(['3']);
  expect(sim.reasons(web)).toEqual([...own('OptedOut'), 'RolloutHeld', ...own('OptedIn'), 'ConfigRollout']);
});

test('a hold is announced once through two edits and a failover', async () => {
  const sim = await simulate();
  await sim.deploy(config(1), web);
  await sim.set(web, { hold: 'true' });
  for (const value of [2, 3]) {
    await sim.apply(config(value));
    await sim.advance(10);
  }
  await sim.failOver();
  await sim.advance(MINUTE);
  expect(sim.reasons(web)).toEqual(['OptedOut', 'RolloutHeld']);
});

test.for(['kill', 'stop'])('no Event is repeated after a failover by %s', async (how) => {
  const sim = await simulate({ flags: ['--halt-after', '0'] });
  const expected = new Map([
    [deployment('rolled'), ['ConfigRollout']],
    [deployment('rolling', { replicas: 3, minReadySeconds: MINUTE }), ['ConfigRollout']],
    [deployment('crashing'), ['ConfigRollout', 'RolloutFailed']],
    [deployment('held', { set: { hold: 'true' } }), ['OptedOut', 'RolloutHeld']],
    [deployment('orphan', { uses: [envFrom(DB)] }), ['MissingSource']],
  ]);
  await sim.deploy(config(1), password('doomed'), ...expected.keys());
  sim.fate = (pod, values) => (pod.metadata.labels.app === 'crashing' ? crashOn('2')(pod, values) : 'ready');
  await sim.apply(config(2));
  await sim.delete(password('doomed'));
  await sim.advance(MINUTE);
  await sim.failOver(how);
  await sim.advance(5 * MINUTE);
  for (const [app, reasons] of expected) expect(sim.reasons(app), app.metadata.name).toEqual(reasons);
});

test('an Event that the API server could not take at first arrives once', async () => {
  const sim = await simulate();
  await sim.deploy(config(1), web);
  const recover = sim.refuse(({ resource }) => resource === 'events', 503);
  await sim.apply(config(2));
  await sim.advance(7);
  recover();
  await sim.advance(MINUTE);
  expect(sim.reasons(web)).toEqual(['ConfigRollout']);
});

test('an idle controller sends nothing but watches and renewals of the Lease', async () => {
  const sim = await simulate({ replicas: 2 });
  await sim.deploy(config(1), ...deployments(12), deployment('held', { set: { hold: 'true' } }));
  await sim.apply(config(2));
  await sim.advance(15 * MINUTE);
  sim.zero();
  await sim.advance(15 * MINUTE);
  expect(sim.requests().filter(({ verb, resource }) => verb !== 'watch' && resource !== 'leases')).toEqual([]);
  expect(sim.logs.filter(({ level }) => level >= 40)).toEqual([]);
  expect(await sim.metric('restamp_queue_depth')).toBe(0);
});
