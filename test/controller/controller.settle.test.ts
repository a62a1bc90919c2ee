import { describe, expect, test } from 'vitest';
import { APP, config, DB, deployment, envFrom, HOUR, MINUTE, password, simulate } from '../support/simulation/index.ts';

const web = deployment('web');

describe('settle', () => {
  test('a change rolls once its source has been quiet for five seconds', async () => {
    const sim = await simulate();
    await sim.deploy(config(1), web);
    await sim.apply(config(2));
    await sim.advance(HOUR);
    expect(sim.rollouts(web)).toEqual([5]);
    expect(sim.running(web)).toEqual(['2']);
    expect(sim.state(web).good).toBeUndefined();
  });

  test('edits of several sources give one rollout, five seconds after the last', async () => {
    const sim = await simulate();
    const app = deployment('web', { uses: [envFrom(APP), envFrom(DB)] });
    await sim.deploy(config(1), password('old'), app);
    for (const edit of [config(2), password('new'), config(3)]) {
      await sim.apply(edit);
      await sim.advance(4);
    }
    await sim.advance(MINUTE);
    expect(sim.rollouts(app)).toEqual([8 + 5]);
    expect([sim.running(app), sim.running(app, 'password')]).toEqual([['3'], ['new']]);
  });

  test.for([
    { set: {}, rollsAt: 50 },
    { set: { settle: '30s' }, rollsAt: 90 },
  ])('a source that never goes quiet rolls after $rollsAt s with the settings $set', async ({ set, rollsAt }) => {
    const sim = await simulate();
    const app = deployment('web', { set });
    await sim.deploy(config('first'), app);
    for (let second = 0; second < rollsAt + 3; second += 4) {
      await sim.advanceTo(second);
      await sim.apply(config(second));
    }
    await sim.apply(config('last'));
    await sim.advance(5 * MINUTE);
    expect(sim.rollouts(app)).toEqual([rollsAt, expect.any(Number)]);
    expect(sim.running(app)).toEqual(['last']);
  });

  test('an edit that is taken back in time rolls nothing', async () => {
    const sim = await simulate();
    await sim.deploy(config(1), web);
    await sim.apply(config(2));
    await sim.advance(4);
    await sim.apply(config(1));
    await sim.advance(MINUTE);
    expect(sim.rollouts(web)).toEqual([]);
    expect(sim.events(web)).toEqual([]);
  });

  test.for([
    ['a re-apply', web],
    ['a new image', deployment('web', { image: 'web:2' })],
  ])('%s does not wait, and takes the pending change with it', async ([, manifest]) => {
    const sim = await simulate();
    await sim.deploy(config(1), web);
    await sim.apply(config(2));
    await sim.advance(2);
    await sim.apply(manifest);
    await sim.advance(MINUTE);
    expect(sim.rollouts(web)).toEqual([2]);
    expect(sim.running(web)).toEqual(['2']);
  });

  test('a change waits while another required source is missing, and settles once that is back', async () => {
    const sim = await simulate();
    const app = deployment('web', { uses: [envFrom(APP), envFrom(DB)] });
    await sim.deploy(config(1), password('same'), app);
    await sim.delete(password('same'));
    await sim.apply(config(2));
    await sim.advance(HOUR);
    await sim.apply(password('same'));
    await sim.advance(MINUTE);
    expect(sim.rollouts(app)).toEqual([HOUR + 5]);
  });
});

describe('a deleted optional source', () => {
  const app = deployment('web', { uses: [envFrom(APP, { optional: true })] });

  async function deleted() {
    const sim = await simulate();
    await sim.deploy(config(1), app);
    await sim.advance(10 * MINUTE);
    sim.zero();
    await sim.delete(config(1));
    return sim;
  }

  test('rolls two minutes after the deletion', async () => {
    const sim = await deleted();
    await sim.advance(10 * MINUTE);
    expect(sim.rollouts(app)).toEqual([2 * MINUTE]);
    expect(sim.events(app, 'ConfigRollout')).toMatchObject([{ message: 'Rolling out: configmap/app was deleted' }]);
  });

  test.for([
    ['the same data rolls nothing', 1, []],
    ['other data rolls once it has settled', 2, [110 + 5]],
  ])('that returns in time with %s', async ([, value, rollouts]) => {
    const sim = await deleted();
    await sim.advance(110);
    await sim.apply(config(value));
    await sim.advance(10 * MINUTE);
    expect(sim.rollouts(app)).toEqual(rollouts);
  });

  test('gets its whole grace when the deletion is found after a gap in the watch', async () => {
    const sim = await simulate();
    await sim.deploy(config(1), app);
    await sim.advance(10 * MINUTE);
    sim.refuse(({ verb }) => verb === 'watch', 410);
    await sim.advance(MINUTE);
    sim.zero();
    await sim.delete(config(1));
    await sim.advance(10 * MINUTE);
    expect(sim.rollouts(app)).toHaveLength(1);
    expect(sim.rollouts(app)[0]).toBeGreaterThanOrEqual(2 * MINUTE);
  });
});
