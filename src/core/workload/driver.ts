/**
 * A driver runs the pod template of a Deployment in that Deployment's place, as an Argo Rollout with `workloadRef` does.
 * The stamps go on the Deployment, but the pods and their progress are the driver's.
 */
import { at, object, text, type Json } from '../json.ts';
import { adapterFor } from './adapters/index.ts';
import { parseHealth } from './health.ts';
import type { WorkloadKind } from './kinds.ts';
import { parseProgress, reportsDeadline } from './progress.ts';
import { podSelector } from './selector.ts';
import { parseStrategy } from './strategy.ts';
import type { Workload } from './workload.ts';

export interface Driver extends Pick<
  Workload,
  'kind' | 'namespace' | 'name' | 'strategy' | 'progress' | 'health' | 'reportsDeadline'
> {
  /** The name of the Deployment, which is in the same namespace. */
  readonly deployment: string;
  /** The generation of the Deployment that the driver's status speaks of. */
  readonly seenGeneration: number | undefined;
  /** Empty if the driver uses the Deployment's selector. */
  readonly selector: string;
}

export function canDrive(kind: WorkloadKind): boolean {
  return adapterFor(kind).templateRef !== undefined;
}

/** Undefined for an object that names no Deployment, or is being deleted. */
export function parseDriver(kind: WorkloadKind, resource: Json): Driver | undefined {
  const reference = adapterFor(kind).templateRef?.(resource);
  if (!reference || at(resource, 'metadata', 'deletionTimestamp')) return undefined;
  return {
    ...reference,
    kind,
    namespace: text(at(resource, 'metadata', 'namespace')),
    name: text(at(resource, 'metadata', 'name')),
    selector: podSelector(kind, resource),
    strategy: parseStrategy(kind, object(resource.spec)),
    progress: parseProgress(kind, resource),
    health: parseHealth(kind, resource),
    reportsDeadline: reportsDeadline(resource),
  };
}

/** The Deployment as its driver runs it. With no driver, the workload is returned as it is. */
export function drivenBy(workload: Workload, driver: Driver | undefined): Workload {
  if (!driver) return workload;
  const { kind, name, progress, health } = driver;
  // A higher generation is no better than a lower one: it may be that of a deleted Deployment with the same name.
  const seen = driver.seenGeneration === workload.generation;
  const { hasProbe } = workload.health;
  return {
    ...workload,
    driver: { kind, name },
    strategy: driver.strategy,
    reportsDeadline: driver.reportsDeadline,
    progress: { ...progress, observed: seen && progress.observed, deadlineExceeded: seen && progress.deadlineExceeded },
    health: {
      sound: health.sound,
      atPause: seen && health.atPause,
      aborted: seen && health.aborted,
      hasSignal: hasProbe || health.hasSignal,
      hasProbe,
    },
  };
}
