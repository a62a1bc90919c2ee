/** Tells apart the four things that people call a restart. */
import { at, number, objects, text, timeOf, type Json } from '../core/json.ts';
import { isApps } from '../core/workload/kinds.ts';
import type { Workload } from '../core/workload/workload.ts';
import type { Pod } from '../kube/pod.ts';
import { meta } from '../kube/resources.ts';

/** `recreated` includes scaling up, which leaves the same traces. `rollout` is one that replaced no pod gradually. */
export type Origin = 'rollout' | 'rolling-update' | 'recreated' | 'unknown';

export interface PodHistory {
  readonly origin: Origin;
  readonly revision: number | undefined;
  readonly restartedContainers: readonly string[];
  readonly resized: boolean;
  readonly terminating: boolean;
}

/** How soon a controller acts on a new revision, given times that are cut to the second. */
const PROMPTLY_MS = 2000;

/** `revisions` are the workload's ReplicaSets or ControllerRevisions. */
export function podHistory(pod: Pod, workload: Workload, resource: Json, revisions: readonly Json[]): PodHistory {
  const { containers, terminating, createdAt, resized } = pod;
  const own = revisions.find((revision) => isFrom(pod, revision));
  return {
    origin: own ? originOf(createdAt, own, { workload, resource, revisions }) : 'unknown',
    revision: own && numberOf(own),
    restartedContainers: containers.filter(({ restarts }) => restarts > 0).map(({ name }) => name),
    resized,
    terminating,
  };
}

function isFrom({ revisionHash: hash }: Pod, revision: Json): boolean {
  return hash !== '' && `-${meta(revision, 'name')}`.endsWith(`-${hash}`);
}

function numberOf(revision: Json): number | undefined {
  const annotated = Number(at(revision, 'metadata', 'annotations', 'deployment.kubernetes.io/revision'));
  return number(revision.revision) ?? (annotated || undefined);
}

function originOf(
  createdAt: number,
  own: Json,
  { workload, resource, revisions }: { workload: Workload; resource: Json; revisions: readonly Json[] },
): Origin {
  const revision = numberOf(own) ?? 0;
  const first = revision === 1;
  const rollout = first || at(resource, 'spec', 'strategy', 'type') === 'Recreate' ? 'rollout' : 'rolling-update';
  const latest = revisions.every((other) => (numberOf(other) ?? 0) <= revision);
  const deployment = isApps(workload.kind, 'Deployment');
  const ended = latest && deployment ? rolloutEnd(resource, own) : undefined;
  if (ended !== undefined) return createdAt > ended ? laterOrigin(workload, own) : rollout;
  if (!first && workload.strategy.manual?.type === 'on-delete') return 'recreated';
  if (createdAt <= (timeOf(at(own, 'metadata', 'creationTimestamp')) ?? 0) + PROMPTLY_MS) return rollout;
  // Nothing else records when a rollout ended.
  return first && !deployment ? 'recreated' : 'unknown';
}

/**
 * The origin of a pod that is newer than its rollout's recorded end. If all old pods stop first, a return to an earlier
 * ReplicaSet may go unrecorded, and that end is then the one of the ReplicaSet's previous rollout.
 */
function laterOrigin({ strategy }: Workload, replicaSet: Json): Origin {
  const earlierRevisions = at(replicaSet, 'metadata', 'annotations', 'deployment.kubernetes.io/revision-history');
  return strategy.outage && earlierRevisions !== undefined ? 'unknown' : 'recreated';
}

/**
 * When a Deployment's rollout of this ReplicaSet completed; infinite while it is under way. Kubernetes does not record
 * every rollout, and the condition then goes on naming the ReplicaSet of an earlier one.
 */
function rolloutEnd(resource: Json, replicaSet: Json): number | undefined {
  const progressing = objects(at(resource, 'status', 'conditions')).find(({ type }) => type === 'Progressing');
  if (progressing?.status !== 'True') return undefined;
  if (progressing.reason !== 'NewReplicaSetAvailable') return Infinity;
  const named = /^ReplicaSet "(.+)"/.exec(text(progressing.message))?.[1];
  return named && named !== meta(replicaSet, 'name') ? undefined : timeOf(progressing.lastUpdateTime);
}
