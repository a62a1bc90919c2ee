import { describe, expect, test } from 'vitest';
import { env, settings } from '../support/builders.ts';
import {
  APP,
  config,
  configMap,
  crashLaterOn,
  crashOn,
  DB,
  deployment,
  deployments,
  envFrom,
  MINUTE,
  namespace,
  password,
  simulate,
} from '../support/simulation/index.ts';

const rolled = (sim, apps) => apps.filter((app) => sim.rollouts(app).length > 0);
const failed = (sim, apps) => apps.filter((app) => sim.reasons(app).includes('RolloutFailed'));
const running = (sim, apps) => [...new Set(apps.flatMap((app) => sim.running(app)))];

async function deployed(manifests, { fate, flags } = {}) {
  const sim = await simulate({ flags });
  await sim.deploy(...manifests);
  if (fate) sim.fate = fate;
  return sim;
}

describe('where every workload also has a changed Secret of its own, which order stages', () => {
  const apps = [0, 1, 2, 3, 4].map((n) => deployment(`app-${n}`, { uses: [envFrom(APP), envFrom(`secret/own-${n}`)] }));
  const own = (value) => apps.map((_, n) => password(value, { name: `own-${n}` }));
  const before = [namespace('shop', { annotations: settings({ order: '1' }) }), config(1), ...own('old'), ...apps];

  test.for([
    { how: 'an edit', reapplied: [] },
    { how: 'an apply', reapplied: apps },
  ])('$how of bad shared config breaks one, and the fix reaches all', async ({ reapplied }) => {
    const sim = await deployed(before, { fate: crashOn('bad') });
    await sim.apply(config('bad'), ...own('new'), ...reapplied);
    await sim.advance(2 * MINUTE);
    expect(rolled(sim, apps)).toEqual([apps[0]]);

    await sim.apply(config(2));
    await sim.advance(90);
    expect(running(sim, apps)).toEqual(['2']);
  });
});

describe('where some consumers of bad config also share a Secret', () => {
  const apps = [deployment('a'), ...deployments(4, { prefix: 'b', uses: [envFrom(APP), envFrom(DB)] })];

  test.for([0, 10])('its rotation %i s later takes the config to no second workload', async (delay) => {
    const sim = await deployed([config(1), password('old'), ...apps], { fate: crashLaterOn('bad') });
    await sim.apply(config('bad'));
    await sim.advance(delay);
    await sim.apply(password('new'));
    await sim.advance(3 * MINUTE);
    expect(rolled(sim, apps)).toEqual([apps[0]]);
  });

  test('one workload tries both changes if it can', async () => {
    const all = [...apps, ...deployments(2, { prefix: 'c', uses: [envFrom(DB)] })];
    const sim = await deployed([config(1), password('old'), ...all]);
    await sim.apply(config(2), password('new'));
    await sim.advance(30);
    expect(rolled(sim, all)).toEqual([apps[1]]);
    await sim.advance(MINUTE);
    expect(all.map((app) => sim.rollouts(app).length)).toEqual(all.map(() => 1));
  });
});

test('a workload that reads every key is the trial before one that reads some', async () => {
  const apps = [deployment('a', { uses: [env(APP, 'log')] }), ...deployments(4, { prefix: 'b' })];
  const sim = await deployed([configMap('app', { log: '1', value: '1' }), ...apps], { fate: crashOn('bad') });
  await sim.apply(configMap('app', { log: '2', value: 'bad' }));
  await sim.advance(3 * MINUTE);
  expect(rolled(sim, apps)).toEqual([apps[1]]);
});

test('failures on one key do not halt a later edit of another, for a workload that reads only that', async () => {
  const other = deployment('y', { uses: [env(APP, 'value')] });
  const apps = deployments(3, { uses: [env(APP, 'x')] });
  const fate = (pod, values) => (pod.metadata.labels.app === 'y' ? 'ready' : crashOn('bad')(pod, values));
  const sim = await deployed([configMap('app', { x: '1', value: '1' }), ...apps, other], { fate });
  await sim.apply(configMap('app', { x: 'bad', value: '1' }));
  await sim.until(() => failed(sim, apps).length === 3, 2 * MINUTE);
  await sim.apply(configMap('app', { x: 'bad', value: '2' }));
  await sim.advance(20);
  expect(sim.running(other)).toEqual(['2']);
});

describe('with four consumers', () => {
  const apps = deployments(4);
  const [trial, ...others] = apps;

  test.for([
    ['deleted', (sim) => sim.delete(trial)],
    ['scaled to zero', (sim) => sim.scale(trial, 0)],
    ['paused', (sim) => sim.patch(trial, { spec: { paused: true } })],
    ['deployed without the source', (sim) => sim.apply(deployment('app-000', { uses: [envFrom(DB)] }))],
  ])('one other workload takes over at once from a trial that is %s during its bake', async ([, act]) => {
    const sim = await deployed([config(1), password('old'), ...apps]);
    await sim.apply(config(2));
    await sim.advance(20);
    await act(sim);
    await sim.advance(15);
    expect(rolled(sim, others)).toEqual([others[0]]);
    await sim.advance(70);
    expect(running(sim, others)).toEqual(['2']);
  });

  test('one other workload takes over by the end of the bake from a trial that is disabled', async () => {
    const sim = await deployed([config(1), ...apps]);
    await sim.apply(config(2));
    await sim.advance(20);
    await sim.set(trial, { mode: 'disabled' });
    await sim.advanceTo(80);
    expect(rolled(sim, others)).toEqual([others[0]]);
  });

  test('a change is still staged if one of them takes it with a new image', async () => {
    const sim = await deployed([config(1), ...apps], { fate: crashOn('bad') });
    await sim.apply(config('bad'), deployment('app-000', { image: 'web:2' }), ...others);
    await sim.advance(2 * MINUTE);
    expect(rolled(sim, others)).toEqual([others[0]]);
  });

  test('a trial that fails under a hold and is scaled to zero halts the change, until it runs and recovers', async () => {
    const sim = await deployed([config(1), ...apps], { fate: crashLaterOn('2') });
    await sim.apply(config(2));
    await sim.advance(15);
    await sim.set(namespace('shop'), { hold: 'true' });
    await sim.until(() => failed(sim, apps).length === 1, 3 * MINUTE);
    sim.scale(trial, 0);
    await sim.advance(20);
    await sim.set(namespace('shop'), { hold: null });
    await sim.advance(3 * MINUTE);
    expect(others.map((app) => sim.hold(app))).toEqual(['halted', 'halted', 'halted']);

    sim.fate = () => 'ready';
    sim.scale(trial, 1);
    await sim.advance(80);
    expect(running(sim, apps)).toEqual(['2']);
  });
});

test('the only workload that waits follows as soon as the trial has passed', async () => {
  const apps = deployments(2);
  const sim = await deployed([config(1), ...apps], { flags: ['--halt-after', '1'] });
  await sim.apply(config(2));
  await sim.advance(80);
  expect(apps.map((app) => sim.rollouts(app))).toEqual([[5], [67]]);
});

test('a revert reaches all the workloads that the change broke at once', async () => {
  const apps = deployments(5, { strategy: { type: 'Recreate' } });
  const fate = (pod, values) => (pod.metadata.labels.app === 'app-000' ? 'ready' : crashLaterOn('bad')(pod, values));
  const sim = await deployed([config(1), ...apps], { fate });
  await sim.apply(config('bad'));
  await sim.until(() => failed(sim, apps).length === 4, 4 * MINUTE);
  await sim.apply(config(1));
  await sim.advance(15);
  expect(apps.slice(1).map((app) => sim.running(app))).toEqual([['1'], ['1'], ['1'], ['1']]);
});

describe('a replicated source', () => {
  const flags = ['--replicated-sources', APP];
  const spaces = ['b', 'c', 'd', 'e'];
  const apps = spaces.map((name) => deployment('web', { namespace: name }));
  const copies = (value) => spaces.map((name) => config(value, { namespace: name }));
  const own = (value) => config(value, { namespace: 'a' });
  const odd = (set) => deployment('web', { namespace: 'a', set });

  test.for([
    ['has broken its own copy', {}, 'bad'],
    ['has a lower order, and never gets the content', { order: '-1' }, 1],
    ['is on hold, with other content', { hold: 'true' }, 'other'],
  ])('goes on within a minute without a namespace that %s', async ([, set, value]) => {
    const sim = await deployed([own(1), odd(set), ...copies(1), ...apps], { flags, fate: crashOn('bad') });
    await sim.apply(own(value));
    await sim.advance(MINUTE);
    await sim.apply(...copies(2));
    await sim.advance(MINUTE + 80);
    expect(running(sim, apps)).toEqual(['2']);
  });

  test('waits for the late copy of the workload that should go first', async () => {
    const first = odd({ order: '-1' });
    const sim = await deployed([own(1), first, ...copies(1), ...apps], { flags });
    await sim.apply(...copies(2));
    await sim.advance(30);
    await sim.apply(own(2));
    await sim.advance(50);
    expect(rolled(sim, [first, ...apps])).toEqual([first]);
  });
});
