import { changedKeys } from '../core/json.ts';
import { shortHash } from '../core/stamp/stamp.ts';
import { analysisFault, hasPassed, withMeasurement } from './analysis.ts';
import { loadFor, replicasFor, weightReached } from './sizing.ts';
import { isClosing, timestamp, type Phase, type Reason, type Release, type Status } from './status.ts';
import { promotionOf, type Canary, type World } from './world.ts';

/** Where a release stands after one move. */
interface Move extends Reason {
  readonly phase: Phase;
  readonly release: Release | undefined;
}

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
  const release = withMeasurement(status.release, world.measurement, world.now);
  const move = isClosing(release)
    ? close(canary, world, { ...release, rejects: (release.rejects && !world.stable.rejected) || undefined })
    : proceed(canary, world, release);
  const released = !move.release && release.subject === 'spec';
  return {
    ...move,
    step: (move.release ?? release).step,
    weight: weightReached(world),
    releasedGeneration: released ? release.generation : status.releasedGeneration,
  };
}

export function ordersFor({ spec }: Canary, { release }: Status, world: World): Orders {
  const none = { weight: 0, replicas: undefined, promote: false, reject: release?.rejects === true };
  if (!release || release.stage === 'removing') return none;
  if (isClosing(release)) return { ...none, replicas: release.route ? world.copy?.replicas : 0 };
  // A canary made after promotion would run whatever has changed since.
  if (release.stage === 'rolling' && !world.copy) return none;
  const promote = release.stage === 'promoting' && !waitsForGit(spec, release);
  return { ...none, ...loadFor(spec, release, world), promote };
}

/** A canary or a weight with no release, as after a restore that lost the status, ends as an abort does. */
function clearAway({ status, spec, generation }: Canary, { leftover, route, now }: World): Status | undefined {
  if (leftover === undefined && !route?.weight) return undefined;
  const aborted = { reason: 'RecordLost', message: 'the status had no record of a release that was under way' };
  // As one of config, it leaves the spec still to release.
  const lost = { id: leftover ?? 'lost', subject: 'config', generation, route: spec.route, template: '' } as const;
  return {
    ...status,
    ...closing({ ...lost, config: {}, stage: 'returning', step: 0, weight: 0, since: now, aborted }),
  };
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
  if (failure) return abort({ ...release, rejects: release.subject === 'config' || undefined }, failure, world);
  if (canary.generation !== release.generation)
    return abort(release, { reason: 'SpecChanged', message: 'the resource was changed' }, world);
  const { promoted, rollout } = world.stable;
  if (promoted && rollout === 'complete' && release.stage === 'rolling') {
    return closing({ ...release, stage: 'returning', weight: 0, since: world.now });
  }
  if (promoted) {
    const message = 'the stable Deployment is rolling';
    return { phase: 'Promoting', reason: 'StableRolling', message, release: { ...release, stage: 'rolling' } };
  }
  const obsolete = whyObsolete(world, release);
  if (obsolete) return abort(release, obsolete, world);
  return release.stage === 'promoting' ? promote(canary, world, release) : step(canary, world, release);
}

/** Ends that count against the content, so that an edited source is then held back. */
function failureOf(canary: Canary, world: World, release: Release): Reason | undefined {
  const { spec } = canary;
  const { restarts = 0 } = world.copy ?? {};
  if (canary.deleting) return { reason: 'Deleted', message: 'the resource was deleted' };
  if (canary.abort === release.id) return { reason: 'AbortRequested', message: 'a user aborted it' };
  if (restarts > spec.maxRestarts) {
    const message = `a canary container restarted ${restarts === 1 ? 'once' : `${restarts} times`}`;
    return { reason: 'CanaryRestarted', message };
  }
  if (release.stage === 'rolling' && world.stable.rollout === 'failed') {
    return { reason: 'PromotionFailed', message: 'the stable Deployment missed its own deadline' };
  }
  return analysisFault(spec, release, world.now);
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
  const needed = replicasFor(spec, release, world.stable.replicas);
  if (!copy || copy.available < needed) {
    const message = `${copy?.available ?? 0} of ${needed} canary pods are ready`;
    return wait(canary, world, release, { reason: 'WaitingForPods', message });
  }
  if (route && (route.weight !== weight || !route.accepted)) {
    const message = `the route has yet to ${route.weight === weight ? 'be accepted with' : 'take'} weight ${weight}`;
    return wait(canary, world, { ...release, weight }, { reason: 'WaitingForRoute', message });
  }

  const reached = { ...release, weight, since: release.since ?? now, stuckSince: undefined };
  const endsAt = reached.since + pauseMs;
  if (now < endsAt && canary.promote !== promotionOf(release)) return paused(canary, reached, endsAt);
  if (!hasPassed(spec, reached)) {
    const message = `waiting for the analysis to pass${reached.measurement ? `; ${reached.measurement}` : ''}`;
    return { phase: 'Progressing', reason: 'WaitingForAnalysis', message, release: reached };
  }
  if (release.step >= spec.steps.length) return promote(canary, world, { ...reached, stage: 'promoting' });
  const next = { ...reached, step: release.step + 1, since: undefined };
  return { phase: 'Progressing', reason: 'NextStep', message: `step ${release.step} passed`, release: next };
}

function paused({ namespace, name }: Canary, release: Release, endsAt: number): Move {
  if (Number.isFinite(endsAt))
    return { phase: 'Paused', reason: 'Pause', message: `paused until ${timestamp(endsAt)}`, release };
  const message = `paused until you run: restamp promote ${name} -n ${namespace}`;
  return { phase: 'Paused', reason: 'WaitingForPromote', message, release };
}

function wait({ spec }: Canary, world: World, release: Release, reason: Reason): Move {
  const { stuckSince = world.now } = release;
  if (world.now - stuckSince < spec.deadlineMs) {
    return { phase: 'Progressing', ...reason, release: { ...release, stuckSince } };
  }
  // Even where the route is to blame: config that is not held back would start the same release again, for ever.
  const rejects = release.subject === 'config' || undefined;
  return abort(
    { ...release, rejects },
    { reason: 'DeadlineExceeded', message: `at the deadline, ${reason.message}` },
    world,
  );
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

/** Stamps are Restamp's own, so a config release has nothing for Git to catch up with. */
function waitsForGit({ waitForGit }: Canary['spec'], { subject }: Release): boolean {
  return waitForGit && subject === 'spec';
}

function abort(release: Release, { reason, message }: Reason, { now, stable }: World): Move {
  const after = stable.promoted
    ? '; the stable Deployment already has the new template, so undo it if need be'
    : release.rejects
      ? '; this config is held back until it changes again'
      : '';
  const aborted = { reason, message: message + after };
  return closing({ ...release, stage: 'returning', weight: 0, since: now, aborted });
}

function close({ spec }: Canary, world: World, release: Release): Move {
  const { now, route, copy } = world;
  const elapsed = now - (release.since ?? 0);
  const enter = (stage: Release['stage']): Move => closing({ ...release, stage, since: now });
  if (release.stage === 'returning') {
    // A gateway that says nothing must not keep the canary for ever.
    const returned = route ? route.weight === 0 && (route.accepted || elapsed >= spec.deadlineMs) : !copy?.available;
    return returned ? enter(route && copy ? 'draining' : 'removing') : closing(release);
  }
  if (route && route.weight !== 0) return enter('returning');
  if (release.stage === 'draining') return elapsed >= spec.drainMs ? enter('removing') : closing(release);
  return copy || release.rejects ? closing(release) : finished(release);
}

function finished({ aborted }: Release): Move {
  if (aborted) return { phase: 'Aborted', ...aborted, release: undefined };
  return {
    phase: 'Succeeded',
    reason: 'Promoted',
    message: 'the stable Deployment runs the new version',
    release: undefined,
  };
}

function closing(release: Release): Move {
  const { aborted, stage } = release;
  const doing =
    stage === 'returning' ? 'returning traffic' : stage === 'draining' ? 'draining the canary' : 'removing the canary';
  if (!aborted) return { phase: 'Promoting', reason: 'Finishing', message: doing, release };
  return { phase: 'Aborted', reason: aborted.reason, message: `${aborted.message} (${doing})`, release };
}
