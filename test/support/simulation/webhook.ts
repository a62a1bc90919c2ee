import { copy, failure, patched } from './protocol.ts';

const FAIL_OPEN = new Set(['deployments', 'statefulsets', 'daemonsets', 'jobs', 'cronjobs', 'configmaps', 'secrets']);

/** The API server's call to a ready replica. With none, pinned pods are refused and all else passes as it is. */
export function webhook(replicas) {
  return async (request, object, oldObject) => {
    const pinnedPod = request.resource === 'pods' && !oldObject && object.metadata.labels?.['restamp.dev/pin'];
    if (request.namespace === 'restamp-system' || !(pinnedPod || FAIL_OPEN.has(request.resource))) return object;
    const replica = replicas.find(({ ready }) => ready);
    if (!replica && pinnedPod) throw failure(500, 'failed calling webhook');
    if (!replica) return object;
    const answer = await replica.admit({
      uid: 'review',
      apiVersion: object.apiVersion,
      kind: object.kind,
      operation: oldObject ? 'UPDATE' : 'CREATE',
      subResource: '',
      namespace: request.namespace,
      dryRun: request.dryRun,
      fieldManager: request.query.fieldManager ?? '',
      userInfo: { username: request.client },
      object: copy(object),
      oldObject: copy(oldObject),
    });
    if (answer.refusal) throw failure(403, answer.refusal);
    request.onWarnings?.(answer.warnings ?? []);
    return patched(object, answer.patch ?? []);
  };
}
