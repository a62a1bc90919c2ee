/** Follows a config rollout to its end, whether the controller or the webhook began it. */
import { rolloutOf } from '../core/stamp/marks.ts';
import { rolloutId, type Failure, type Rollout } from '../core/stamp/rollout.ts';
import { earliest } from '../core/time.ts';
import { isComplete } from '../core/workload/progress.ts';
import type { Workload } from '../core/workload/workload.ts';
import type { ControllerObservation } from './policy.ts';
import type { RolloutProgress, RolloutRecord } from './record.ts';

/** A rollout that is about to count as stalled keeps its slot until then, by at most this share of the deadline. */
const OVERTIME = 0.1;

/** Whether the rollout counts against the cap. */
export function isUnderWay(progress: RolloutProgress | undefined): boolean {
  return progress !== undefined && progress.endedAt === undefined;
}

/** The record's progress, if it is about the rollout that this version of the workload carries. */
export function progressOf({ progress }: RolloutRecord, workload: Workload): RolloutProgress | undefined {
  const rollout = progress && rolloutOf(workload);
  return rollout && rolloutId(rollout) === rolloutId(progress.rollout) ? progress : undefined;
}

/** The record after a new version of the workload. The first version that a leader sees rebuilds it. */
export function followRollout(record: RolloutRecord, workload: Workload, now: number): RolloutRecord {
  const rollout = rolloutOf(workload);
  const stored = rollout?.streak;
  const streak = stored && stored.rolledAt !== record.streak?.rolledAt ? stored : record.streak;
  if (!rollout || !workload.state.good) return { ...record, streak, progress: undefined };
  const known = progressOf(record, workload) ?? begin(rollout, workload, record.progress, now);
  return withProgress({ ...record, streak }, advance(known, workload, now));
}

/** Whether the rollout's pods could still show a crash loop. One that has failed or finished needs no more lists. */
export function needsPods(record: RolloutRecord, workload: Workload): boolean {
  const progress = progressOf(record, workload);
  return progress !== undefined && isOpen(progress, workload) && !progress.failure;
}

/** The record once the clock and the pods have had their say. A crash loop stands until the rollout completes. */
export function judgeRollout({ input, controller, now }: ControllerObservation, record: RolloutRecord): RolloutRecord {
  const progress = progressOf(record, input.workload);
  if (!progress || !isOpen(progress, input.workload)) return record;
  const deadlineMs = controller.limits.rolloutDeadlineMs;
  const crashed = progress.failure === 'crash-loop' || controller.crashLooping;
  const late = isOverdue(progress, input.workload) || now >= progress.progressedAt + deadlineMs;
  const failure: Failure | undefined = crashed ? 'crash-loop' : late ? 'deadline' : undefined;
  const ended = failure !== undefined || now >= slotEndsAt(progress, deadlineMs);
  return withProgress(record, { ...progress, failure, endedAt: progress.endedAt ?? (ended ? now : undefined) });
}

/** When `judgeRollout` may next find something new, if no event comes first. */
export function nextJudgement({ input, controller }: ControllerObservation, record: RolloutRecord): number | undefined {
  const progress = progressOf(record, input.workload);
  if (!progress || !isOpen(progress, input.workload) || progress.failure) return undefined;
  const deadlineMs = controller.limits.rolloutDeadlineMs;
  const slotEnd = isUnderWay(progress) ? slotEndsAt(progress, deadlineMs) : undefined;
  return earliest(progress.progressedAt + deadlineMs, slotEnd);
}

/** If the slot went just before the failure was counted, the next workload would get a change that is due to be halted. */
function slotEndsAt({ since, progressedAt }: RolloutProgress, deadlineMs: number): number {
  return (progressedAt - since < OVERTIME * deadlineMs ? Math.max(progressedAt, since) : since) + deadlineMs;
}

/** Storing a failure raises a Deployment's generation, so a status that lags behind does not withdraw one. */
function isOverdue({ inheritsOverdue, failure }: RolloutProgress, { reportsDeadline, progress }: Workload): boolean {
  return reportsDeadline && !inheritsOverdue && (progress.observed || failure === 'deadline');
}

function isOpen({ complete }: RolloutProgress, { strategy }: Workload): boolean {
  return !complete && !strategy.manual;
}

function begin(
  rollout: Rollout,
  workload: Workload,
  replaced: RolloutProgress | undefined,
  now: number,
): RolloutProgress {
  const { failure } = rollout;
  return {
    rollout,
    since: replaced && isUnderWay(replaced) ? replaced.since : now,
    counts: countsOf(workload),
    // A deadline that an earlier leader saw pass stays passed, until the pods make progress.
    progressedAt: failure === 'deadline' ? -Infinity : now,
    inheritsOverdue: rollout.overdue,
    complete: false,
    failure,
    endedAt: failure && now,
  };
}

function advance(known: RolloutProgress, workload: Workload, now: number): RolloutProgress {
  const counts = countsOf(workload);
  const progress = {
    ...known,
    counts,
    progressedAt: counts === known.counts ? known.progressedAt : now,
    inheritsOverdue: known.inheritsOverdue && (workload.reportsDeadline || !workload.progress.observed),
    complete: known.complete || isComplete(workload.progress),
  };
  return isOpen(progress, workload) ? progress : { ...progress, failure: undefined, endedAt: known.endedAt ?? now };
}

/** Resuming counts as progress, or the whole pause would be taken for a stall. */
function countsOf({ strategy, progress }: Workload): string {
  return strategy.manual ? 'manual' : `${progress.updated}/${progress.available}`;
}

function withProgress(record: RolloutRecord, progress: RolloutProgress): RolloutRecord {
  const { streak } = record;
  return { ...record, progress, streak: streak && { ...streak, finishedAt: streak.finishedAt ?? progress.endedAt } };
}
