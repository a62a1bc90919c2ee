import { expect, test } from 'vitest';
import { BUILT_IN_KINDS } from '../../../src/core/workload/kinds.ts';
import { isComplete, parseProgress } from '../../../src/core/workload/progress.ts';

const [DEPLOYMENT, STATEFUL_SET, DAEMON_SET] = BUILT_IN_KINDS;
const ROLLOUT = { ...DEPLOYMENT, group: 'argoproj.io', kind: 'Rollout' };
const DONE = { observedGeneration: 2, replicas: 3, updatedReplicas: 3, availableReplicas: 3 };
const NODES = { observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2 };
const progress = (kind, status) => parseProgress(kind, { metadata: { generation: 2 }, spec: { replicas: 3 }, status });

test.each([
  ['every pod is new and available', true, DEPLOYMENT, DONE],
  ['the status is about the spec before', false, DEPLOYMENT, { ...DONE, observedGeneration: 1 }],
  ['there is no status yet', false, DEPLOYMENT, {}],
  ['an old pod is left', false, DEPLOYMENT, { ...DONE, replicas: 4 }],
  ['a pod is unavailable', false, STATEFUL_SET, { ...DONE, availableReplicas: 2 }],
  ['every node runs the new pod', true, DAEMON_SET, NODES],
  ['a node runs the old pod', false, DAEMON_SET, { ...NODES, updatedNumberScheduled: 1 }],
  ["Argo's generation, a string, is current", true, ROLLOUT, { ...DONE, observedGeneration: '2' }],
  ["Argo's generation, a string, is behind", false, ROLLOUT, { ...DONE, observedGeneration: '1' }],
  ['a custom kind reports nothing', true, ROLLOUT, {}],
])('when %s, completion is %s', (_, complete, kind, status) => {
  expect(isComplete(progress(kind, status))).toBe(complete);
});

test('a missed deadline counts only for the current spec', () => {
  const late = { ...DONE, conditions: [{ type: 'Progressing', reason: 'ProgressDeadlineExceeded' }] };
  expect(progress(DEPLOYMENT, late).deadlineExceeded).toBe(true);
  expect(progress(DEPLOYMENT, { ...late, observedGeneration: 1 }).deadlineExceeded).toBe(false);
});
