import { expect, test } from 'vitest';
import { config, deployment, deployments, MINUTE, simulate } from '../support/simulation/index.ts';

test('a workload from before Restamp is adopted with no restart, and rolls at its first change', async () => {
  const sim = await simulate({ replicas: 0 });
  const web = deployment('web');
  await sim.deploy(config(1), web);
  await sim.start();
  await sim.advanceTo(MINUTE);
  expect(sim.requests({ verb: 'patch', name: 'web' }).map(({ dryRun }) => dryRun)).toEqual([true, false]);
  await sim.apply(config(2));
  await sim.advance(MINUTE);
  expect(sim.rollouts(web)).toEqual([MINUTE + 5]);
});

test('adoptions go at 20 a second, after a first 20 at once', async () => {
  const sim = await simulate({ replicas: 0 });
  const apps = deployments(120);
  await sim.deploy(config(1), ...apps);
  await sim.start();
  const adopted = () => sim.requests({ verb: 'patch', resource: 'deployments', dryRun: false }).length;
  const counts = [];
  for (const second of [1, 2, 3, 4, 5, 6]) {
    await sim.advanceTo(second + 0.04);
    counts.push(adopted());
  }
  expect(counts).toEqual([40, 60, 80, 100, 120, 120]);
  expect(apps.flatMap((app) => sim.rollouts(app))).toEqual([]);
});

test('a workload whose dry run is refused is left as it is, and is adopted once the policy allows', async () => {
  const sim = await simulate({ replicas: 0 });
  const web = deployment('web');
  await sim.deploy(config(1), web);
  const allow = sim.refuse(({ verb }) => verb === 'patch');
  await sim.start();
  await sim.advance(MINUTE);
  expect(sim.requests({ verb: 'patch', dryRun: false })).toEqual([]);
  expect(sim.reasons(web)).toEqual(['CannotAdopt']);

  allow();
  await sim.advance(2 * MINUTE);
  await sim.apply(config(2));
  await sim.advance(MINUTE);
  expect(sim.rollouts(web)).toEqual([3 * MINUTE + 5]);
});

test('a workload with no sources that gets pin while Restamp is down rolls with no error, and keeps no state', async () => {
  const sim = await simulate();
  const web = deployment('web', { uses: [] });
  await sim.deploy(web);
  await sim.stop();
  await sim.set(web, { pin: 'configmaps' });
  await sim.start();
  await sim.advance(2 * MINUTE);
  expect(sim.rollouts(web)).toHaveLength(1);
  expect(sim.logs.filter(({ level }) => level >= 40)).toEqual([]);
  expect(sim.state(web)).toEqual({});
});
