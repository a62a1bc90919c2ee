import type { Marks } from '../plan/baseline.ts';
import { text, type StringMap } from '../json.ts';
import { isSourceId } from '../source/id.ts';
import { stampKey } from './stamp.ts';
import type { Hold, State } from './state.ts';

/** Unlike other holds, this one stands even without drift, so that no write can roll a change before the canary does. */
export function canaryHold({ hold }: State): Hold | undefined {
  return hold?.reason === 'canary' ? hold : undefined;
}

/** The CanaryDeployment that config changes must go through. */
export function guardOf(state: State): string | undefined {
  return text(canaryHold(state)?.by) || undefined;
}

export function withGuard(state: State, by: string | undefined): State {
  if (by === guardOf(state)) return state;
  return { ...state, hold: by === undefined ? undefined : { reason: 'canary', by } };
}

/** Keeps out the content that a canary failed on, given per source as its stamp. */
export function withRejected({ stamps, state }: Marks, tried: StringMap): State {
  const failed = Object.entries(tried).filter(
    ([source, stamp]) => isSourceId(source) && stamps[stampKey(source)] !== stamp,
  );
  return { ...state, rejected: { ...state.rejected, ...Object.fromEntries(failed) } };
}
