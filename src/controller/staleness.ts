import type { Choice } from '../core/plan/choice.ts';
import { HOLD_REASONS, holdName } from '../core/stamp/hold.ts';
import type { Look } from './look.ts';

/** A workload whose template lacks a config change, as the metrics show it. */
export interface Staleness {
  /** Undefined while the change merely settles. */
  readonly reason: string | undefined;
  readonly since: number;
}

/** The values of the metrics' label `reason`. */
export const STALE_REASONS = [...HOLD_REASONS, 'mode', 'missing', 'unchecked', 'unpinnable', 'rejected', 'refused'];

/** `refused` says whether another admission policy refuses the controller's writes. */
export function stalenessOf(
  before: Staleness | undefined,
  { plan, decision, now }: Look,
  refused: boolean,
): Staleness | undefined {
  if (plan.drift.length + decision.rejected.length === 0) return undefined;
  const otherwise = refused ? 'refused' : plan.drift.length === 0 ? 'rejected' : undefined;
  return {
    reason: obstacleIn(decision, refused) ?? otherwise,
    since: decision.state.hold?.since ?? before?.since ?? now,
  };
}

function obstacleIn({ obstacle, state: { hold } }: Choice, refused: boolean): string | undefined {
  if (obstacle !== 'hold' && obstacle !== 'wait') return obstacle;
  // A wait for a window fires no alert, but one that will never end must.
  if (hold?.reason === 'window' && hold.until === undefined) return 'setting';
  return hold && (obstacle === 'hold' || !refused) ? holdName(hold) : undefined;
}
