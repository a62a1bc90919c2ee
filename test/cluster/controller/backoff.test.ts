import { expect } from 'vitest';
import { deployment, envFrom, secret, settings } from '../support/builders.ts';
import { eventually } from '../support/eventually.ts';
import { KUBELET } from '../support/kubelet.ts';
import { changedStamps, stateOf } from '../support/readings.ts';
import { allReasons, announced, config, held, holdOf, QUICK, USES } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp({ args: QUICK, namespaces: 3 }, KUBELET);

it('backs off from a flapping Secret, and the last value lands (R#1183)', async ({ ns }) => {
  const app = deployment({ uses: [envFrom('secret/flapping')] });
  let writes = 0;
  const flap = () => ns.apply(secret('flapping', { token: `value-${writes++}` }));
  await flap();
  await ns.deploy(app);
  await eventually(async () => {
    await flap();
    expect((await holdOf(ns, app))?.streak).toBeGreaterThanOrEqual(4);
  });
  await ns.converged(app);
  // The first revision, four rollouts, and the last value.
  expect((await ns.revisions(app)).length).toBeLessThanOrEqual(6);
  expect((await announced(ns, app, 'RolloutBackoff'))[0]).toContain('secret/flapping');
  expect(await holdOf(ns, app)).toBeUndefined();
});

it('halts a workload whose new pods keep rewriting its source', async ({ ns, kubelet }) => {
  const app = deployment({ replicas: 1, uses: USES });
  const started = new Set();
  await ns.apply(config(0));
  kubelet(ns, async ({ metadata: { uid } }) => {
    if (!started.has(uid)) await ns.apply(config(started.add(uid).size));
    return 'ready';
  });
  await ns.apply(app);
  const halted = await held(ns, app, 'halted');
  expect(await announced(ns, app, 'RolloutHalted')).toEqual([expect.stringContaining('its own rollouts')]);
  expect(changedStamps(halted, (await ns.apply(app)).object)).toEqual([]);
  expect(started.size).toBeLessThanOrEqual(7);
});

it('writes nothing during a pause while a source flips between the running value and another', async ({ ns }) => {
  const app = deployment({ uses: USES });
  await ns.deploy(config('running'), app);
  const pause = { reason: 'backoff', streak: 11, until: new Date(Date.now() + 200_000).toISOString() };
  await ns.unseen.annotate(app, settings({ hold: 'true' }));
  await ns.apply(config('other'));
  const { hold } = stateOf(await held(ns, app, 'setting'));
  await ns.unseen.annotate(app, settings({ hold: null, state: JSON.stringify({ v: 1, hold: { ...hold, ...pause } }) }));
  await announced(ns, app, 'RolloutBackoff');
  const { metadata } = await ns.get(app);
  for (const value of ['running', 'other']) {
    await ns.apply(config(value));
    await allReasons(ns, app);
  }
  expect((await ns.get(app)).metadata.generation).toBe(metadata.generation);
  expect(await ns.events(app, 'RolloutBackoff')).toHaveLength(1);
});
