import { DEPLOYMENT } from '../../src/core/workload/kinds.ts';

export const ROLLOUT = { ...DEPLOYMENT, group: 'argoproj.io', version: 'v1alpha1', kind: 'Rollout' };
export const PAUSED = { pauseConditions: [{ reason: 'CanaryPauseStep' }] };
export const LATE = { conditions: [{ type: 'Progressing', reason: 'ProgressDeadlineExceeded' }] };

export const counts = (replicas, updatedReplicas, availableReplicas) => ({
  replicas,
  updatedReplicas,
  availableReplicas,
});

/** A Deployment at zero replicas and generation 5, which reads the ConfigMap `app`. */
export function parked({ metadata, spec, container } = {}) {
  const containers = [{ name: 'app', envFrom: [{ configMapRef: { name: 'app' } }], ...container }];
  return {
    metadata: { namespace: 'shop', name: 'web', uid: 'web', generation: 5, ...metadata },
    spec: { replicas: 0, selector: { matchLabels: { app: 'web' } }, template: { spec: { containers } }, ...spec },
    status: { observedGeneration: 5 },
  };
}

/** A healthy Rollout that runs three pods from the template of `parked()`. */
export function referring({ metadata, spec, status, to = 'web' } = {}) {
  return {
    metadata: { namespace: 'shop', name: 'front', uid: 'front', generation: 2, ...metadata },
    spec: { replicas: 3, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: to }, ...spec },
    status: { observedGeneration: '2', workloadObservedGeneration: '5', ...counts(3, 3, 3), ...status },
  };
}

/** A pod of the Rollout `front`, or of the Deployment `web` itself. */
export function podOf(owner: 'front' | 'web', name: string, metadata = {}, status = {}) {
  const labels = { [owner === 'front' ? 'rollouts-pod-template-hash' : 'pod-template-hash']: 'abc' };
  const ownerReferences = [{ kind: 'ReplicaSet', name: `${owner}-abc`, controller: true }];
  return { metadata: { namespace: 'shop', name, labels, ownerReferences, ...metadata }, status };
}
