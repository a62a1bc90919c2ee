import { describe, expect, test } from 'vitest';
import {
  APP,
  config,
  crashOn,
  DB,
  deployment,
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

/**
 * Six workloads share a source and roll one at a time, and its new value is bad. With `passes`, a seventh that the value
 * does not harm comes first by name, and so is the trial.
 */
async function badChange({ passes = false, flags = [], fate = crashOn('bad'), wait = 3 * MINUTE, spec } = {}) {
  const sim = await simulate({ flags: ['--max-concurrent-rollouts', '1', ...flags] });
  const apps = deployments(6, spec);
  await sim.deploy(config('good'), ...(passes ? [deployment('able')] : []), ...apps);
  sim.fate = (pod, values) => (pod.metadata.labels.app === 'able' ? 'ready' : fate(pod, values));
  await sim.apply(config('bad'));
  await sim.advanceTo(wait);
  return { sim, apps, broken: rolled(sim, apps), spared: halted(sim, apps) };
}

describe.for([
  ['has failed its trial', { passes: false, failures: 1 }],
  ['has passed its trial, and then broken three workloads', { passes: true, failures: 3 }],
])('a change that %s', ([, { passes, failures }]) => {
  test.for([
    { failure: 'new pods crash-loop', fate: crashOn('bad') },
    { failure: 'the rollout missed its deadline', fate: stallOn('bad') },
  ])('is halted for the rest when $failure', async ({ failure, fate }) => {
    const { sim, broken, spared } = await badChange({
      passes,
      fate,
      wait: 5 * MINUTE,
      spec: { progressDeadlineSeconds: MINUTE },
    });
    expect([broken.length, spared.length]).toEqual([failures, 6 - failures]);
    const message = `After the change to configmap/app, ${failure}`;
    for (const app of broken) expect(sim.events(app, 'RolloutFailed')).toMatchObject([{ type: 'Warning', message }]);
    for (const app of spared) {
      expect(sim.events(app, 'RolloutHalted')).toMatchObject([
        { type: 'Warning', message: expect.stringContaining(APP) },
      ]);
      expect(sim.running(app)).toEqual(['good']);
    }
    expect(await sim.metric('restamp_held_workloads{reason="halted"}')).toBe(6 - failures);
  });

  test('is halted when their rollouts stall for --rollout-deadline', async () => {
    const spec = { progressDeadlineSeconds: 2 * HOUR };
    const { broken, spared } = await badChange({ passes, fate: stallOn('bad'), wait: 41 * MINUTE, spec });
    expect([broken.length, spared.length]).toEqual([failures, 6 - failures]);
  });

  test('stays halted through a failover and a re-apply, with no further Event', async () => {
    const { sim, apps, broken, spared } = await badChange({ passes });
    const events = apps.map((app) => sim.events(app));
    await sim.failOver();
    for (const app of spared) expect(await sim.apply(app)).toEqual([expect.stringContaining('[config-held]')]);
    await sim.advance(5 * MINUTE);
    expect([rolled(sim, apps), halted(sim, apps)]).toEqual([broken, spared]);
    expect(apps.map((app) => sim.events(app))).toEqual(events);
  });

  test('resumes with a fix, which gets its full settle however long the halt has lasted', async () => {
    const { sim, apps, spared } = await badChange({ passes, wait: HOUR });
    sim.zero();
    await sim.apply(config('fixed'));
    await sim.advance(2 * MINUTE);
    expect(Math.min(...spared.flatMap((app) => sim.rollouts(app)))).toBeGreaterThanOrEqual(5);
    expect(Math.min(...apps.map((app) => sim.rollouts(app).at(-1)))).toBe(5);
    for (const app of apps) expect([sim.running(app), sim.hold(app)]).toEqual([['fixed'], undefined]);
    for (const app of spared) expect(sim.rollouts(app)).toHaveLength(1);
  });

  test('restarts none of the spared workloads when it is taken back', async () => {
    const { sim, apps, broken } = await badChange({ passes });
    await sim.apply(config('good'));
    await sim.advance(2 * MINUTE);
    expect([rolled(sim, apps), halted(sim, apps)]).toEqual([broken, []]);
  });

  test('resumes when its source says restamp.dev/halt: "false"', async () => {
    const { sim, apps } = await badChange({ passes });
    await sim.set(config('bad'), { halt: 'false' });
    await sim.advance(2 * MINUTE);
    expect([rolled(sim, apps), halted(sim, apps)]).toEqual([apps, []]);
  });

  test('reaches one workload with kubectl rollout restart', async () => {
    const { sim, apps, spared } = await badChange({ passes });
    const annotations = { 'kubectl.kubernetes.io/restartedAt': 'now' };
    sim.fate = (pod, values) =>
      ['able', spared[0].metadata.name].includes(pod.metadata.labels.app) ? 'ready' : crashOn('bad')(pod, values);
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

describe.for([
  ['scaled to zero', (sim, app) => sim.scale(app, 0)],
  ['deleted', (sim, app) => sim.delete(app)],
])('when the broken workloads are %s', ([, remove]) => {
  async function holdsAfterwards(passes) {
    const { sim, broken, spared } = await badChange({ passes });
    for (const app of broken) await remove(sim, app);
    await sim.advance(MINUTE);
    return new Set(spared.map((app) => sim.hold(app)));
  }

  test('the halt of a failed trial lasts', async () => {
    expect(await holdsAfterwards(false)).toEqual(new Set(['halted']));
  });

  test('a halt that followed a pass lasts', async () => {
    expect(await holdsAfterwards(true)).toEqual(new Set(['halted']));
  });
});

test('with --halt-after 2, a change that has passed its trial breaks two more workloads', async () => {
  const { broken, spared } = await badChange({ passes: true, flags: ['--halt-after', '2'] });
  expect([broken.length, spared.length]).toEqual([2, 4]);
});

test('a change that passes its trial and breaks two workloads still reaches all the others', async () => {
  const fate = ({ metadata }, { value }) => (value === 'bad' && metadata.labels.app < 'app-002' ? 'crash' : 'ready');
  const { sim, apps, broken } = await badChange({ passes: true, fate });
  expect(broken).toEqual(apps);
  expect(told(sim, apps, 'RolloutFailed')).toEqual(apps.slice(0, 2));
});

test('failures still count when an earlier casualty has come to ignore the source', async () => {
  const { sim, apps } = await badChange({ passes: true, wait: MINUTE });
  await sim.until(() => told(sim, apps, 'RolloutFailed').length === 1);
  await sim.set(apps[0], { ignore: APP });
  await sim.advance(2 * MINUTE);
  expect([rolled(sim, apps.slice(1)), halted(sim, apps)]).toEqual([apps.slice(1, 4), apps.slice(4)]);
});

test('after a first failure, no rollout starts while those under way could reach the limit', async () => {
  const sim = await simulate({ flags: ['--max-concurrent-rollouts', '3'] });
  const [able, first, rest] = ['able', 'app', 'later'].map((prefix) => deployments(3, { prefix }));
  await sim.deploy(config(1), ...able, ...first, ...rest);
  const others =
    (outcome) =>
    ({ metadata: { labels } }, { value }) =>
      value === '1' || labels.app.startsWith('able') ? 'ready' : labels.app === 'app-000' ? 'crash' : outcome;
  sim.fate = others('pending');
  await sim.apply(config(2));
  await sim.advance(5 * MINUTE);
  expect(told(sim, first, 'RolloutFailed')).toHaveLength(1);
  // The round has room for one more, so that one alone waits for the outcome.
  expect(rest.map((app) => sim.hold(app))).toEqual(['queued', 'staged', 'staged']);
  expect(rolled(sim, rest)).toEqual([]);

  sim.fate = others('ready');
  await sim.advance(MINUTE);
  expect(rest.map((app) => sim.running(app))).toEqual([['2'], ['2'], ['2']]);
});

test('after a pass, ten rollouts that stall together are counted as failed before their slots go to more', async () => {
  const sim = await simulate();
  const apps = deployments(14);
  await sim.deploy(config('good'), ...deployments(9, { prefix: 'able' }), ...apps);
  sim.fate = (pod, values) => (pod.metadata.labels.app.startsWith('able') ? 'ready' : stallOn('bad')(pod, values));
  await sim.apply(config('bad'));
  await sim.advance(12 * MINUTE);
  expect([rolled(sim, apps).length, halted(sim, apps).length]).toEqual([10, 4]);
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
