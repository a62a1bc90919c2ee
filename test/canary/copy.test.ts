import { expect, test } from 'vitest';
import { canaryDeployment } from '../../src/canary/copy.ts';
import { decided } from '../../src/sources/assess.ts';
import { decide, observe, settings, workload } from '../support/builders.ts';

test("a copy follows its template's settings, but leaves rolling back to the release", () => {
  const annotations = settings({ pin: 'all', 'on-failure': 'rollback' });
  const stable = workload(undefined, { template: { annotations } });
  const canary = { name: 'web', spec: { appName: 'web' } };
  const blueprint = { canary, release: { id: 'one' }, layout: { labels: {} } };
  const copy = JSON.parse(JSON.stringify(canaryDeployment(blueprint, stable, decided(observe(stable)), 1)));
  const admitted = decide(copy);
  expect(admitted.settings).toMatchObject({ pin: 'all', rollsBack: false });
  expect(admitted.stored.spec.template).toEqual(copy.spec.template);
});
