import { expect, test } from 'vitest';
import { BUILT_IN_KINDS } from '../../../src/core/workload/kinds.ts';
import { belongsTo, carries, isCrashLooping, isLive, podSelector } from '../../../src/core/pods.ts';
import { isComplete, parseProgress } from '../../../src/core/workload/progress.ts';
import { APP_STAMP } from '../../support/builders.ts';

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

test("a selector keeps its labels and every operator, and falls back on the template's labels", () => {
  const matchExpressions = [
    { key: 'a', operator: 'In', values: ['1', '2'] },
    { key: 'b', operator: 'NotIn', values: ['3'] },
    { key: 'c', operator: 'Exists' },
    { key: 'd', operator: 'DoesNotExist' },
  ];
  const selector = { matchLabels: { app: 'web' }, matchExpressions };
  expect(podSelector(DEPLOYMENT, { spec: { selector } })).toBe('app=web,a in (1,2),b notin (3),c,!d');
  expect(podSelector(ROLLOUT, { spec: { template: { metadata: { labels: { app: 'api' } } } } })).toBe('app=api');
});

test.each([
  ['ReplicaSet', 'web-abc', true, DEPLOYMENT],
  ['ReplicaSet', 'web-canary-abc', false, DEPLOYMENT],
  ['StatefulSet', 'web', true, STATEFUL_SET],
  ['DaemonSet', 'web', false, STATEFUL_SET],
])("that a pod of %s %s is one of web's is %s", (owner, name, expected, kind) => {
  const metadata = {
    labels: { 'pod-template-hash': 'abc' },
    ownerReferences: [{ kind: owner, name, controller: true }],
  };
  expect(belongsTo({ metadata }, { kind, name: 'web' })).toBe(expected);
});

test('finished and terminating pods are not live', () => {
  const pods = ['Pending', 'Running', 'Succeeded', 'Failed'].map((phase) => ({ status: { phase } }));
  expect(pods.map(isLive)).toEqual([true, true, false, false]);
  expect(isLive({ ...pods[1], metadata: { deletionTimestamp: '2025-01-01T00:00:00Z' } })).toBe(false);
});

test('a pod is told by its stamps alone', () => {
  const pod = { metadata: { annotations: { [APP_STAMP]: 'new', 'restamp.dev/refreshed': 'x' } } };
  expect(carries(pod, { [APP_STAMP]: 'new' })).toBe(true);
  expect(carries(pod, { [APP_STAMP]: 'old' })).toBe(false);
});

test.each(['containerStatuses', 'initContainerStatuses'])('in %s, only repeated crashes are a loop', (field) => {
  const loops = (container) => isCrashLooping({ status: { [field]: [container] } });
  const state = { waiting: { reason: 'CrashLoopBackOff' } };
  expect(loops({ restartCount: 4, state })).toBe(true);
  expect(loops({ restartCount: 1, state })).toBe(false);
  expect(loops({ restartCount: 4, ready: true, state: { running: {} } })).toBe(false);
});
