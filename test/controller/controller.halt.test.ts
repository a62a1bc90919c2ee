import { describe, expect, test } from 'vitest';
import {
  APP,
  config,
  crashOn,
  DB,
  deployments,
  envFrom,
  HOUR,
  MINUTE,
  password,
  simulate,
  stallOn,
} from '../support/simulation/index.ts';

const halted = (sim, apps) => apps.filter((app) => sim.hold(app) === 'halted');
const rolled = (sim, apps) => apps.filter((app) => sim.rollouts(app).length > 0);
const told = (sim, apps, reason) => apps.filter((app) => sim.reasons(app).includes(reason));

/** Six workloads share a source and roll one at a time, and its new value is bad. */
async function badChange({ flags = [], fate = crashOn('bad'), wait = 2 * MINUTE, spec } = {}) {
  const sim = await simulate({ flags: ['--max-concurrent-rollouts', '1', ...flags] });
  const apps = deployments(6, spec);
  await sim.deploy(config('good'), ...apps);
  sim.fate = fate;
  await sim.apply(config('bad'));
  await sim.advanceTo(wait);
  return { sim, apps, broken: rolled(sim, apps), spared: halted(sim, apps) };
}

describe('a change that has broken three workloads', () => {
  test.for([
    { failure: 'new pods crash-loop', fate: crashOn('bad') },
    { failure: 'the rollout missed its deadline', fate: stallOn('bad') },
  ])('is halted for the rest when $failure', async ({ failure, fate }) => {
    const { sim, broken, spared } = await badChange({
      fate,
      wait: 4 * MINUTE,
      spec: { progressDeadlineSeconds: MINUTE },
    });
    expect([broken.length, spared.length]).toEqual([3, 3]);
    const message = `After the change to configmap/app, ${failure}`;
    for (const app of broken) expect(sim.events(app, 'RolloutFailed')).toMatchObject([{ type: 'Warning', message }]);
    for (const app of spared) {
      expect(sim.events(app, 'RolloutHalted')).toMatchObject([
        { type: 'Warning', message: expect.stringContaining(APP) },
      ]);
      expect(sim.running(app)).toEqual(['good']);
    }
    expect(await sim.metric('restamp_held_workloads{reason="halted"}')).toBe(3);
  });

  test('is halted when their rollouts stall for --rollout-deadline', async () => {
    const spec = { progressDeadlineSeconds: 2 * HOUR };
    const { broken, spared } = await badChange({ fate: stallOn('bad'), wait: 41 * MINUTE, spec });
    expect([broken.length, spared.length]).toEqual([3, 3]);
  });

  test('stays halted through a failover and a re-apply, with no further Event', async () => {
    const { sim, apps, broken, spared } = await badChange();
    const events = apps.map((app) => sim.events(app));
    await sim.failOver();
    for (const app of spared) expect(await sim.apply(app)).toEqual([expect.stringContaining('[config-held]')]);
    await sim.advance(5 * MINUTE);
    expect([rolled(sim, apps), halted(sim, apps)]).toEqual([broken, spared]);
    expect(apps.map((app) => sim.events(app))).toEqual(events);
  });

  test('resumes with a fix, which gets its full settle however long the halt has lasted', async () => {
    const { sim, apps, spared } = await badChange({ wait: HOUR });
    sim.zero();
    await sim.apply(config('fixed'));
    await sim.advance(MINUTE);
    expect(Math.min(...spared.flatMap((app) => sim.rollouts(app)))).toBeGreaterThanOrEqual(5);
    expect(Math.min(...apps.map((app) => sim.rollouts(app).at(-1)))).toBe(5);
    for (const app of apps) expect([sim.running(app), sim.hold(app)]).toEqual([['fixed'], undefined]);
    for (const app of spared) expect(sim.rollouts(app)).toHaveLength(1);
  });

  test('restarts none of the spared workloads when it is taken back', async () => {
    const { sim, apps, broken } = await badChange();
    await sim.apply(config('good'));
    await sim.advance(MINUTE);
    expect([rolled(sim, apps), halted(sim, apps)]).toEqual([broken, []]);
  });

  test('resumes when its source says restamp.dev/halt: "false"', async () => {
    const { sim, apps } = await badChange();
    await sim.set(config('bad'), { halt: 'false' });
    await sim.advance(2 * MINUTE);
    expect([rolled(sim, apps), halted(sim, apps)]).toEqual([apps, []]);
  });

  test('reaches one workload with kubectl rollout restart', async () => {
    const { sim, apps, spared } = await badChange();
    const annotations = { 'kubectl.kubernetes.io/restartedAt': 'now' };
    sim.fate = (pod, values) =>
      pod.metadata.labels.app === spared[0].metadata.name ? 'ready' : crashOn('bad')(pod, values);
    await sim.patch(spared[0], { spec: { template: { metadata: { annotations } } } });
    await sim.advance(MINUTE);
    expect(sim.running(spared[0])).toEqual(['bad']);
    expect(halted(sim, apps)).toEqual(spared.slice(1));
  });
});

test.for([
  ['1', 1],
  ['0', 6],
])('with --halt-after %s, a bad change reaches %i of six workloads', async ([count, reached]) => {
  const { broken, spared } = await badChange({ flags: ['--halt-after', count] });
  expect([broken.length, spared.length]).toEqual([reached, 6 - reached]);
});

test('a change that breaks two workloads still reaches all the others', async () => {
  const fate = ({ metadata }, { value }) => (value === 'bad' && metadata.labels.app < 'app-002' ? 'crash' : 'ready');
  const { sim, apps, broken } = await badChange({ fate });
  expect(broken).toEqual(apps);
  expect(told(sim, apps, 'RolloutFailed')).toEqual(apps.slice(0, 2));
});

test('after a first failure, no rollout starts while those under way could reach the limit', async () => {
  const sim = await simulate({ flags: ['--max-concurrent-rollouts', '3'] });
  const [first, rest] = [deployments(3), deployments(3, { prefix: 'later', set: { settle: '6s' } })];
  await sim.deploy(config(1), ...first, ...rest);
  const others =
    (outcome) =>
    (pod, { value }) =>
      value === '1' ? 'ready' : pod.metadata.labels.app === 'app-000' ? 'crash' : outcome;
  sim.fate = others('pending');
  await sim.apply(config(2));
  await sim.advance(5 * MINUTE);
  expect(told(sim, first, 'RolloutFailed')).toHaveLength(1);
  expect(rest.map((app) => sim.hold(app))).toEqual(['queued', 'queued', 'queued']);
  expect(rolled(sim, rest)).toEqual([]);

  sim.fate = others('ready');
  await sim.advance(MINUTE);
  expect(rest.map((app) => sim.running(app))).toEqual([['2'], ['2'], ['2']]);
});

test('ten rollouts that stall together are counted as failed before their slots go to ten more', async () => {
  const sim = await simulate();
  const apps = deployments(30);
  await sim.deploy(config('good'), ...apps);
  sim.fate = stallOn('bad');
  await sim.apply(config('bad'));
  await sim.advance(11 * MINUTE);
  expect(rolled(sim, apps)).toHaveLength(10);
});

describe('a rotation of a Secret is not blamed', () => {
  const outcome = (sim, apps) => ({
    halted: told(sim, apps, 'RolloutHalted').length,
    rotated: apps.filter((app) => sim.running(app, 'password').join() === 'new').length,
  });

  async function alreadyCrashing(failover) {
    const sim = await simulate();
    const uses = [envFrom(DB)];
    const healthy = deployments(60, { prefix: 'healthy', uses, minReadySeconds: 10 });
    sim.fate = ({ metadata }) => (metadata.labels.app.startsWith('crashing') ? 'crash' : 'ready');
    await sim.deploy(password('old'), ...deployments(3, { prefix: 'crashing', uses }), ...healthy);
    await sim.advance(MINUTE);
    await sim.apply(password('new'));
    await sim.advance(10);
    if (failover) await sim.failOver(failover);
    await sim.advance(5 * MINUTE);
    return outcome(sim, healthy);
  }

  test('for workloads that already crash-looped', async () => {
    expect(await alreadyCrashing()).toEqual({ halted: 0, rotated: 60 });
  });

  test.for(['kill', 'stop'])('for workloads that already crash-looped, after a failover by %s', async (how) => {
    expect(await alreadyCrashing(how)).toEqual({ halted: 0, rotated: 60 });
  });

  test.for([
    { begun: 'by the controller', failover: 'no' },
    { begun: 'by the controller', failover: 'a' },
    { begun: 'at admission', failover: 'no' },
    { begun: 'at admission', failover: 'a' },
  ])('for what a ConfigMap broke, in rollouts begun $begun with $failover failover', async ({ begun, failover }) => {
    const sim = await simulate();
    const victims = deployments(3, { prefix: 'broken', uses: [envFrom(APP), envFrom(DB)] });
    const others = deployments(30, { prefix: 'healthy', uses: [envFrom(DB)], minReadySeconds: 30 });
    const reapplied = begun === 'at admission' ? victims : [];
    await sim.deploy(config('good'), password('old'), ...victims, ...others);
    sim.fate = crashOn('bad');
    await sim.apply(config('bad'), ...reapplied);
    await sim.until(() => told(sim, victims, 'RolloutFailed').length === 3);
    if (failover === 'a') await sim.failOver();
    await sim.advance(MINUTE);

    await sim.apply(password('new'), ...reapplied);
    await sim.advance(5 * MINUTE);
    expect(outcome(sim, others)).toEqual({ halted: 0, rotated: 30 });
  });
});
