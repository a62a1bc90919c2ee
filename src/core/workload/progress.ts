import { at, objects, type Json } from '../json.ts';
import type { Status } from './adapters/adapter.ts';
import { adapterFor } from './adapters/index.ts';
import type { WorkloadKind } from './kinds.ts';

/** How far the workload's own controller has come with its current template. */
export interface Progress extends Pick<Status, 'unenforcedDeadlineMs'> {
  /** Whether the counts describe the current spec. */
  readonly observed: boolean;
  readonly desired: number;
  readonly updated: number;
  readonly available: number;
  /** How many pods of older templates have yet to be replaced. */
  readonly outdated: number;
  /** Whether every wanted pod is available and on the template that the status speaks of. */
  readonly healthy: boolean;
  readonly deadlineExceeded: boolean;
}

export function parseProgress(kind: WorkloadKind, resource: Json): Progress {
  const status = adapterFor(kind).status(resource);
  const { observed, desired, updated, available, outdated, unenforcedDeadlineMs } = status;
  return {
    observed,
    desired,
    updated,
    available,
    outdated,
    healthy: isHealthy(status),
    deadlineExceeded: observed && reportsDeadline(resource),
    unenforcedDeadlineMs,
  };
}

export function isHealthy({ silent, desired, updated, available, outdated }: Status): boolean {
  return silent === true || (updated >= desired && available >= desired && outdated === 0);
}

/** Whether the status says `ProgressDeadlineExceeded`. That may be left over from an earlier template. */
export function reportsDeadline(resource: Json): boolean {
  return objects(at(resource, 'status', 'conditions')).some(({ reason }) => reason === 'ProgressDeadlineExceeded');
}

export function isComplete({ observed, healthy }: Progress): boolean {
  return observed && healthy;
}

export function mayHaveOldPods({ observed, outdated }: Progress): boolean {
  return !observed || outdated > 0;
}
