import { at, isObject, number, objects, type Json } from '../json.ts';
import { adapterFor } from './adapters/index.ts';
import type { WorkloadKind } from './kinds.ts';
import { isHealthy, reportsDeadline } from './progress.ts';

/** What a workload's spec and status say of its health, beyond the counts in `Progress`. */
export interface Health {
  /**
   * Whether nothing seems wrong: the workload is healthy, may be only scaling up, or waits at a pause with all pods
   * available. Like `Progress.healthy`, this speaks of an earlier spec until the status is observed.
   */
  readonly sound: boolean;
  /** Whether the rollout of the current template waits at a pause of its own. False until the status is observed. */
  readonly atPause: boolean;
  /** Whether the rollout of the current template was aborted. False until the status is observed. */
  readonly aborted: boolean;
  /** Whether a pod has to do more than start in order to count as available. */
  readonly hasSignal: boolean;
  /** Whether some container has a readiness probe. */
  readonly hasProbe: boolean;
}

export function parseHealth(kind: WorkloadKind, resource: Json): Health {
  const status = adapterFor(kind).status(resource);
  const { observed, outdated, available, updated, pause } = status;
  const mayBeScaling = outdated === 0 && available > 0 && available <= updated && !reportsDeadline(resource);
  const podSpec = at(resource, ...kind.templatePath, 'spec');
  // Of init containers, only a sidecar may have a probe, and it counts towards the pod's readiness.
  const containers = [...objects(at(podSpec, 'containers')), ...objects(at(podSpec, 'initContainers'))];
  const hasProbe = containers.some(({ readinessProbe }) => isObject(readinessProbe));
  return {
    sound: isHealthy(status) || mayBeScaling || pause?.allAvailable === true,
    atPause: observed && pause !== undefined,
    aborted: observed && status.aborted === true,
    hasSignal: hasProbe || (number(at(resource, 'spec', 'minReadySeconds')) ?? 0) > 0,
    hasProbe,
  };
}
