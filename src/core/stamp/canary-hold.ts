import type { StringMap } from '../json.ts';
import { isSourceId } from '../source/id.ts';
import type { CanaryHold, Hold } from './hold.ts';
import type { Marks } from './marks.ts';
import { parseStamp, stampKey } from './stamp.ts';
import type { State } from './state.ts';

/** Unlike other holds, this one stands even without drift, so that no write can roll a change before the canary does. */
export function canaryHold({ hold }: State): CanaryHold | undefined {
  if (hold?.reason === 'canary') return hold;
  return hold?.canary === undefined ? undefined : { reason: 'canary', by: hold.canary };
}

/** The CanaryDeployment that config changes must go through. */
export function guardOf(state: State): string | undefined {
  return canaryHold(state)?.by;
}

export function withGuard(state: State, by: string | undefined): State {
  if (by === guardOf(state)) return state;
  return { ...state, hold: by === undefined ? undefined : { reason: 'canary', by } };
}

/** The state has room for one hold, so one that stops an unpinned source of a guarded workload names the guard too. */
export function besideGuard(state: State, hold: Hold | undefined): Hold | undefined {
  return hold ? { ...hold, canary: guardOf(state) } : canaryHold(state);
}

/** Keeps out the content that a canary failed on, given per source as its stamp. */
export function withRejected({ stamps, state }: Marks, tried: StringMap): State {
  const failed = Object.entries(tried)
    .filter(([source, stamp]) => isSourceId(source) && stamps[stampKey(source)] !== stamp)
    .map(([source, stamp]) => [source, parseStamp(stamp)] as const);
  return { ...state, rejected: { ...state.rejected, ...Object.fromEntries(failed) } };
}
