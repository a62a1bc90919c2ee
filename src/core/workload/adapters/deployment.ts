import { at, number, objects, type Json } from '../../json.ts';
import { count, replicaStatus, type Adapter, type Status } from './adapter.ts';

export const deployment: Adapter = { strategyField: 'strategy', status };

function status(resource: Json): Status {
  return { ...replicaStatus(resource), unenforcedDeadlineMs: unenforcedDeadlineMs(resource) };
}

/**
 * Kubernetes times no rollout while the last one's `NewReplicaSetAvailable` stands. If all old pods stop first, as with
 * `Recreate`, only the creation of a ReplicaSet clears that reason. So it stays when an earlier ReplicaSet is used
 * again, and when that one status update conflicts with another write.
 *
 * A Deployment that has completed its rollout and is scaling up has the same reason, so one with an available pod is
 * left out.
 */
function unenforcedDeadlineMs(resource: Json): number | undefined {
  const conditions = objects(at(resource, 'status', 'conditions'));
  const untimed = conditions.some(({ reason }) => reason === 'NewReplicaSetAvailable');
  const deadline = number(at(resource, 'spec', 'progressDeadlineSeconds'));
  const down = count(resource, 'updatedReplicas') > 0 && count(resource, 'availableReplicas') === 0;
  if (!untimed || !down || deadline === undefined) return undefined;
  // To Kubernetes, a pod that gets ready is progress. Restamp sees that only once the pod is available.
  return (deadline + (number(at(resource, 'spec', 'minReadySeconds')) ?? 0)) * 1000;
}
