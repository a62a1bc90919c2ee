import { expect, test } from 'vitest';
import { BUILT_IN_KINDS } from '../../src/core/workload/kinds.ts';
import { parseWorkload } from '../../src/core/workload/workload.ts';
import { podHistory } from '../../src/report/pod-history.ts';

const [DEPLOYMENT] = BUILT_IN_KINDS;
const time = (minute) => `2026-01-01T10:${minute}:00Z`;

/** The second ReplicaSet, `web-b`, is from 10:20. The Deployment's condition says that `named` completed at `completed`. */
function originOf({ named, completed, podCreated }) {
  const message = `ReplicaSet "${named}" has successfully progressed.`;
  const condition = { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable', message };
  const resource = {
    metadata: { name: 'web' },
    spec: { strategy: { type: 'Recreate' }, template: { spec: { containers: [{ name: 'web' }] } } },
    status: { conditions: [{ ...condition, lastUpdateTime: time(completed) }] },
  };
  const annotations = { 'deployment.kubernetes.io/revision': '2' };
  const replicaSet = { metadata: { name: 'web-b', creationTimestamp: time(20), annotations } };
  const pod = { revisionHash: 'b', createdAt: Date.parse(time(podCreated)), containers: [] };
  return podHistory(pod, parseWorkload(DEPLOYMENT, resource, 'shop'), resource, [replicaSet]).origin;
}

test.for([
  ['after its rollout ended', 'recreated', { named: 'web-b', completed: 21, podCreated: 30 }],
  ['with a ReplicaSet whose rollout went unrecorded', 'rollout', { named: 'web-a', completed: 10, podCreated: 20 }],
  ['well after such a ReplicaSet', 'unknown', { named: 'web-a', completed: 10, podCreated: 30 }],
])('a pod that was created %s has the origin %s', ([, origin, given]) => {
  expect(originOf(given)).toBe(origin);
});
