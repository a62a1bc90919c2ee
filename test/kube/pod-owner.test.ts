import { expect, test } from 'vitest';
import { BUILT_IN_KINDS } from '../../src/core/workload/kinds.ts';
import { belongsTo, builtInWorkloadOf, leadsTo } from '../../src/kube/pod-owner.ts';
import { parsePod } from '../../src/kube/pod.ts';

const [DEPLOYMENT, STATEFUL_SET] = BUILT_IN_KINDS;
const ROLLOUT = { ...DEPLOYMENT, group: 'argoproj.io', kind: 'Rollout' };
const podOf = (kind, name, labels = { 'pod-template-hash': 'abc' }) =>
  parsePod({ metadata: { labels, ownerReferences: [{ kind, name, controller: true }] } });

test.each([
  ['ReplicaSet', 'web-abc', true, DEPLOYMENT],
  ['ReplicaSet', 'web-canary-abc', false, DEPLOYMENT],
  ['StatefulSet', 'web', true, STATEFUL_SET],
  ['DaemonSet', 'web', false, STATEFUL_SET],
])("that a pod of %s %s is one of web's is %s", (owner, name, expected, kind) => {
  expect(belongsTo(podOf(owner, name), { kind, name: 'web' })).toBe(expected);
});

test("a Deployment keeps its pods when its name is cut in its ReplicaSet's", () => {
  const pod = podOf('ReplicaSet', `${'a'.repeat(249)}-abc`);
  expect(belongsTo(pod, { kind: DEPLOYMENT, name: 'a'.repeat(253) })).toBe(true);
});

test('a custom kind owns pods itself, or through ReplicaSets that no Deployment made', () => {
  const pods = [
    podOf('Rollout', 'web'),
    podOf('ReplicaSet', 'web-abc', {}),
    podOf('ReplicaSet', 'web-abc'),
    podOf('Rollout', 'api'),
  ];
  expect(pods.map(({ owner }) => leadsTo(owner, { kind: ROLLOUT, name: 'web' }))).toEqual([true, true, false, false]);
});

test('a selected pod with no owner belongs to a custom kind, but not to a built-in one', () => {
  expect([ROLLOUT, DEPLOYMENT].map((kind) => belongsTo(parsePod({}), { kind, name: 'web' }))).toEqual([true, false]);
});

test.each([
  ['ReplicaSet', 'my-web-abc', { kind: DEPLOYMENT, name: 'my-web' }],
  ['StatefulSet', 'my-web', { kind: STATEFUL_SET, name: 'my-web' }],
  ['Job', 'my-web', undefined],
])('the built-in workload behind %s %s is told from the pod alone', (kind, name, expected) => {
  expect(builtInWorkloadOf(podOf(kind, name).owner)).toEqual(expected);
});
