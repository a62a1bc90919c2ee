/**
 * How fast traffic returns to the stable Deployment. Its pods may have failed, or an autoscaler may have shrunk it while
 * the canary had its traffic. Restamp never scales it, so the canary keeps what the stable pods cannot take yet.
 */
import { fullSizeOf } from './sizing.ts';
import type { Release } from './status.ts';
import { abortNowOf, type Canary, type World } from './world.ts';

/**
 * The part of its pods with which a Deployment takes all its traffic, as in a default rolling update. The extra third
 * on each pod is also what makes an autoscaler add more.
 */
const ENOUGH = 0.75;
/** The time that an autoscaler gets to answer more traffic. If it adds no pod, the stable share grows by half. */
const STEP_MS = 60_000;
const STEP_GROWTH = 1.5;

/** Whether the stable Deployment wants pods and has none that is ready, while the canary has some. */
export function onlyCanaryWorks({ stable, copy }: World): boolean {
  return stable.replicas > 0 && stable.available === 0 && Boolean(copy?.available);
}

/** The percent of the app's load that stays with the canary of a release that is ending. */
export function weightKept(canary: Canary, release: Release, world: World): number {
  const { stable, copy } = world;
  if (!copy?.available || stable.template === '' || canary.abort === abortNowOf(release)) return 0;
  if (onlyCanaryWorks(world)) return Math.max(release.weight, release.fallback ?? 0);
  const pods = servingPods(world);
  const beyondStable = Math.max(100 - Math.floor((100 * pods) / (ENOUGH * fullSizeOf(release, world))), 0);
  const stepDue = isStepDue(canary, release, world);
  // A Service's selector switches all traffic or none.
  if (release.route?.kind === 'Service')
    return beyondStable > 0 && copy.available > pods && !stepDue ? release.weight : 0;
  const withinCanary = Math.round((100 * copy.available) / (copy.available + pods));
  return Math.min(stepDue ? afterStep(release.weight) : release.weight, beyondStable, withinCanary);
}

/** The canary's pods meanwhile. By replica ratio they are the weight, so they go as it falls. */
export function replicasKept(release: Release, world: World): number | undefined {
  const { copy } = world;
  const needed = Math.ceil((fullSizeOf(release, world) * release.weight) / 100);
  if (copy && onlyCanaryWorks(world)) return Math.max(needed, copy.replicas);
  return release.route ? copy?.replicas : Math.min(needed, copy?.replicas ?? 0);
}

/** Says why the canary still has traffic, and how to end that. */
export function whyKept({ namespace, name, spec }: Canary, release: Release, world: World): string {
  const { stable } = world;
  const pods = `${spec.appName} has ${servingPods(world)} of ${fullSizeOf(release, world)} pods ready`;
  const undo = stable.promoted ? `, or run: kubectl rollout undo deployment/${spec.appName} -n ${namespace}` : '';
  const fix =
    stable.available < stable.replicas ? `get its pods ready${undo}` : 'scale it up, unless an autoscaler will';
  return `the canary keeps traffic, as ${pods}; ${fix}; to return all traffic regardless, run: restamp abort ${name} --now -n ${namespace}`;
}

/** The status of a Deployment that has just been scaled down still counts the pods that are about to go. */
function servingPods({ stable }: World): number {
  return Math.min(stable.available, stable.replicas);
}

function isStepDue(canary: Canary, release: Release, world: World): boolean {
  const { route, now } = world;
  const routeFollows = !route || (route.weight ?? Infinity) <= release.weight;
  return routeFollows && now - (release.since ?? 0) >= stepDelay(canary, release, world);
}

/** How long a weight stands before more traffic returns to the same pods. The load may have fallen since the start. */
function stepDelay({ spec }: Canary, { route, weight }: Release, { stable }: World): number {
  const switches = route?.kind === 'Service';
  // An autoscaler that has gone to zero adds a pod only for traffic, so it gets one percent and no more.
  if (stable.replicas === 0) return route && !switches && weight === 100 ? STEP_MS : Infinity;
  if (stable.available >= stable.replicas) return switches ? spec.deadlineMs : STEP_MS;
  // Pods that stay unready must not keep a failed version in service. A promoted canary runs nothing worse than they do.
  return stable.promoted || stable.available === 0 ? Infinity : spec.deadlineMs;
}

function afterStep(weight: number): number {
  return Math.max(100 - Math.max(Math.ceil((100 - weight) * STEP_GROWTH), 1), 0);
}
