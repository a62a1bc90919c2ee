import { expect, test } from 'vitest';
import { drivenBy, parseDriver } from '../../../src/core/workload/driver.ts';
import { DEPLOYMENT } from '../../../src/core/workload/kinds.ts';
import { parseWorkload } from '../../../src/core/workload/workload.ts';
import { counts, LATE, parked, PAUSED, referring, ROLLOUT } from '../../support/argo.ts';

const driven = (rollout, deployment?) =>
  drivenBy(parseWorkload(DEPLOYMENT, parked(deployment), 'shop'), parseDriver(ROLLOUT, referring(rollout)));

test("a driven Deployment has its Rollout's progress", () => {
  expect(driven({ status: { ...counts(4, 1, 3), ...LATE } })).toMatchObject({
    name: 'web',
    driver: { kind: ROLLOUT, name: 'front' },
    progress: { observed: true, desired: 3, updated: 1, available: 3, healthy: false, deadlineExceeded: true },
    reportsDeadline: true,
  });
});

test.each([
  ['an earlier generation of the Deployment', { workloadObservedGeneration: '4' }],
  ['a deleted Deployment of the same name', { workloadObservedGeneration: '9' }],
  ['no Deployment', { workloadObservedGeneration: undefined }],
  ['an earlier spec of the Rollout', { observedGeneration: '1' }],
])('a status about %s gives no pause, abort or deadline', (_, stale) => {
  expect(driven({ status: { ...PAUSED, ...LATE, ...stale } })).toMatchObject({
    progress: { observed: false, deadlineExceeded: false },
    health: { atPause: false },
  });
  expect(driven({ status: { abort: true, ...stale } }).health.aborted).toBe(false);
});

test("the probe is the Deployment's, but minReadySeconds and the strategy are the Rollout's", () => {
  const own = { spec: { paused: true, minReadySeconds: 5 } };
  expect(driven({}, own)).toMatchObject({ strategy: { manual: undefined }, health: { hasSignal: false } });
  expect(driven(own)).toMatchObject({ strategy: { manual: { type: 'paused' } }, health: { hasSignal: true } });
  expect(driven({}, { container: { readinessProbe: {} } }).health).toMatchObject({ hasSignal: true, hasProbe: true });
});

test.each([
  ['has no reference', { spec: { workloadRef: undefined } }],
  ['names a ReplicaSet', { spec: { workloadRef: { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'web' } } }],
  ['has a template too', { spec: { template: parked().spec.template } }],
  ['is being deleted', { metadata: { deletionTimestamp: '2030-01-01T00:00:00Z' } }],
])('a Rollout that %s drives nothing', (_, fields) => {
  expect(parseDriver(ROLLOUT, referring(fields))).toBeUndefined();
});
