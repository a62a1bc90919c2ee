/**
 * How fast traffic returns to the stable Deployment. Its pods may have failed, or an autoscaler may have shrunk it while
 * the canary had its traffic. Restamp never scales it, so the canary keeps what the stable pods cannot take yet.
 */
import { fullSizeOf } from './sizing.ts';
import { timestamp, type Release } from './status.ts';
import { abortNowOf, type Canary, type World } from './world.ts';

/**
 * The part of its pods with which a Deployment takes all its traffic, as in a default rolling update. The extra third
 * on each pod is also what makes an autoscaler add more.
 */
const ENOUGH = 0.75;
/** The time that an autoscaler gets to measure and answer more traffic. If it adds no pod, the stable share grows by half. */
const STEP_MS = 120_000;
const STEP_GROWTH = 1.5;

/** Whether the stable Deployment wants pods and has none that is ready, while the canary has some. */
export function onlyCanaryWorks({ stable, copy }: World): boolean {
  return stable.replicas > 0 && stable.available === 0 && Boolean(copy?.available);
}

/** The percent of the app's load that stays with the canary of a release that is ending. */
export function weightKept(canary: Canary, release: Release, world: World): number {
  const { stable, copy } = world;
  if (!copy?.available || stable.template === '' || canary.abort === abortNowOf(release)) return 0;
  if (world.now >= deletionEndsAt(canary)) return 0;
  if (onlyCanaryWorks(world)) return Math.max(release.weight, release.fallback ?? 0);
  const pods = servingPods(world);
  const beyondStable = Math.max(100 - Math.floor((100 * pods) / (ENOUGH * fullSizeOf(release, world))), 0);
  // A Service's selector switches all traffic or none.
  if (release.route?.kind === 'Service') return beyondStable > 0 && copy.available > pods ? release.weight : 0;
  const withinCanary = Math.round((100 * copy.available) / (copy.available + pods));
  const standing = isStepDue(canary, release, world) ? afterStep(release.weight) : release.weight;
  return Math.min(standing, beyondStable, withinCanary);
}

/** The canary's pods meanwhile. By replica ratio they are the weight, so they go as it falls. */
export function replicasKept(release: Release, world: World): number | undefined {
  const { copy } = world;
  const needed = Math.ceil((fullSizeOf(release, world) * release.weight) / 100);
  if (copy && onlyCanaryWorks(world)) return Math.max(needed, copy.replicas);
  return release.route ? copy?.replicas : Math.min(needed, copy?.replicas ?? 0);
}

/** Says why the canary still has traffic, and how to end that. */
export function whyKept(canary: Canary, release: Release, world: World): string {
  const { namespace, name, spec } = canary;
  const pods = `${spec.appName} has ${servingPods(world)} of ${fullSizeOf(release, world)} pods ready`;
  const endsAt = deletionEndsAt(canary);
  const end = Number.isFinite(endsAt)
    ? `all traffic returns at ${timestamp(endsAt)}, as the resource is deleted; to return it now`
    : 'to return all traffic regardless';
  return `the canary keeps traffic, as ${pods}; ${remedy(canary, release, world)}; ${end}, run: restamp abort ${name} --now -n ${namespace}`;
}

function remedy({ namespace, spec }: Canary, { aborted, route }: Release, { stable }: World): string {
  const undo =
    aborted && stable.promoted ? `, or run: kubectl rollout undo deployment/${spec.appName} -n ${namespace}` : '';
  if (stable.available < stable.replicas) return `get its pods ready${undo}`;
  const getsNoLoad = stable.replicas === 0 || route?.kind === 'Service';
  return getsNoLoad ? "scale it up, or raise its autoscaler's minimum" : 'scale it up, unless an autoscaler will';
}

/** A deletion waits for the stable pods only so long, since whoever deleted the resource waits for its finalizer. */
function deletionEndsAt({ deletedAt = Infinity, spec }: Canary): number {
  return deletedAt + spec.deadlineMs;
}

/** The status of a Deployment that has just been scaled down still counts the pods that are about to go. */
function servingPods({ stable }: World): number {
  return Math.min(stable.available, stable.replicas);
}

function isStepDue(canary: Canary, release: Release, world: World): boolean {
  const { route, now } = world;
  const routeFollows = !route || (route.weight ?? Infinity) <= release.weight;
  return routeFollows && now - (release.since ?? 0) >= stepDelay(canary, world);
}

/**
 * How long a weight stands before more traffic returns to the same pods, since the load may have fallen for good. A
 * failed version must not stay in service. A promoted canary runs nothing worse than the stable pods, so it can wait.
 */
function stepDelay({ spec }: Canary, world: World): number {
  const { available, replicas, promoted } = world.stable;
  if (servingPods(world) === 0) return Infinity;
  if (available >= replicas) return promoted ? spec.deadlineMs : STEP_MS;
  return promoted ? Infinity : spec.deadlineMs;
}

function afterStep(weight: number): number {
  return Math.max(100 - Math.max(Math.ceil((100 - weight) * STEP_GROWTH), 1), 0);
}
