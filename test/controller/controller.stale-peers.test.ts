import { describe, expect, test } from 'vitest';
import { config, crashOn, deployments, MINUTE, simulate } from '../support/simulation/index.ts';

const apps = deployments(4);
const rolledSince = (sim, since) => apps.filter((app) => sim.rollouts(app).some((at) => at >= since));

async function deployed() {
  const sim = await simulate();
  await sim.deploy(config(1), ...apps);
  sim.fate = crashOn('bad');
  return sim;
}

describe('while the watch of workloads lags', () => {
  test.for([3, 5, 8, 13])('a controller that lost its permission for %i s starts no second trial', async (seconds) => {
    const sim = await deployed();
    const catchUp = sim.stall('deployments');
    const allow = sim.refuse(({ resource, verb }) => resource === 'deployments' && verb === 'patch');
    await sim.apply(config('bad'), ...apps);
    await sim.advance(seconds);
    allow();
    await sim.advance(20);
    catchUp();
    await sim.advance(MINUTE);
    expect(rolledSince(sim, 0)).toEqual([apps[0]]);
  });

  test('admission starts no second trial on a workload that has become the better choice', async () => {
    const sim = await deployed();
    await sim.set(apps[0], { hold: 'true' });
    await sim.advance(1);
    sim.stall('deployments');
    await sim.apply(config('bad'), apps[1]);
    await sim.set(apps[0], { hold: null });
    expect(rolledSince(sim, 0)).toEqual([apps[1]]);
  });

  test('admission starts no trial if it cannot list the other workloads, and says so', async () => {
    const sim = await deployed();
    sim.stall('deployments');
    const allow = sim.refuse(({ resource, verb }) => resource === 'deployments' && verb === 'list');
    expect(await sim.apply(config('bad'), apps[0])).toEqual([expect.stringContaining('unchecked')]);
    await sim.advance(20);
    expect(rolledSince(sim, 0)).toEqual([]);
    allow();
    await sim.until(() => rolledSince(sim, 0).length > 0, MINUTE);
    expect(rolledSince(sim, 0)).toEqual([apps[0]]);
  });
});

test('the controller chooses the same trial as admission while it cannot store that a bake has passed', async () => {
  const sim = await deployed();
  await sim.apply(config(2));
  await sim.until(() => apps.every((app) => sim.running(app).join() === '2'));
  await sim.advance(20);
  sim.refuse(({ verb, dryRun }) => verb === 'patch' && dryRun, 500);
  await sim.advance(2 * MINUTE);

  const since = sim.now;
  await sim.apply(config('bad'));
  const admitted = [];
  for (const app of apps) if ((await sim.dryRun(app)).length === 0) admitted.push(app);
  await sim.advance(MINUTE);
  expect(admitted).toHaveLength(1);
  expect(rolledSince(sim, since)).toEqual(admitted);
});
