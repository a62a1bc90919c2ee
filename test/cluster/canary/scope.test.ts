import { beforeAll, expect } from 'vitest';
import { configMap, deployment } from '../support/builders.ts';
import {
  abortedFor,
  CANARIES,
  canary,
  installCanaryCrds,
  reaches,
  service,
  shareOf,
  stable,
  WAITS,
} from '../support/canaries.ts';
import { laterChangeRolls, expectSameTemplate } from '../support/convergence.ts';
import { KUBELET } from '../support/kubelet.ts';
import { PINNED, podsOf, runsOn, snapshots } from '../support/pins.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp({ ...CANARIES, args: [...CANARIES.args, '--namespace-selector', 'tier!=other'] }, KUBELET);

beforeAll(() => installCanaryCrds());

it('a release waits for its namespace to be selected, and returns its traffic when that ends', async ({
  sandbox,
  kubelet,
}) => {
  const [ns, witness] = await Promise.all([sandbox({ labels: { tier: 'other' } }), sandbox()]);
  kubelet(ns);
  const release = canary({ serviceName: 'app', strategy: 'BlueGreen', steps: [{ weight: 100, ...WAITS }] });
  await ns.applyAll(service(), stable(), release);
  await laterChangeRolls(witness);
  // The resource may be another installation's.
  expect((await ns.get(release)).status).toBeUndefined();

  await ns.setMetadata({ labels: { tier: null } });
  await reaches(ns, release, { phase: 'Paused', weight: 100 });
  const pinned = deployment({ name: 'pinned', replicas: 1, ...PINNED });
  await ns.applyAll(configMap('config', { value: 'good' }), pinned);
  const pods = await runsOn(ns, pinned, 'good');
  const before = await Promise.all([ns.get(stable()), ns.get(pinned)]);

  await ns.setMetadata({ labels: { tier: 'other' } });
  await reaches(ns, release, abortedFor('OutOfScope'));
  expect(shareOf(await ns.get(service()))).toBe(0);
  for (const workload of before) await expectSameTemplate(ns, workload);
  expect(await podsOf(ns, pinned)).toEqual(pods);
  expect(await snapshots(ns)).toHaveLength(1);
});
