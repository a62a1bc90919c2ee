import { expect, inject } from 'vitest';
import { configMap, deployment } from '../cluster/support/builders.ts';
import { config, rolled, USES_CONFIG as uses } from '../cluster/support/convergence.ts';
import { eventually } from '../cluster/support/eventually.ts';
import { stampsOf } from '../cluster/support/readings.ts';
import { withRestamp } from '../cluster/support/suite.ts';

// The Lease outlasts the outage, since a new leader would start afresh and hide the fault.
const it = withRestamp({ namespaces: 1, args: ['--settle', '300ms', '--lease-duration', '2m'] });
const app = deployment({ uses });
/** Far more than the control plane writes when it starts again. */
const LOST_WRITES = 400;

async function ask(job: 'backUp' | 'restore') {
  const response = await fetch(`${inject('backups')}/${job}`, { method: 'POST' });
  expect(response.ok, await response.text()).toBe(true);
}

it('a change rolls after etcd has been restored to a lower version', { timeout: 180_000 }, async ({ restamp, ns }) => {
  await ns.deploy(config('info'), app);
  await ask('backUp');
  const backedUp = await ns.get(app);
  for (let write = 0; write < LOST_WRITES; write++) await ns.apply(configMap('busy', { write: `${write}` }));
  await ns.apply(config('lost'));
  const lost = await rolled(ns, backedUp);

  await ask('restore');
  expect(stampsOf(await eventually(() => ns.get(app)))).toEqual(stampsOf(backedUp));
  const { object } = await ns.apply(config('debug'));
  expect(Number(object.metadata.resourceVersion)).toBeLessThan(Number(lost.metadata.resourceVersion));
  const after = await eventually(() => rolled(ns, backedUp), 60_000);
  expect(stampsOf(after)).toEqual(await ns.currentStamps(app));
  expect(restamp.logs()).toContain('versions went back');
});
