/** What the controller adds to the state of a workload that it does not restart. It alone may write times. */
import type { Choice } from '../core/plan/choice.ts';
import { stringMap, type StringMap } from '../core/json.ts';
import type { Hold } from '../core/stamp/hold.ts';
import { wholeStamps } from './observation.ts';
import type { ControllerObservation } from './policy.ts';
import type { RolloutRecord } from './record.ts';
import { passesOf } from './staging/member.ts';
import { keptRollout } from './stored-rollout.ts';

export function withUpkeep(seen: ControllerObservation, record: RolloutRecord, choice: Choice): Choice {
  const { state } = choice;
  const stored = seen.input.workload.state.hold;
  const hold = state.hold ?? (idleBackoffEndsAt(seen) === undefined ? undefined : stored);
  return {
    ...choice,
    state: {
      ...state,
      hold: dated(hold, stored, seen.now),
      rollout: keptRollout(seen, record, state),
      passed: keptPasses(seen, record),
    },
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

/** A pass is kept for as long as the source holds that content and another workload waits for it. */
function keptPasses({ input, plan, fleet }: ControllerObservation, record: RolloutRecord): StringMap {
  const passes = passesOf(record, input.workload);
  return stringMap(passes, (source) => {
    const dependency = plan.dependencies.find((each) => each.source === source);
    if (!dependency) return false;
    const stamps = wholeStamps(input, dependency);
    if (stamps.length === 0) return true;
    const awaited = (): boolean => fleet?.others(dependency).some(({ stake }) => stake.standing === 'behind') ?? false;
    return stamps.some(({ text }) => text === passes[source]) && awaited();
  });
}

/** A hold's age counts from the first hold on this drift, whatever the reason was then. A wait for a window is no age. */
function dated(hold: Hold | undefined, stored: Hold | undefined, now: number): Hold | undefined {
  const windowOpened = stored?.reason === 'window' && hold?.reason !== 'window';
  return hold && hold.reason !== 'canary'
    ? { ...hold, since: (windowOpened ? undefined : stored?.since) ?? now }
    : hold;
}
