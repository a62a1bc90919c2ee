import { expect, test } from 'vitest';
import { APP, envFrom } from '../support/builders.ts';
import { config, configMap, deployment, deployments, MINUTE, simulate } from '../support/simulation/index.ts';

const keys = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, '']));

test('a source past the limit of keys restarts nothing and is not polled, and rolls once it has shrunk', async () => {
  const sim = await simulate();
  const web = deployment('web');
  await sim.deploy(config(1), web);
  await sim.apply(configMap('app', keys(20_000)));
  await sim.advance(10);
  expect(sim.events(web, 'Unchecked')).toMatchObject([{ message: expect.stringContaining('limit of 20000 keys') }]);

  const reads = sim.requests({ verb: 'get', resource: 'configmaps' }).length;
  await sim.advance(MINUTE);
  expect(sim.requests({ verb: 'get', resource: 'configmaps' })).toHaveLength(reads);
  expect(sim.rollouts(web)).toEqual([]);

  await sim.delete(config(1));
  await sim.apply(config(2));
  await sim.advance(MINUTE);
  expect(sim.running(web)).toEqual(['2']);
});

test('the controller never writes to a workload past a limit, and catches up once it is within it', async () => {
  const sim = await simulate();
  const web = deployment('web', { uses: [envFrom(APP)] });
  await sim.deploy(config(1), web);
  await sim.set(web, { ignore: ' '.repeat(200_000) });
  await sim.apply(config(2));
  await sim.advance(MINUTE);
  expect(sim.requests({ verb: 'patch', resource: 'deployments' })).toEqual([]);
  expect(sim.reasons(web)).toEqual(['Unchecked']);

  await sim.set(web, { ignore: null });
  await sim.advance(MINUTE);
  expect([sim.rollouts(web).length, sim.running(web)]).toEqual([1, ['2']]);
});

test('a workload that its namespace has no room for keeps its marks and gets an Event, and others still roll', async () => {
  const sim = await simulate();
  // Each comma may stand for a source, so each of these counts as about 1 MB.
  const set = { ignore: ','.repeat(1000) };
  const [late, small] = [deployment('late', { set }), deployment('small')];
  await sim.deploy(config(1), ...deployments(33, { set, uses: [], replicas: 0 }), late, small);
  const before = sim.get(late);
  await sim.apply(config(2));
  await sim.advance(MINUTE);
  expect(sim.events(late)).toMatchObject([{ reason: 'Unchecked', message: expect.stringContaining('32 MiB') }]);
  expect(sim.get(late)).toEqual(before);
  expect(sim.running(small)).toEqual(['2']);
});
