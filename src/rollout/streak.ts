/** Counts a workload's rollouts in a row, for the policies `backoff` and `loop`. */
import { retryPause } from '../core/retry.ts';
import type { Hold } from '../core/stamp/hold.ts';
import type { Streak } from '../core/stamp/rollout.ts';
import type { RecentRollouts, RolloutRecord } from './record.ts';

/** Someone who tries out a few values is not flapping. */
export const FREE_ROLLOUTS = 3;
const LONGEST_BACKOFF_MS = 600_000;
const SHORTEST_UNIT_MS = 250;
/** In units of `settle`: two minutes and ten seconds by default. */
const CALM_UNITS = 24;
const ECHO_UNITS = 2;

/** The pause after the last rollout of a streak: four times `settle` after the third, and doubling from there. */
export function backoffAfter(count: number, settleMs: number): number {
  return count < FREE_ROLLOUTS ? 0 : retryPause({ firstMs: unit(settleMs), longestMs: LONGEST_BACKOFF_MS }, count - 1);
}

/** When a streak is over, unless the config changes before then. */
export function streakEndsAt({ count, rolledAt }: Streak, settleMs: number): number {
  return rolledAt + Math.max(CALM_UNITS * unit(settleMs), 2 * backoffAfter(count, settleMs));
}

/** The streak that the waiting change continues, if any. */
export function currentStreak({ drift, streak }: RolloutRecord, settleMs: number): RecentRollouts | undefined {
  if (!drift || !streak) return undefined;
  const continues =
    drift.firstSeen < streakEndsAt(streak, settleMs) || cameWithRollout(drift.firstSeen, streak, settleMs);
  return continues ? streak : undefined;
}

/** The streak as it would be if the waiting change rolled now. */
export function streakAfterRollout(record: RolloutRecord, settleMs: number, now: number): Streak {
  const streak = currentStreak(record, settleMs);
  const lastChange = record.drift?.lastChange ?? now;
  const echo = streak && now >= lastChange + settleMs && cameWithRollout(lastChange, streak, settleMs);
  return { count: (streak?.count ?? 0) + 1, echoes: echo ? streak.echoes + 1 : 0, rolledAt: now };
}

/** The streak that a stored backoff implies. A client's write to the template may have removed the streak itself. */
export function streakBehind(hold: Hold | undefined, settleMs: number, now: number): Streak | undefined {
  if (hold?.reason !== 'backoff' || hold.until === undefined) return undefined;
  const count = hold.streak ?? 0;
  return { count, echoes: 0, rolledAt: Math.min(hold.until - backoffAfter(count, settleMs), now) };
}

function cameWithRollout(change: number, { finishedAt }: RecentRollouts, settleMs: number): boolean {
  return finishedAt !== undefined && change <= finishedAt + ECHO_UNITS * unit(settleMs);
}

function unit(settleMs: number): number {
  return Math.max(settleMs, SHORTEST_UNIT_MS);
}
