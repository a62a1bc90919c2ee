import type { Spec } from './spec.ts';
import type { Release } from './status.ts';
import type { World } from './world.ts';

/**
 * The pods that all of the app's traffic needs. Once the canary has traffic, an autoscaler shrinks the stable Deployment
 * for that reason alone, so from then on this only grows. Without a record, the canary's own size is the best guide.
 */
export function fullSizeOf({ stage, weight, route, fullSize }: Release, { stable, copy }: World): number {
  const earlier = stage === 'stepping' && weight === 0 ? 0 : (fullSize ?? (route && copy?.replicas) ?? 0);
  return Math.max(earlier, stable.replicas, 1);
}

/** The canary pods that a release's step needs. The stable Deployment is its owner's, and is never scaled. */
export function replicasFor(spec: Spec, release: Release, world: World): number {
  const step = release.stage === 'rolling' ? undefined : spec.steps[release.step - 1];
  const { weight } = step ?? release;
  const full = fullSizeOf(release, world);
  if (spec.blueGreen) return full;
  if (release.route) return Math.max(Math.ceil((full * weight) / 100), 1);
  // By replica ratio every pod takes traffic. At most doubling the pods caps the share at half.
  if (weight === 0) return 0;
  const stable = world.stable.replicas;
  return Math.max(Math.min(Math.round((stable * weight) / Math.max(100 - weight, 1)), stable), 1);
}

/** The pods and the weight to give the canary now. */
export function loadFor(spec: Spec, release: Release, world: World): { replicas: number; weight: number } {
  const { stable, copy, route } = world;
  const needed = replicasFor(spec, release, world);
  const { replicas = 0, available = 0 } = copy ?? {};
  return {
    replicas: release.route ? Math.max(needed, replicas) : needed,
    // Better the stable version than no answer. A canary that lost its traffic gets it back with all its pods, or
    // with more than the stable Deployment has.
    weight: available >= (route?.weight === 0 ? Math.min(needed, stable.available + 1) : 1) ? release.weight : 0,
  };
}

/** The share of traffic that the canary really has. */
export function weightReached({ route, copy, stable }: World): number {
  if (route) return route.weight ?? 0;
  return copy?.available ? Math.round((100 * copy.available) / (copy.available + stable.available)) : 0;
}
