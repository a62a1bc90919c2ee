/** Follows a config rollout from version to version of its workload, whether the controller or the webhook began it. */
import { isEmpty } from '../core/json.ts';
import { isReloading, rolloutOf } from '../core/stamp/marks.ts';
import { rolloutId, type Rollout } from '../core/stamp/rollout.ts';
import { isComplete } from '../core/workload/progress.ts';
import type { Workload } from '../core/workload/workload.ts';
import { needsSlot } from './blame.ts';
import type { RolloutProgress, RolloutRecord } from './record.ts';

/** Whether the rollout counts towards the round of a staged change. */
export function isUnderWay(progress: RolloutProgress | undefined): boolean {
  return progress !== undefined && progress.endedAt === undefined;
}

/** Whether the rollout counts against the cap. */
export function occupiesSlot(progress: RolloutProgress | undefined): boolean {
  return progress !== undefined && isUnderWay(progress) && replacesPods(progress.rollout);
}

/** The same, for a rollout that is about to start. */
export function takesSlot(workload: Workload, rollout: Rollout): boolean {
  return replacesPods(rollout) && needsSlot(workload, rollout);
}

function replacesPods({ trigger }: Rollout): boolean {
  return trigger !== 'reload';
}

/** The record's progress, if it is about the rollout that this version of the workload carries. */
export function progressOf({ progress }: RolloutRecord, workload: Workload): RolloutProgress | undefined {
  const rollout = progress && rolloutOf(workload);
  return rollout && rolloutId(rollout) === rolloutId(progress.rollout) ? progress : undefined;
}

/** The workload's latest restart, with the controller's judgement where that is newer than the stored one. */
export function currentRollout(record: RolloutRecord, workload: Workload): Rollout | undefined {
  return progressOf(record, workload)?.rollout ?? rolloutOf(workload);
}

/** The same, for as long as it can still pass or fail. */
export function watchedRollout(record: RolloutRecord, workload: Workload): Rollout | undefined {
  if (!isWatched(workload)) return undefined;
  const progress = progressOf(record, workload);
  return progress ? (progress.outcome ? undefined : progress.rollout) : rolloutOf(workload);
}

/** A user's template change ends the way back, `good`, but a staged change is still watched on the new template. */
function isWatched({ state }: Workload): boolean {
  return state.good !== undefined || !isEmpty(state.rollout?.changes ?? {}) || isReloading(state.rollout);
}

/** The record after a new version of the workload. The first version that a leader sees rebuilds it. */
export function followRollout(record: RolloutRecord, workload: Workload, now: number): RolloutRecord {
  const rollout = rolloutOf(workload);
  const stored = rollout?.streak;
  const streak = stored && stored.rolledAt > (record.streak?.rolledAt ?? 0) ? stored : record.streak;
  if (!rollout || !isWatched(workload)) return { ...record, streak, progress: undefined };
  const known = progressOf(record, workload) ?? begin(rollout, workload, record.progress, now);
  return withProgress({ ...record, streak }, advance(known, workload, now));
}

export function withProgress(record: RolloutRecord, progress: RolloutProgress): RolloutRecord {
  const { streak } = record;
  // A rollout that takes no slot has ended from the start, but it has not finished.
  const over = progress.completed || progress.rollout.failure !== undefined;
  const finishedAt = streak?.finishedAt ?? (over ? Math.max(progress.progressedAt, progress.endedAt ?? 0) : undefined);
  return { ...record, progress, streak: streak && { ...streak, finishedAt } };
}

function begin(
  rollout: Rollout,
  workload: Workload,
  replaced: RolloutProgress | undefined,
  now: number,
): RolloutProgress {
  const { failure, inconclusive, bake } = rollout;
  const hasReloaded = rollout.trigger === 'reload' && !isReloading(rollout);
  const holdsSlot =
    isUnfinished(rollout, workload) && needsSlot(workload, rollout) && !failure && !inconclusive && !bake;
  return {
    rollout,
    startedAt: now,
    since: replaced && isUnderWay(replaced) ? replaced.since : now,
    counts: countsOf(workload),
    // A deadline that an earlier leader saw pass stays passed, until the pods make progress.
    progressedAt: failure === 'deadline' ? -Infinity : now,
    available: bake ? workload.progress.desired : workload.progress.available,
    inheritsOverdue: rollout.overdue,
    pods: { restarts: bake?.restarts ?? 0, stuck: inconclusive ? true : failure ? false : undefined },
    completed: bake !== undefined || hasReloaded,
    endedAt: holdsSlot ? undefined : now,
  };
}

function isUnfinished(rollout: Rollout, { state }: Workload): boolean {
  return rollout.trigger === 'reload' ? isReloading(rollout) : state.good !== undefined;
}

function advance(known: RolloutProgress, workload: Workload, now: number): RolloutProgress {
  const { progress, strategy, health, reportsDeadline } = workload;
  const counts = countsOf(workload);
  const completed = known.completed || (known.rollout.trigger !== 'reload' && isComplete(progress));
  // A workload that only scales has lost no pod, so its bake goes on.
  const lostPod = progress.available < Math.min(progress.desired, known.available);
  return {
    ...known,
    rollout: lostPod && known.rollout.bake ? { ...known.rollout, bake: undefined } : known.rollout,
    counts,
    progressedAt: counts === known.counts ? known.progressedAt : now,
    available: progress.available,
    inheritsOverdue: known.inheritsOverdue && (reportsDeadline || !progress.observed),
    completed,
    endedAt: known.endedAt ?? (completed || strategy.manual || health.atPause ? now : undefined),
  };
}

/** Resuming counts as progress, or the whole pause would be taken for a stall. */
function countsOf({ strategy, health, progress }: Workload): string {
  return strategy.manual || health.atPause ? 'paused' : `${progress.updated}/${progress.available}`;
}
