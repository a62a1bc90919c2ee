import { expect, test } from 'vitest';
import { APP, DB, envFrom } from '../support/builders.ts';
import { config, crashOn, deployment, MINUTE, password, simulate } from '../support/simulation/index.ts';

const ONLY_CONFIGMAPS = ['--source-kinds', 'configmap'];
const uses = [envFrom(APP), envFrom(DB)];

async function restartWith(sim, flags) {
  await sim.stop();
  await sim.start(flags);
  await sim.elected();
  await sim.advance(MINUTE);
}

test.each([{}, { pin: 'all' }])('with the settings %j, leaving out Secrets and back restarts nothing', async (set) => {
  const sim = await simulate();
  const web = deployment('web', { uses, set });
  await sim.deploy(config(1), password('a'), web);
  const { template } = sim.get(web).spec;
  for (const flags of [ONLY_CONFIGMAPS, []]) {
    await restartWith(sim, flags);
    await sim.apply(web);
    expect(sim.get(web).spec.template).toEqual(template);
  }
});

test('a Secret that changed while it was left out rolls only the workload that has missed the change', async () => {
  const sim = await simulate();
  const [missed, rolled] = [deployment('missed', { uses: [envFrom(DB)] }), deployment('rolled', { uses })];
  await sim.deploy(config(1), password('a'), missed, rolled);
  await restartWith(sim, ONLY_CONFIGMAPS);
  await sim.apply(password('b'), config(2));
  await sim.advance(MINUTE);
  const counts = () => [missed, rolled].map((app) => sim.rollouts(app).length);
  expect(counts()).toEqual([0, 1]);
  await restartWith(sim, []);
  expect(counts()).toEqual([1, 1]);
});

test('no setting makes Restamp ask for a Secret of a workload', async () => {
  const sim = await simulate({ flags: ONLY_CONFIGMAPS });
  const web = deployment('web', { uses, set: { extra: 'secret/other', pin: 'all' } });
  web.metadata.annotations['secret.reloader.stakater.com/reload'] = 'd.*';
  await sim.apply(config(1), password('a'), web);
  await sim.advance(MINUTE);
  const asked = sim.requests().filter(({ namespace }) => namespace === 'shop');
  const resources = asked.map(({ resource }) => resource);
  expect(resources).toContain('configmaps');
  expect(resources).not.toContain('secrets');
});

test('lost marks return with no request for a Secret, although one was pinned before', async () => {
  const sim = await simulate();
  const web = deployment('web', { uses, set: { pin: 'all', 'on-failure': 'rollback' } });
  await sim.deploy(config('good'), password('a'), web);
  sim.fate = crashOn('bad');
  await sim.apply(config('bad'));
  await sim.advance(MINUTE);
  const { template } = sim.get(web).spec;
  await restartWith(sim, ONLY_CONFIGMAPS);
  sim.zero();
  sim.replaceUnseen(web);
  await sim.advance(MINUTE);
  expect(sim.get(web).spec.template).toEqual(template);
  expect(sim.requests({ resource: 'secrets' }).filter(({ namespace }) => namespace === 'shop')).toEqual([]);
});
