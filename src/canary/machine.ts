import { changedKeys } from '../core/json.ts';
import { shortHash } from '../core/stamp/stamp.ts';
import { analysisFault, hasPassed, withMeasurement } from './analysis.ts';
import { abort, close, startClosing } from './closing.ts';
import { onlyCanaryWorks, replicasKept } from './return.ts';
import { fullSizeOf, loadFor, replicasFor, weightReached } from './sizing.ts';
import { isClosing, timestamp, type Move, type Reason, type Release, type Status } from './status.ts';
import { abortNowOf, promotionOf, type Canary, type World } from './world.ts';

/** How long a gateway that names no generation gets to refuse a weight, before the step can end. */
const REFUSAL_MS = 5000;

/** What the cluster is to look like. It follows from the stored status, so a crash between the two loses nothing. */
export interface Orders {
  readonly weight: number;
  /** Undefined for no canary Deployment. */
  readonly replicas: number | undefined;
  readonly promote: boolean;
  readonly reject: boolean;
}

/** The whole state machine: one move, from what is stored and what is seen. */
export function advance(canary: Canary, world: World): Status {
  const { status } = canary;
  if (!status.release) return clearAway(canary, world) ?? rest(canary, world);
  const release = noting(withMeasurement(status.release, world.measurement, world.now), world);
  const move = isClosing(release)
    ? close(canary, world, { ...release, rejects: (release.rejects && !world.stable.rejected) || undefined })
    : proceed(canary, world, release);
  const released = !move.release && release.subject === 'spec';
  return {
    ...move,
    step: (move.release ?? release).step,
    weight: weightReached(world),
    releasedGeneration: released ? release.generation : status.releasedGeneration,
    abortedSubject: !move.release && release.aborted ? release.subject : undefined,
  };
}

export function ordersFor({ spec }: Canary, { release }: Status, world: World): Orders {
  const none = { weight: 0, replicas: undefined, promote: false, reject: release?.rejects === true };
  if (!release || release.stage === 'removing') return none;
  if (isClosing(release)) return { ...none, weight: release.weight, replicas: replicasKept(release, world) };
  // A canary made after promotion would run whatever has changed since.
  if (release.stage === 'rolling' && !world.copy) return none;
  const promote = release.stage === 'promoting' && !waitsForGit(spec, release);
  return { ...none, ...loadFor(spec, release, world), promote };
}

/** Notes what the end of the release needs, and the cluster may no longer show by then. */
function noting(release: Release, world: World): Release {
  return { ...release, fullSize: fullSizeOf(release, world), backends: world.route?.backends ?? release.backends };
}

/** A canary or a weight with no release, as after a restore that lost the status, ends as an abort does. */
function clearAway(canary: Canary, world: World): Status | undefined {
  const { status, spec, generation } = canary;
  const { leftover, route } = world;
  if (leftover === undefined && !route?.weight) return undefined;
  const aborted = { reason: 'RecordLost', message: 'the status had no record of a release that was under way' };
  // As one of config, it leaves the spec still to release.
  const lost = { id: leftover ?? 'lost', subject: 'config', generation, route: spec.route, template: '' } as const;
  const release = noting({ ...lost, config: {}, stage: 'returning', step: 0, weight: route?.weight ?? 0 }, world);
  // Nothing says what the canary runs, so the stable Deployment cannot be said to have it.
  const unpromoted = { ...world, stable: { ...world.stable, promoted: false } };
  return { ...status, ...startClosing(canary, unpromoted, { ...release, aborted }) };
}

function rest(canary: Canary, world: World): Status {
  const { status, spec, generation } = canary;
  const { change, problem, now } = world;
  const idle = status.phase === 'Idle' && {
    reason: 'NothingToRelease',
    message: spec.onConfigChange ? 'waiting for a config change' : 'the Deployment has all that the resource names',
    ...(problem && { reason: 'Blocked', message: problem.message }),
  };
  // Noted even while blocked, or the spec's version would be released over the user's next one.
  const resting = { ...status, ...idle, problem, ...(world.stable.promoted && { releasedGeneration: generation }) };
  if (problem || canary.deleting) return resting;
  if (change.type === 'undecided') return { ...resting, ...(idle && { reason: 'Waiting', message: change.why }) };
  if (change.type === 'none') return { ...resting, releasedGeneration: generation };
  const { subject, config } = change;
  const id = shortHash(`${canary.uid} ${now}`, 8);
  const start = { id, subject, generation, route: spec.route, template: world.stable.template, config };
  return {
    phase: 'Progressing',
    reason: 'Started',
    message: `releasing ${subject === 'config' ? 'a config change' : (spec.canary ?? 'a new envFrom')}`,
    step: 1,
    weight: 0,
    releasedGeneration: subject === 'config' ? generation : status.releasedGeneration,
    release: { ...start, stage: 'stepping', step: 1, weight: 0 },
  };
}

function proceed(canary: Canary, world: World, release: Release): Move {
  const failure = failureOf(canary, world, release);
  if (failure) return abort(canary, world, { ...release, rejects: release.subject === 'config' || undefined }, failure);
  if (canary.generation !== release.generation)
    return abort(canary, world, release, { reason: 'SpecChanged', message: 'the resource was changed' });
  const { promoted, rollout } = world.stable;
  if (promoted && rollout === 'complete' && release.stage === 'rolling') return startClosing(canary, world, release);
  if (promoted) return roll(world, release);
  const obsolete = whyObsolete(world, release);
  if (obsolete) return abort(canary, world, release, obsolete);
  return release.stage === 'promoting' ? promote(canary, world, release) : step(canary, world, release);
}

/** Ends that count against the content, so that an edited source is then held back. */
function failureOf(canary: Canary, world: World, release: Release): Reason | undefined {
  const { spec } = canary;
  const { restarts = 0, crash = 'a canary container exited' } = world.copy ?? {};
  if (canary.deleting) return { reason: 'Deleted', message: 'the resource was deleted' };
  if (canary.abort === release.id || canary.abort === abortNowOf(release))
    return { reason: 'AbortRequested', message: 'a user aborted it' };
  if (restarts > spec.maxRestarts) {
    const message = `${crash} and restarted ${restarts === 1 ? 'once' : `${restarts} times`}`;
    return { reason: 'CanaryRestarted', message };
  }
  if (release.stage === 'rolling' && missedDeadline(world, release)) {
    return { reason: 'PromotionFailed', message: 'the stable Deployment missed its own deadline' };
  }
  return analysisFault(spec, release, world.now);
}

function missedDeadline({ stable, now }: World, { stuckSince = now }: Release): boolean {
  return stable.rollout === 'failed' || now - stuckSince >= (stable.unenforcedDeadlineMs ?? Infinity);
}

/** Ends that say nothing about the content. */
function whyObsolete({ stable, change, problem }: World, release: Release): Reason | undefined {
  if (release.stage === 'rolling') return { reason: 'PromotionUndone', message: 'the stable template changed again' };
  if (stable.template !== '' && stable.template !== release.template) {
    return { reason: 'TemplateChanged', message: "the Deployment's template was changed" };
  }
  if (problem) return problem;
  const moved =
    change.type === 'none' || (change.type === 'due' && changedKeys(change.config, release.config).length > 0);
  return moved ? { reason: 'ConfigChanged', message: 'the config was changed again' } : undefined;
}

function step(canary: Canary, world: World, release: Release): Move {
  const { spec } = canary;
  const { now, route, copy } = world;
  const { weight, pauseMs } = spec.steps[release.step - 1] ?? { weight: release.weight, pauseMs: 0 };
  const needed = replicasFor(spec, release, world);
  if (!copy || copy.available < needed) {
    const message = `${copy?.available ?? 0} of ${needed} canary pods are ready`;
    return wait(canary, world, release, { reason: 'WaitingForPods', message });
  }
  if (route && (route.weight !== weight || !route.accepted)) {
    const message = `the route has yet to ${route.weight === weight ? 'be accepted with' : 'take'} weight ${weight}`;
    return wait(canary, world, { ...release, weight }, { reason: 'WaitingForRoute', message });
  }

  return stayOnStep(canary, world, { ...release, weight, since: release.since ?? now, stuckSince: undefined }, pauseMs);
}

/** The step has its pods and its weight, and ends once nothing speaks against that. */
function stayOnStep(
  canary: Canary,
  world: World,
  reached: Release & { readonly since: number },
  pauseMs: number,
): Move {
  const { spec } = canary;
  const { now, route } = world;
  const endsAt = reached.since + pauseMs;
  if (now < endsAt && canary.promote !== promotionOf(reached)) return paused(canary, reached, endsAt);
  if (route?.undated && now < reached.since + REFUSAL_MS) {
    const message = `waiting in case the route is refused with weight ${reached.weight}`;
    return { phase: 'Progressing', reason: 'WaitingForRoute', message, release: reached };
  }
  if (!hasPassed(spec, reached)) {
    const message = `waiting for the analysis to pass${reached.measurement ? `; ${reached.measurement}` : ''}`;
    return { phase: 'Progressing', reason: 'WaitingForAnalysis', message, release: reached };
  }
  if (reached.step >= spec.steps.length) return promote(canary, world, { ...reached, stage: 'promoting' });
  const next = { ...reached, step: reached.step + 1, since: undefined };
  return { phase: 'Progressing', reason: 'NextStep', message: `step ${reached.step} passed`, release: next };
}

function paused({ namespace, name }: Canary, release: Release, endsAt: number): Move {
  if (Number.isFinite(endsAt))
    return { phase: 'Paused', reason: 'Pause', message: `paused until ${timestamp(endsAt)}`, release };
  const message = `paused until you run: restamp promote ${name} -n ${namespace}`;
  return { phase: 'Paused', reason: 'WaitingForPromote', message, release };
}

function wait(canary: Canary, world: World, release: Release, reason: Reason): Move {
  const { stuckSince = world.now } = release;
  if (world.now - stuckSince < canary.spec.deadlineMs) {
    return { phase: 'Progressing', ...reason, release: { ...release, stuckSince } };
  }
  // Even where the route is to blame: config that is not held back would start the same release again, for ever.
  const rejects = release.subject === 'config' || undefined;
  const obstacle = reason.reason === 'WaitingForPods' && world.copy?.obstacle;
  const message = `at the deadline, ${reason.message}${obstacle ? `, as ${obstacle}` : ''}`;
  return abort(canary, world, { ...release, rejects }, { reason: 'DeadlineExceeded', message });
}

function promote({ spec }: Canary, { change }: World, release: Release): Move {
  const promoting = { phase: 'Promoting', release } as const;
  if (waitsForGit(spec, release)) {
    const message = `every step passed; give ${spec.appName} the canary's ${spec.envFrom ? 'image and envFrom' : 'image'} in Git`;
    return { ...promoting, reason: 'WaitingForGit', message };
  }
  if (change.type === 'undecided') return { ...promoting, reason: 'Waiting', message: change.why };
  return { ...promoting, reason: 'Promoting', message: 'every step passed' };
}

/** The canary now runs what the stable Deployment is to run, so it takes all traffic if that has no pod left. */
function roll(world: World, release: Release): Move {
  const alone = onlyCanaryWorks(world);
  const earlier = release.stage === 'rolling' ? release.stuckSince : undefined;
  const stuckSince = world.stable.unenforcedDeadlineMs === undefined ? undefined : (earlier ?? world.now);
  return {
    phase: 'Promoting',
    reason: 'StableRolling',
    message: `the stable Deployment is rolling${alone ? ' and has no ready pod, so the canary takes all traffic' : ''}`,
    release: { ...release, stage: 'rolling', weight: alone ? 100 : release.weight, stuckSince },
  };
}

/** Stamps are Restamp's own, so a config release has nothing for Git to catch up with. */
function waitsForGit({ waitForGit }: Canary['spec'], { subject }: Release): boolean {
  return waitForGit && subject === 'spec';
}
