/** What the controller adds to the state of a workload that it does not restart. It alone may write times. */
import type { Choice } from '../core/plan/choice.ts';
import type { Hold } from '../core/stamp/hold.ts';
import type { ControllerObservation } from './policy.ts';
import type { RolloutRecord } from './record.ts';
import { keptRollout } from './stored-rollout.ts';

export function withUpkeep(seen: ControllerObservation, record: RolloutRecord, choice: Choice): Choice {
  const { state } = choice;
  const stored = seen.input.workload.state.hold;
  const hold = state.hold ?? (idleBackoffEndsAt(seen) === undefined ? undefined : stored);
  return {
    ...choice,
    state: { ...state, hold: dated(hold, stored, seen.now), rollout: keptRollout(seen, record, state) },
  };
}

/**
 * The end of a stored backoff that has no drift behind it just now. The hold stays until then, or a source that flips
 * back to the running value would cost two writes and an Event with each flip.
 */
export function idleBackoffEndsAt({ input, plan, now }: ControllerObservation): number | undefined {
  const { hold } = input.workload.state;
  const until = hold?.reason === 'backoff' && plan.drift.length === 0 ? hold.until : undefined;
  return until !== undefined && until > now ? until : undefined;
}

/** A hold's age counts from the first hold on this drift, whatever the reason was then. */
function dated(hold: Hold | undefined, stored: Hold | undefined, now: number): Hold | undefined {
  return hold && hold.reason !== 'canary' ? { ...hold, since: stored?.since ?? now } : hold;
}
