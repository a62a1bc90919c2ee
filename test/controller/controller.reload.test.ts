import { describe, expect, test } from 'vitest';
import { env } from '../support/builders.ts';
import { effectsIn, predict } from '../support/diff.ts';
import {
  APP,
  config,
  configMap,
  crashOn,
  DB,
  deployment,
  envFrom,
  MINUTE,
  password,
  reloading,
  simulate,
  story,
  volume,
} from '../support/simulation/index.ts';

const web = reloading('web', { proof: true });
const refuseOn = (bad) => (_pod, files) => (files.value === bad ? 'refuse' : 'load');
const uids = (sim, app) => sim.pods(app).map(({ metadata }) => metadata.uid);
const image = (name) => ({ spec: { template: { metadata: { annotations: { release: name } } } } });
const pair = (level, value) => configMap('app', { level, value });
const STORED = { v: 1, loaded: { [APP]: expect.any(String) } };

async function running(...manifests) {
  const sim = await simulate();
  await sim.deploy(config(1), ...manifests);
  return sim;
}

async function failed(app = web) {
  const sim = await running(app);
  sim.onCall = refuseOn('2');
  await sim.apply(config(2));
  await sim.advance(MINUTE);
  return sim;
}

describe('a good change', () => {
  test('reaches the same pods within five seconds of settling, and is journaled as complete', async () => {
    const sim = await running(web);
    const before = uids(sim, web);
    await sim.apply(config(2));
    await sim.advance(4);
    expect(sim.calls(web)).toEqual([]);
    await sim.advance(6);
    expect(sim.running(web)).toEqual(['2']);
    await sim.advance(3 * MINUTE);
    expect([uids(sim, web), sim.rollouts(web)]).toEqual([before, []]);
    expect(sim.outcomes(web)).toEqual(['confirmed', 'confirmed', 'confirmed']);
    expect(sim.events(web).map(({ message }) => message)).toEqual([
      'Reloading the app with no restart: configmap/app changed in key value',
      'The reload for configmap/app is done: 3 pods accepted the call. The proof holds on 3',
    ]);
    expect([story(sim), sim.state(web)]).toEqual([['seen', 'complete'], STORED]);
    expect(await sim.metric('restamp_reloads_total')).toBe(1);
    expect(await sim.metric('restamp_rollouts_total{trigger="controller"}')).toBe(0);
  });

  test('is not complete without a proof until a call has come after the files must have arrived', async () => {
    const app = reloading('web');
    const sim = await running(app);
    await sim.apply(config(2));
    await sim.advance(100);
    expect([sim.running(app), story(sim)]).toEqual([['2'], ['seen']]);
    await sim.advance(2 * MINUTE);
    expect(story(sim)).toEqual(['seen', 'complete']);
    expect(sim.events(app, 'ConfigReloaded')[0].message).toContain('No proof shows that the app took it');
  });

  test('needs no slot under the cap, and no backoff', async () => {
    const slow = deployment('slow', { uses: [envFrom(DB)], minReadySeconds: 100 });
    const sim = await simulate({ flags: ['--max-concurrent-rollouts', '1'] });
    await sim.deploy(config(1), password('1'), web, slow);
    await sim.apply(password('2'));
    for (const value of ['2', '3', '4', '5', '6']) {
      await sim.apply(config(value));
      await sim.advance(10);
      expect(sim.running(web)).toEqual([value]);
    }
    expect(await sim.metric('restamp_rollouts_in_progress')).toBe(1);
  });

  test('leaves the only slot to a restart while it is under way', async () => {
    const [app, other] = [reloading('web'), deployment('other', { uses: [envFrom(DB)] })];
    const sim = await simulate({ flags: ['--max-concurrent-rollouts', '1'] });
    await sim.deploy(config(1), password('1'), app, other);
    await sim.apply(config(2));
    await sim.advance(10);
    expect([story(sim), await sim.metric('restamp_rollouts_in_progress')]).toEqual([['seen'], 0]);
    await sim.apply(password('2'));
    await sim.advance(10);
    expect(sim.rollouts(other)).toHaveLength(1);
  });

  test('calls nothing at zero replicas, nor the pods that start later', async () => {
    const app = reloading('web', { replicas: 0 });
    const sim = await running(app);
    await sim.apply(config(2));
    await sim.advance(20);
    sim.scale(app, 2);
    await sim.advance(3 * MINUTE);
    expect([sim.running(app), sim.calls(app), sim.state(app)]).toEqual([['2'], [], STORED]);
  });

  test('reaches a paused Deployment', async () => {
    const sim = await running(web);
    await sim.patch(web, { spec: { paused: true } });
    await sim.apply(config(2));
    await sim.advance(3 * MINUTE);
    expect([sim.running(web), story(sim), sim.state(web)]).toEqual([['2'], ['seen', 'complete'], STORED]);
  });

  test('starts with an apply in the mode on-apply, and not before', async () => {
    const app = reloading('web', { proof: true, set: { mode: 'on-apply' } });
    const sim = await running(app);
    await sim.apply(config(2));
    await sim.advance(MINUTE);
    expect(sim.calls(app)).toEqual([]);
    await sim.apply(app);
    await sim.advance(5);
    expect([sim.running(app), sim.rollouts(app)]).toEqual([['2'], []]);
  });
});

describe('a broken change', () => {
  test('reaches one pod, restarts nothing, and is reported once in every sink', async () => {
    const sim = await failed();
    await sim.failOver();
    await sim.advance(10 * MINUTE);
    expect([sim.called(web).length, sim.running(web), sim.rollouts(web)]).toEqual([1, ['1'], []]);
    const message = `[reload-failed] pod ${sim.called(web)[0]}: the app answered HTTP 500. Nothing restarts, but a replaced pod would start on this config; fix the source, or retry with restamp approve`;
    expect(sim.events(web).slice(1)).toMatchObject([{ type: 'Warning', reason: 'ReloadFailed', message }]);
    expect(await sim.apply(web)).toEqual([message]);
    expect(story(sim)).toEqual(['seen', 'failed']);
    expect(await sim.replicas[0].metric('restamp_rollout_failures_total{reason="reload"}')).toBe(1);
    expect(sim.list('controllerrevisions')[0].metadata.annotations['restamp.dev/history']).toContain('"failed"');
  });

  test.for(['1', '3'])('is mended by the value %s', async (value) => {
    const sim = await failed();
    await sim.apply(config(value));
    await sim.advance(5 * MINUTE);
    expect([sim.running(web), sim.rollouts(web), sim.state(web)]).toEqual([[value], [], STORED]);
    expect(story(sim)).toEqual(['seen', 'failed', 'seen', 'complete']);
  });

  test('calls no further pod when the failed one is replaced, and is over once all are', async () => {
    const sim = await failed();
    const [first, ...rest] = sim.pods(web).sort((a) => (a.metadata.name === sim.called(web)[0] ? -1 : 1));
    await sim.delete({ ...first, kind: 'Pod' });
    await sim.advance(2 * MINUTE);
    expect([sim.called(web).length, sim.state(web).rollout.failure]).toEqual([1, 'reload']);
    for (const pod of rest) await sim.delete({ ...pod, kind: 'Pod' });
    await sim.advance(3 * MINUTE);
    expect([sim.state(web), story(sim)]).toEqual([STORED, ['seen', 'failed', 'complete']]);
  });

  test('is tried again once the contract is corrected', async () => {
    const sim = await failed();
    sim.onCall = () => 'load';
    await sim.advance(MINUTE);
    expect(sim.running(web)).toEqual(['1']);
    expect(await sim.set(web, { reload: 'http://:8080/-/reload' })).toEqual([]);
    await sim.advance(2 * MINUTE);
    expect([sim.running(web), sim.state(web), story(sim)]).toEqual([['2'], STORED, ['seen', 'failed', 'complete']]);
  });

  test('keeps another change from restarting the pods on it, until it is fixed', async () => {
    const app = reloading('web', { proof: true, uses: [volume(APP), envFrom(DB)] });
    const sim = await running(password('1'), app);
    sim.onCall = refuseOn('2');
    await sim.apply(config(2));
    await sim.advance(MINUTE);
    expect((await sim.apply(password('2'), app)).join()).toContain('config that the app has failed to reload');
    await sim.advance(MINUTE);
    expect([sim.rollouts(app), sim.hold(app)]).toEqual([[], 'halted']);
    await sim.apply(config(3));
    await sim.advance(MINUTE);
    expect([sim.running(app), sim.running(app, 'password'), sim.rollouts(app).length]).toEqual([['3'], ['2'], 1]);
  });

  test('rolls back no pinned source', async () => {
    const set = { pin: 'all', 'on-failure': 'rollback' };
    const app = reloading('web', { proof: true, uses: [volume(APP), envFrom(DB)], set });
    const sim = await running(password('1'), app);
    sim.onCall = refuseOn('2');
    await sim.apply(password('2'));
    await sim.advance(20);
    await sim.apply(config(2));
    await sim.advance(5 * MINUTE);
    expect([sim.state(app).rollout.failure, sim.rollouts(app).length]).toEqual(['reload', 1]);
    expect(sim.running(app, 'password')).toEqual(['2']);
  });
});

describe('a reload waits', () => {
  test('for its window', async () => {
    const app = reloading('web', { proof: true, set: { window: '10 9 * * * for 5m' } });
    const sim = await running(app);
    await sim.apply(config(2));
    await sim.advance(9 * MINUTE);
    expect([sim.calls(app), sim.hold(app)]).toEqual([[], 'window']);
    await sim.advance(MINUTE);
    expect([sim.running(app), sim.hold(app)]).toEqual([['2'], undefined]);
  });

  test('for an approval of the very content that waits', async () => {
    const app = reloading('web', { proof: true, set: { window: '0 2 * * * for 5m' } });
    const sim = await running(app);
    await sim.apply(config(2));
    await sim.advance(10);
    const approved = sim.state(app).hold.change;
    await sim.apply(config(3));
    await sim.set(app, { approved });
    await sim.advance(20);
    expect(sim.calls(app)).toEqual([]);
    await sim.set(app, { approved: sim.state(app).hold.change });
    await sim.advance(10);
    expect(sim.running(app)).toEqual(['3']);
  });

  test.for([0, 7])('for a hold that is set %i s after the change', async (after) => {
    const app = reloading('web');
    const sim = await running(app);
    await sim.apply(config(2));
    await sim.advance(after);
    await sim.set(app, { hold: 'true' });
    await sim.advance(1);
    sim.zero();
    await sim.advance(5 * MINUTE);
    expect(sim.calls(app)).toEqual([]);
    await sim.set(app, { hold: null });
    await sim.advance(4 * MINUTE);
    expect([sim.running(app), sim.state(app)]).toEqual([['2'], STORED]);
  });

  test('for a required source that is missing', async () => {
    const app = reloading('web', { proof: true, uses: [volume(APP), volume(DB)] });
    const sim = await running(password('1'), app);
    await sim.delete(password('1'));
    await sim.apply(config(2));
    await sim.advance(MINUTE);
    expect(sim.calls(app)).toEqual([]);
    await sim.apply(password('1'));
    await sim.advance(10);
    expect(sim.running(app)).toEqual(['2']);
  });

  test('with its last calls while newer content is held, which they would load', async () => {
    const app = reloading('web', { set: { window: '0 9 * * * for 1m' } });
    const sim = await running(app);
    await sim.apply(config(2));
    await sim.advance(MINUTE);
    await sim.apply(config(3));
    await sim.advance(5 * MINUTE);
    expect([sim.running(app), sim.hold(app)]).toEqual([['2'], 'window']);
  });
});

describe('leadership', () => {
  test.for([0, 5, 6, 7, 9])('a failover %i s after a change repeats and skips nothing', async (after) => {
    const sim = await running(web);
    await sim.apply(config(2));
    await sim.advance(after);
    await sim.failOver();
    await sim.advance(3 * MINUTE);
    expect([sim.running(web), sim.calls(web).length, sim.state(web)]).toEqual([['2'], 3, STORED]);
    expect([sim.reasons(web), sim.rollouts(web)]).toEqual([['ConfigReload', 'ConfigReloaded'], []]);
  });

  test('a failover with no change calls nothing, and a change during downtime is not lost', async () => {
    const sim = await running(web);
    await sim.failOver();
    await sim.advance(MINUTE);
    expect(sim.calls(web)).toEqual([]);
    await sim.stop();
    await sim.apply(config(2));
    await sim.advance(5 * MINUTE);
    await sim.start();
    await sim.advance(3 * MINUTE);
    expect([sim.running(web), sim.rollouts(web), sim.state(web)]).toEqual([['2'], [], STORED]);
  });
});

describe('the contract', () => {
  const plain = { ...web, metadata: { name: 'web' } };
  const NONE = { reload: null, 'reload-proof': null };

  test('restarts and calls nothing when it is added, nor when it is removed after a reload', async () => {
    const sim = await running(plain);
    await sim.apply(web);
    await sim.advance(MINUTE);
    expect(sim.calls(web)).toEqual([]);
    await sim.apply(config(2));
    await sim.advance(MINUTE);
    await sim.set(web, NONE);
    await sim.advance(MINUTE);
    expect([sim.running(web), sim.rollouts(web)]).toEqual([['2'], []]);
    await sim.apply(config(3));
    await sim.advance(MINUTE);
    expect([sim.running(web), sim.rollouts(web).length]).toEqual([['3'], 1]);
  });

  test('loses no change that comes with it, or with its removal', async () => {
    const sim = await running(plain);
    await sim.apply(config(2), web);
    await sim.advance(MINUTE);
    expect([sim.running(web), sim.rollouts(web)]).toEqual([['2'], []]);
    await sim.apply(config(1));
    await sim.set(web, NONE);
    await sim.advance(MINUTE);
    expect(sim.running(web)).toEqual(['1']);
  });

  test('leaves the change to a rollout if it is removed after a failure', async () => {
    const sim = await failed();
    await sim.set(web, NONE);
    await sim.advance(3 * MINUTE);
    expect([sim.running(web), sim.rollouts(web).length, sim.state(web)]).toEqual([['2'], 1, {}]);
  });
});

describe('beside restarts', () => {
  test('a key that env reads rolls with no call, and any other key reloads', async () => {
    const app = reloading('web', { proof: true, uses: [volume(APP), env(APP, 'level')] });
    const sim = await simulate();
    await sim.deploy(pair('a', '1'), app);
    await sim.apply(pair('b', '2'));
    await sim.advance(3 * MINUTE);
    expect([sim.running(app), sim.rollouts(app).length, sim.calls(app)]).toEqual([['2'], 1, []]);
    await sim.apply(pair('b', '3'));
    await sim.advance(3 * MINUTE);
    expect([sim.running(app), sim.rollouts(app).length]).toEqual([['3'], 1]);
    expect(story(sim)).toEqual(['seen', 'complete', 'seen', 'complete']);
  });

  test.for([0, 6])("a user's rollout %i s after a change takes the place of the reload", async (after) => {
    const sim = await running(web);
    await sim.apply(config(2));
    await sim.advance(after);
    await sim.patch(web, image('2'));
    await sim.advance(3 * MINUTE);
    expect(sim.called(web).length).toBeLessThanOrEqual(after && 1);
    expect([sim.running(web), sim.rollouts(web).length, sim.state(web)]).toEqual([['2'], 1, STORED]);
    expect(story(sim)).toEqual(['seen', 'complete']);
  });

  test("a change during a user's stalled rollout reaches the old pods", async () => {
    const sim = await running(web);
    sim.fate = ({ metadata }) => (metadata.annotations?.release ? 'no-image' : 'ready');
    await sim.patch(web, image('2'));
    await sim.advance(10);
    await sim.apply(config(2));
    await sim.advance(MINUTE);
    expect(sim.running(web)).toEqual(['2']);
    expect(sim.reasons(web)).toEqual(['ConfigReload', 'RolloutInconclusive']);
  });

  test('old pods are reloaded after all when the rollout that was to replace them is taken back', async () => {
    const sim = await running(web);
    sim.fate = ({ metadata }) => (metadata.annotations?.release ? 'no-image' : 'ready');
    await sim.apply(config(2));
    await sim.patch(web, image('2'));
    await sim.advance(MINUTE);
    expect(sim.calls(web)).toEqual([]);
    await sim.patch(web, { spec: { template: { metadata: { annotations: null } } } });
    await sim.advance(3 * MINUTE);
    expect([sim.running(web), sim.state(web)]).toEqual([['2'], STORED]);
  });

  test('a reload does not hide the failure of a restart for another source', async () => {
    const set = { pin: 'all', 'on-failure': 'rollback' };
    const app = reloading('web', { proof: true, uses: [volume(APP), envFrom(DB)], set });
    const sim = await running(password('1'), app);
    sim.fate = (_pod, values) => (values.password === 'bad' ? 'pending' : 'ready');
    await sim.apply(password('bad'));
    await sim.advance(10);
    await sim.apply(config(2));
    await sim.advance(20);
    expect(sim.running(app)).toEqual(['2']);
    sim.fate = crashOn('bad');
    await sim.advance(3 * MINUTE);
    expect(sim.reasons(app)).toContain('ConfigRolledBack');
    expect([sim.running(app), sim.running(app, 'password')]).toEqual([['2'], ['1']]);
  });
});

test('restamp diff predicts a reload, and one that is held, as no restart', async () => {
  const held = reloading('held', { set: { hold: 'true' } });
  const sim = await running(web, held);
  const changes = [{ source: APP, keys: ['value'] }];
  expect(effectsIn(await predict(sim, [config(2), web]))).toMatchObject({
    web: { outcome: 'reload', step: 1, changes },
    held: { outcome: 'reload', hold: 'setting', changes },
  });
  expect((await predict(sim, [config(1), web])).workloads).toEqual([]);
});
