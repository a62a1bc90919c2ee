import { expect, it } from 'vitest';
import { config, decide, workload } from '../support/builders.ts';
import { podOf, statusOf, written } from '../support/status.ts';
import { applyManifest } from '../support/terraform.ts';

it("an old pod is not current for a stamp that Terraform's apply left outdated", () => {
  const created = applyManifest(workload()).stored;
  const deployed = applyManifest(workload(undefined, { image: 'web:2' }), config('2'), { old: created }).stored;
  const reverted = decide(deployed, config('1'), { reconcile: {} }).stored;
  const pods = [podOf(deployed), podOf(reverted, { created: 300, name: 'web-2' })];
  const status = statusOf(reverted, written(config('1'), 200), pods, { status: { updatedReplicas: 1 } });
  expect(status.pods.map(({ state }) => state)).toEqual(['unknown', 'current']);
});

it('a pod is current by its stamp once no older pod is left', () => {
  const { stored } = applyManifest(workload());
  expect(statusOf(stored, written(config(), 200), [podOf(stored)]).state).toBe('current');
});
