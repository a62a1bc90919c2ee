import { at, isObject, list, object, text, type Json } from '../../json.ts';
import { count, generationAt, isObserved, type Adapter, type Status } from './adapter.ts';
import { other } from './other.ts';

/** Argo clears a pause and an abort in the same write of the status in which it takes up a new template. */
export const argoRollout: Adapter = {
  strategyField: 'strategy',
  status(resource) {
    const status = object(resource.status);
    const counts = other.status(resource);
    // A blue/green Rollout counts as available only the pods behind its active Service.
    const counted = isBlueGreen(resource) ? 0 : count(resource, 'replicas');
    const allAvailable = counts.available >= Math.max(counts.desired, counted);
    const aborted = status.abort === true;
    return {
      ...counts,
      ...(keepsStandby(resource) && withoutStandby(resource, counts)),
      // Argo leaves out `replicas` when there are no pods, so only a Rollout that it has never seen is silent.
      silent: counts.silent === true && isObserved(resource) === undefined,
      pause: !aborted && list(status.pauseConditions).length > 0 ? { allAvailable } : undefined,
      aborted,
    };
  },
  templateRef(resource) {
    const { apiVersion, kind, name } = object(at(resource, 'spec', 'workloadRef'));
    // Argo runs nothing for a Rollout that has both a reference and a template.
    const hasTemplate = list(at(resource, 'spec', 'template', 'spec', 'containers')).length > 0;
    if (apiVersion !== 'apps/v1' || kind !== 'Deployment' || text(name) === '' || hasTemplate) return undefined;
    return { deployment: text(name), seenGeneration: generationAt(resource, 'workloadObservedGeneration') };
  },
};

function isBlueGreen(resource: Json): boolean {
  return isObject(at(resource, 'spec', 'strategy', 'blueGreen'));
}

/** A Rollout that switches traffic keeps its old pods after promotion, for `scaleDownDelaySeconds`. They serve nothing. */
function keepsStandby(resource: Json): boolean {
  const { stableRS, currentPodHash } = object(resource.status);
  const routed = isObject(at(resource, 'spec', 'strategy', 'canary', 'trafficRouting'));
  return (routed || isBlueGreen(resource)) && text(stableRS) !== '' && stableRS === currentPodHash;
}

function withoutStandby(resource: Json, { available, outdated }: Status): Pick<Status, 'available' | 'outdated'> {
  return { available: isBlueGreen(resource) ? available : Math.max(0, available - outdated), outdated: 0 };
}
