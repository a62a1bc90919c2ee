import { expect, test } from 'vitest';
import { parseHealth } from '../../../src/core/workload/health.ts';
import { BUILT_IN_KINDS } from '../../../src/core/workload/kinds.ts';
import { parseProgress } from '../../../src/core/workload/progress.ts';
import { counts, LATE, PAUSED, ROLLOUT } from '../../support/argo.ts';

const [DEPLOYMENT, STATEFUL_SET, DAEMON_SET] = BUILT_IN_KINDS;
const OTHER = { ...ROLLOUT, group: 'example.com' };
const BLUE_GREEN = { strategy: { blueGreen: {} } };
const ROUTED = { strategy: { canary: { trafficRouting: {} } } };
const PROMOTED = { stableRS: 'new', currentPodHash: 'new' };
const NODES = { desiredNumberScheduled: 3, currentNumberScheduled: 2, numberAvailable: 2 };

const resource = (status, spec) => ({
  metadata: { generation: 2 },
  spec: { replicas: 3, ...spec },
  status: { observedGeneration: 2, ...status },
});
const health = (kind, status, spec?) => parseHealth(kind, resource(status, spec));

test.each([
  ['every pod is new and available', true, DEPLOYMENT, counts(3, 3, 3)],
  ['a pod is being added', true, DEPLOYMENT, counts(3, 3, 2)],
  ['the status has yet to notice a new size', true, STATEFUL_SET, { ...counts(2, 2, 2), observedGeneration: 1 }],
  ['an old pod is left', false, DEPLOYMENT, counts(4, 1, 3)],
  ['no pod is available', false, DEPLOYMENT, counts(3, 3, 0)],
  ['the missing pod is overdue', false, DEPLOYMENT, { ...counts(3, 3, 2), ...LATE }],
  ['a node has joined', true, DAEMON_SET, { ...NODES, updatedNumberScheduled: 2 }],
  ['a node runs the old pod', false, DAEMON_SET, { ...NODES, updatedNumberScheduled: 1 }],
  ['a custom kind reports no counts', true, OTHER, {}],
  ['Argo has made no pods', false, ROLLOUT, {}],
  ['a canary waits with every pod available', true, ROLLOUT, { ...counts(4, 1, 4), ...PAUSED }],
  ['a canary waits with its extra pod down', false, ROLLOUT, { ...counts(4, 1, 3), ...PAUSED }],
  ['a preview waits for promotion', true, ROLLOUT, { ...counts(6, 3, 3), ...PAUSED }, BLUE_GREEN],
  ['an abort has brought the old pods back', false, ROLLOUT, { ...counts(3, 0, 3), abort: true }],
])('when %s, soundness is %s', (_, sound, kind, status, spec) => {
  expect(health(kind, status, spec).sound).toBe(sound);
});

test.each([
  ['blue/green has promoted', true, { ...counts(6, 3, 3), ...PROMOTED }, BLUE_GREEN],
  ['blue/green has yet to promote', false, { ...counts(6, 3, 3), ...PROMOTED, stableRS: 'old' }, BLUE_GREEN],
  ['a routed canary has promoted', true, { ...counts(6, 3, 6), ...PROMOTED }, ROUTED],
  ['a routed canary has promoted and lost pods', false, { ...counts(6, 3, 3), ...PROMOTED }, ROUTED],
  ['a plain canary has promoted', false, { ...counts(4, 3, 4), ...PROMOTED }, {}],
])('when %s and old pods remain, health is %s', (_, healthy, status, spec) => {
  expect(parseProgress(ROLLOUT, resource(status, spec)).healthy).toBe(healthy);
});

test.each([
  ['atPause', PAUSED],
  ['aborted', { abort: true }],
])('%s is true only of an Argo Rollout whose current spec has been observed', (field, status) => {
  expect(health(ROLLOUT, { ...status, observedGeneration: '2' })[field]).toBe(true);
  expect(health(ROLLOUT, { ...status, observedGeneration: '1' })[field]).toBe(false);
  expect(health(ROLLOUT, {})[field]).toBe(false);
  expect(health(OTHER, status)[field]).toBe(false);
});

test('a Rollout that a user aborts during a pause no longer waits there', () => {
  expect(health(ROLLOUT, { ...PAUSED, abort: true })).toMatchObject({ atPause: false, aborted: true });
});

test.each([
  ['nothing', {}, false, false],
  ['minReadySeconds', { minReadySeconds: 5 }, true, false],
  ['a probe', { template: { spec: { containers: [{}, { readinessProbe: {} }] } } }, true, true],
  ["a sidecar's probe", { template: { spec: { initContainers: [{ readinessProbe: {} }] } } }, true, true],
])('the health signal of a workload with %s is told from its spec', (_, spec, hasSignal, hasProbe) => {
  expect(health(DEPLOYMENT, {}, spec)).toMatchObject({ hasSignal, hasProbe });
});
