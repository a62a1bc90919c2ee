import { describe, expect, test } from 'vitest';
import {
  config,
  configMap,
  DB,
  deployment,
  envFrom,
  HOUR,
  MINUTE,
  namespace,
  password,
  secret,
  simulate,
} from '../support/simulation/index.ts';

const web = deployment('web');
const stampsOf = (sim, app) => sim.get(app).spec.template.metadata.annotations;
const restoresSeen = ({ logs }) => logs.filter(({ msg }) => msg.startsWith('versions went back')).length;

/** Makes more writes than the cluster will after the restore, so that its versions stay below those seen. */
async function raceAhead(sim) {
  for (let write = 0; write < 150; write++) await sim.write(configMap('busy', { write: `${write}` }));
}

describe('after etcd is restored', () => {
  test('the leader rolls a change, although it remembers a later rollout of the workload', async () => {
    const sim = await simulate();
    await sim.deploy(config(1), web);
    const restore = sim.backUp();
    await raceAhead(sim);
    await sim.apply(config('lost'));
    await sim.advance(20);
    restore();
    await sim.advance(10);
    expect(sim.rollouts(web)).toEqual([]);
    await sim.apply(config(2));
    await sim.advance(20);
    expect(sim.running(web)).toEqual(['2']);
    expect(sim.rollouts(web)).toHaveLength(1);
  });

  test('a rollout that the restore took back is made and announced again', async () => {
    const sim = await simulate();
    await sim.deploy(config(1), web);
    await sim.apply(config(2));
    const restore = sim.backUp();
    await raceAhead(sim);
    await sim.advance(20);
    restore();
    await sim.advance(20);
    expect(sim.rollouts(web)).toHaveLength(1);
    expect(sim.events(web, 'ConfigRollout')).toHaveLength(1);
  });

  test('a replica that does not lead takes up the restored key and namespace', async () => {
    const sim = await simulate({ flags: ['--no-controller'], replicas: 0 });
    const replica = await sim.start();
    const [first, second] = ['first', 'second'].map((name) => deployment(name, { uses: [envFrom(DB)] }));
    await sim.deploy(password('one'), first);
    const restore = sim.backUp();
    await raceAhead(sim);
    await sim.apply(secret('restamp-key', { key: 'x'.repeat(32) }, { namespace: 'restamp-system' }));
    await sim.set(namespace('shop'), { mode: 'disabled' });
    await sim.advance(1);
    restore();
    await sim.advance(35);
    await sim.apply(second);
    expect(stampsOf(sim, second)).toEqual(stampsOf(sim, first));
    await sim.apply(deployment('first', { uses: [envFrom(DB)], image: 'web:2' }));
    expect(stampsOf(sim, first)).toEqual(stampsOf(sim, second));
    expect(restoresSeen(replica)).toBe(1);
  });

  test('a version that comes again with other content is not taken from the cache', async () => {
    const sim = await simulate();
    await sim.deploy(config(1), web);
    sim.tamper(config(1), ({ data }) => (data.value = '2'));
    const restore = sim.backUp();
    await raceAhead(sim);
    await sim.advance(1);
    restore();
    await sim.advance(20);
    expect(sim.running(web)).toEqual(['2']);
  });
});

test('a restart of the API server that loses nothing is no restore, and no source is read again', async () => {
  const sim = await simulate();
  await sim.deploy(config(1), web);
  sim.backUp()();
  await sim.advance(MINUTE);
  expect(restoresSeen(sim)).toBe(0);
  expect(sim.requests({ verb: 'get', resource: 'configmaps' })).toEqual([]);
});

test('within about an hour, changes that no watch and no version shows are found, and nothing else rolls', async () => {
  const sim = await simulate({ flags: ['--lease-duration', '10m'] });
  const [held, calm] = [deployment('held', { set: { hold: 'true' } }), deployment('calm', { uses: [envFrom(DB)] })];
  await sim.deploy(config(1), password('one'), web, held, calm);
  sim.tamper(config(1), ({ data }) => (data.value = '2'));
  sim.tamper(held, ({ metadata }) => delete metadata.annotations['restamp.dev/hold']);
  const reads = () =>
    ['get', 'list'].flatMap((verb) => sim.requests({ verb })).filter((each) => each.resource !== 'leases');
  await sim.advance(45 * MINUTE);
  expect(reads().filter(({ resource }) => resource !== 'canarydeployments')).toEqual([]);
  await sim.advanceTo(HOUR + MINUTE);
  expect([web, held].map((app) => sim.running(app))).toEqual([['2'], ['2']]);
  expect(sim.rollouts(calm)).toEqual([]);
  expect(sim.requests({ verb: 'get', resource: 'secrets', name: 'db' })).toHaveLength(1);
});
