import { at, number, object, objects, text, type Json } from '../json.ts';
import { isApps, type WorkloadKind } from './kinds.ts';

/** How far the workload's own controller has come with its current template. */
export interface Progress {
  /** Whether the counts describe the current spec. */
  readonly observed: boolean;
  readonly desired: number;
  readonly updated: number;
  readonly available: number;
  /** Whether every wanted pod is available and on the template that the status speaks of. */
  readonly healthy: boolean;
  readonly deadlineExceeded: boolean;
}

export function parseProgress(kind: WorkloadKind, resource: Json): Progress {
  const status = object(resource.status);
  const count = (field: string): number => number(status[field]) ?? 0;
  // Argo Rollouts keeps it as a string.
  const generation = Number(number(status.observedGeneration) ?? (text(status.observedGeneration) || NaN));
  const custom = kind.group !== 'apps';
  const observed = Number.isNaN(generation)
    ? custom
    : generation >= (number(at(resource, 'metadata', 'generation')) ?? 0);
  const [desired, updated, available, total] = isApps(kind, 'DaemonSet')
    ? [count('desiredNumberScheduled'), count('updatedNumberScheduled'), count('numberAvailable'), 0]
    : [
        number(at(resource, 'spec', 'replicas')) ?? 1,
        count('updatedReplicas'),
        count('availableReplicas'),
        count('replicas'),
      ];
  // A kind that reports no counts gives nothing to wait for.
  const silent = custom && status.replicas === undefined;
  return {
    observed,
    desired,
    updated,
    available,
    healthy: silent || (updated >= desired && available >= desired && total <= updated),
    deadlineExceeded: observed && reportsDeadline(resource),
  };
}

/** Whether the status says `ProgressDeadlineExceeded`. That may be left over from an earlier template. */
export function reportsDeadline(resource: Json): boolean {
  return objects(at(resource, 'status', 'conditions')).some(({ reason }) => reason === 'ProgressDeadlineExceeded');
}

export function isComplete({ observed, healthy }: Progress): boolean {
  return observed && healthy;
}
