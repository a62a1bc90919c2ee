/** Decides what the state's `rollout` field holds, so that a new leader can go on where the last one stopped. */
import type { Choice } from '../core/plan/choice.ts';
import { rolloutOf } from '../core/stamp/marks.ts';
import { rolloutId, type Rollout } from '../core/stamp/rollout.ts';
import { stampsId } from '../core/stamp/stamp.ts';
import type { State } from '../core/stamp/state.ts';
import { suspectsFor, wasRejectedInnocently } from './blame.ts';
import { storedIn, type Observation } from './observation.ts';
import { isController, type ControllerObservation } from './policy.ts';
import { isUnderWay, progressOf } from './progress.ts';
import type { RolloutRecord } from './record.ts';
import { FREE_ROLLOUTS, streakAfterRollout, streakEndsAt } from './streak.ts';

/** The field for a restart that begins now. At admission it holds no time, so a dry run and a retry give the same. */
export function newRollout(seen: Observation, record: RolloutRecord, choice: Choice): Rollout {
  const { input, plan, now } = seen;
  const stored = storedIn(seen);
  const unfinished = plan.old.state.good && withFailure(rolloutOf(stored), record, seen);
  const common = {
    stamps: stampsId(choice.stamps),
    generation: stored.generation + 1,
    overdue: stored.reportsDeadline,
    announced: false,
  };
  if (choice.restart === 'rollback') {
    const suspects = choice.rejected.filter(
      (source) => source in plan.old.state.rejected || unfinished?.suspects.includes(source),
    );
    return { ...common, trigger: 'rollback', sources: choice.rejected, suspects, overdue: false };
  }
  const change = { ...common, sources: plan.drift, suspects: suspectsFor(stored, unfinished, plan.drift) };
  if (!isController(seen)) return { ...change, trigger: 'admission' };
  return { ...change, trigger: 'controller', streak: streakAfterRollout(record, input.settings.settleMs, now) };
}

/** The field for a workload that the controller does not restart now, given the rest of its new state. */
export function keptRollout(seen: ControllerObservation, record: RolloutRecord, state: State): Rollout | undefined {
  const { workload } = seen.input;
  const rollout = withFailure(rolloutOf(workload), record, seen);
  // A rollout that an earlier version began gets the field only if it fails.
  if (!rollout || (rollout.generation === undefined && !rollout.failure)) return undefined;
  const announced = rollout.announced || record.announced === rolloutId(rollout);
  const needed =
    state.good !== undefined ||
    !announced ||
    storedStreakEndsAt(seen, rollout) !== undefined ||
    rollout.sources.some((source) => source in state.rejected && wasRejectedInnocently(rollout, source));
  // While the rollout is under way, its Event exists and so cannot be repeated. Saying so would cost a write.
  const ended = !isUnderWay(progressOf(record, workload));
  return needed ? { ...rollout, announced: rollout.announced || (announced && ended) } : undefined;
}

/** When the field stops being needed for its streak. Only a streak that would hold the next change is worth keeping. */
export function storedStreakEndsAt({ input, now }: Observation, rollout: Rollout | undefined): number | undefined {
  const streak = rollout?.streak;
  const endsAt = streak && streak.count >= FREE_ROLLOUTS ? streakEndsAt(streak, input.settings.settleMs) : 0;
  return now < endsAt ? endsAt : undefined;
}

/** The controller's judgement is newer than the stored one. */
function withFailure(rollout: Rollout | undefined, record: RolloutRecord, seen: Observation): Rollout | undefined {
  const progress = progressOf(record, storedIn(seen));
  return rollout && progress ? { ...rollout, failure: progress.failure } : rollout;
}
