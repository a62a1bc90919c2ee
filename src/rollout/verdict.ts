/** Says whether a rollout has passed, has failed or is inconclusive, from the clock and from its pods. */
import { isEmpty } from '../core/json.ts';
import type { PlanInput } from '../core/plan/plan.ts';
import { isReloading } from '../core/stamp/marks.ts';
import type { Failure, Rollout } from '../core/stamp/rollout.ts';
import { earliest } from '../core/time.ts';
import { isComplete } from '../core/workload/progress.ts';
import type { Workload } from '../core/workload/workload.ts';
import type { NewPods } from './observation.ts';
import type { ControllerObservation } from './policy.ts';
import { isUnderWay, progressOf, withProgress } from './progress.ts';
import type { RolloutProgress, RolloutRecord } from './record.ts';
import { isAbandoned, withReloadNews } from './reload.ts';
import { canShowPods, isRunning } from './staging/member.ts';

/** A rollout whose pods stopped moving within this share of the deadline has been stalled from its start. */
const EARLY_STALL = 0.1;
/** A container that gets ready between its crashes may never be seen to crash. */
export const REPEATED_RESTARTS = 3;

/** How soon the rollout's pods should be listed. A failed rollout needs no list until it looks healthy again. */
export function podsWanted(
  record: RolloutRecord,
  workload: Workload,
  now: number,
): 'now' | 'often' | 'seldom' | undefined {
  const progress = progressOf(record, workload);
  if (!progress || progress.outcome) return undefined;
  // Replacing its pods ends a failed reload. Until a reload has ended, `src/reload` looks at the pods.
  if (progress.rollout.failure === 'reload' && isReloading(progress.rollout)) return 'seldom';
  if (workload.strategy.manual || (progress.rollout.trigger === 'reload' && !progress.completed)) return undefined;
  const { failure, bake, inconclusive } = progress.rollout;
  const { bakeEndsAt = Infinity, pods } = progress;
  if (bake) return now >= bakeEndsAt && (pods.listedAt ?? 0) < bakeEndsAt ? 'now' : 'often';
  if (failure) return undefined;
  return inconclusive || workload.health.atPause ? 'seldom' : 'often';
}

export function judgeRollout(seen: ControllerObservation, record: RolloutRecord): RolloutRecord {
  const progress = progressOf(record, seen.input.workload);
  if (!progress || progress.outcome) return record;
  const known = withReloadNews(seen, progress);
  return withProgress(record, isReloading(known.rollout) ? judgeDuringReload(seen, known) : judge(seen, known));
}

/** When `judgeRollout` may next find something new, if no event comes first. */
export function nextJudgement(seen: ControllerObservation, record: RolloutRecord): number | undefined {
  const { input, controller, now } = seen;
  const progress = progressOf(record, input.workload);
  if (!progress || progress.outcome || input.workload.strategy.manual) return undefined;
  const times = [
    progress.bakeEndsAt,
    stallsAt(seen, progress),
    progress.pods.stuck ? progress.startedAt + input.settings.bakeMs : undefined,
    isUnderWay(progress) ? slotEndsAt(progress, controller.limits.rolloutDeadlineMs) : undefined,
  ];
  return earliest(...times.filter((time) => time !== undefined && time > now));
}

/** Only a rollout whose outcome can stop a staged change, or roll the workload back, is watched past its completion. */
function isBaked({ settings, workload }: PlanInput, { changes }: Rollout): boolean {
  return !isEmpty(changes) || (settings.rollsBack && workload.pin !== undefined);
}

/** Nothing passes before the reload is done. A restart that was unfinished when the reload began can still fail. */
function judgeDuringReload(seen: ControllerObservation, before: RolloutProgress): RolloutProgress {
  const { trigger, reload, failure } = before.rollout;
  const restart = { ...before, rollout: { ...before.rollout, failure: failure === 'reload' ? undefined : failure } };
  if (isAbandoned(seen)) {
    const rest = { ...restart, rollout: { ...restart.rollout, reload: undefined } };
    return trigger === 'reload' ? { ...concluded(before, 'finished'), endedAt: seen.now } : judge(seen, rest);
  }
  const { rollout, ...judged } = trigger === 'reload' ? restart : judge(seen, restart);
  const failed = reload?.end?.type === 'failed' ? 'reload' : undefined;
  return { ...judged, outcome: undefined, rollout: { ...rollout, failure: rollout.failure ?? failed } };
}

function judge(seen: ControllerObservation, before: RolloutProgress): RolloutProgress {
  const { input, controller, now } = seen;
  const { workload } = input;
  const baked = isBaked(input, before.rollout);
  // Scaling down or pausing is no recovery. The workload bakes again once it runs.
  const failure = baked ? before.rollout.failure : undefined;
  if (before.completed && (!baked || (!canBake(before.rollout, workload) && !failure)))
    return concluded(before, 'finished');
  if (workload.strategy.manual || (failure && !isRunning(workload))) {
    return { ...before, rollout: { ...before.rollout, failure, inconclusive: false, bake: undefined } };
  }

  const listed = controller.pods === 'unknown' ? undefined : controller.pods;
  const { restarted, crashes } = signsIn(listed, before);
  const progress = controller.pods ? withPods(before, listed, workload, now) : before;
  const rollout = { ...progress.rollout, ...troubleIn(seen, progress, { crashes, baked }) };
  const stopped =
    rollout.failure ?? (rollout.inconclusive || now >= slotEndsAt(progress, controller.limits.rolloutDeadlineMs));
  const judged = { ...progress, rollout, endedAt: progress.endedAt ?? (stopped ? now : undefined) };
  return baked ? withBake(seen, judged, { listed: listed !== undefined, restarted, crashes }) : judged;
}

/** A workload that replaces no pod by itself is no evidence, and its reload must not be watched for ever. */
function canBake({ trigger }: Rollout, workload: Workload): boolean {
  return trigger === 'reload' ? canShowPods(workload) : isRunning(workload);
}

function signsIn(listed: NewPods | undefined, before: RolloutProgress): { restarted: boolean; crashes: boolean } {
  if (!listed) return { restarted: false, crashes: false };
  const restarted = listed.restarts > before.pods.restarts;
  // Pods that reload are old, so how often they have restarted in all says nothing about the change.
  if (before.rollout.trigger === 'reload') return { restarted, crashes: listed.crashLooping };
  return { restarted, crashes: listed.crashLooping || (restarted && listed.mostRestarts >= REPEATED_RESTARTS) };
}

/** `listed` is undefined if the pods could not be listed. The workload's status must then do. */
function withPods(
  before: RolloutProgress,
  listed: NewPods | undefined,
  workload: Workload,
  now: number,
): RolloutProgress {
  const { progress, health } = workload;
  // With no new pod and no old one on its way out, something refuses the pods, such as a quota. It takes two such lists
  // to tell, since one may fall just before the first pod is created.
  const empty = listed?.count === 0 && !listed.terminating && progress.observed && progress.updated === 0;
  const refused = before.pods.empty || before.pods.stuck ? true : undefined;
  const stuck = !before.completed && !health.atPause && (empty ? refused : (listed?.cannotStart ?? false));
  return {
    ...before,
    pods: { restarts: listed?.restarts ?? before.pods.restarts, stuck, empty, listedAt: now },
    // The time that the pods could not start does not count against the config.
    ...(before.pods.stuck && !stuck && { progressedAt: now, inheritsOverdue: workload.reportsDeadline }),
  };
}

/** A crash loop stands until the rollout completes, and any failure of a baked rollout stands until it passes. */
function troubleIn(
  seen: ControllerObservation,
  progress: RolloutProgress,
  { crashes, baked }: { crashes: boolean; baked: boolean },
): Pick<Rollout, 'failure' | 'inconclusive'> {
  const { input, now } = seen;
  const { stuck } = progress.pods;
  const late = isLate(seen, progress);
  const earlier = progress.rollout.failure;
  // Storing a failure raises a Deployment's generation, so a status that lags behind does not withdraw one.
  const aborted = input.workload.health.aborted || (earlier === 'aborted' && !input.workload.progress.observed);
  const found: Failure | undefined = aborted ? 'aborted' : late && stuck === false ? 'deadline' : undefined;
  const failure = (baked || earlier === 'crash-loop' ? earlier : undefined) ?? (crashes ? 'crash-loop' : found);
  const waitedLong = progress.rollout.inconclusive || late || now >= progress.startedAt + input.settings.bakeMs;
  return { failure, inconclusive: !failure && stuck === true && waitedLong };
}

function isLate(seen: ControllerObservation, progress: RolloutProgress): boolean {
  const { workload } = seen.input;
  const { rollout, completed, inheritsOverdue } = progress;
  if (rollout.bake || workload.health.atPause || (completed && workload.progress.healthy)) return false;
  const overdue = workload.reportsDeadline && !inheritsOverdue && trustsStatus(workload, rollout);
  return overdue || seen.now >= stallsAt(seen, progress);
}

/** When the rollout is late by Restamp's own clock, unless its pods advance first. */
function stallsAt({ input: { workload }, controller }: ControllerObservation, progress: RolloutProgress): number {
  // A workload's own deadline is for its rollout, and not for pods that it loses later.
  const applies = !progress.completed && trustsStatus(workload, progress.rollout);
  const ownMs = applies ? workload.progress.unenforcedDeadlineMs : undefined;
  return progress.progressedAt + Math.min(controller.limits.rolloutDeadlineMs, ownMs ?? Infinity);
}

/** A status of an earlier spec cannot make a rollout late, but it keeps a late one so. */
function trustsStatus({ progress }: Workload, { failure }: Rollout): boolean {
  return progress.observed || failure === 'deadline';
}

/** The bake starts when all pods are healthy, and again after a restart. It ends with a last look at the pods. */
function withBake(
  { input: { workload, settings }, now }: ControllerObservation,
  progress: RolloutProgress,
  pods: { listed: boolean; restarted: boolean; crashes: boolean },
): RolloutProgress {
  const fresh = looksHealthy(workload) && !pods.crashes ? { since: now, restarts: progress.pods.restarts } : undefined;
  const broken = pods.restarted || pods.crashes || workload.health.aborted;
  const bake = broken ? fresh : (progress.rollout.bake ?? fresh);
  const bakeEndsAt = bake && bake.since + settings.bakeMs;
  const seenThrough = bakeEndsAt !== undefined && now >= bakeEndsAt && (pods.listed || settings.bakeMs === 0);
  if (seenThrough && (progress.completed || workload.health.atPause)) return concluded(progress, 'passed');
  return { ...progress, rollout: { ...progress.rollout, bake }, bakeEndsAt };
}

export function looksHealthy({ progress, health }: Workload): boolean {
  return !health.aborted && (isComplete(progress) || (health.atPause && health.sound && progress.updated > 0));
}

function concluded(progress: RolloutProgress, outcome: RolloutProgress['outcome']): RolloutProgress {
  const rollout = { ...progress.rollout, failure: undefined, inconclusive: false, bake: undefined };
  return { ...progress, rollout, outcome };
}

/**
 * A slot lasts for the deadline. A rollout that has been stalled from its start keeps it a moment longer, until it counts
 * as failed. Otherwise the next workload would take the slot, and the change, just before that change is halted.
 */
function slotEndsAt({ since, progressedAt }: RolloutProgress, deadlineMs: number): number {
  return (progressedAt - since < EARLY_STALL * deadlineMs ? Math.max(progressedAt, since) : since) + deadlineMs;
}
