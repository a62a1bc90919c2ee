import { approvalIn } from '../approval.ts';
import { controllerPolicy } from '../policy.ts';
import { currentStreak, FREE_ROLLOUTS, streakAfterRollout } from '../streak.ts';
import { haltable } from '../staging/change.ts';
import { haltedBy } from './halt.ts';

/** A loop is assumed only after backing off twice has shown that the source rests while the workload does. */
const LOOP_STREAK = FREE_ROLLOUTS + 2;
const LOOP_ECHOES = 3;

/** Halts a workload that seems to rewrite its own config at each start, and so would roll for ever. */
export const loop = controllerPolicy((seen, record) => {
  const { settleMs } = seen.input.settings;
  const streak = currentStreak(record, settleMs);
  const [source] = haltable(seen);
  if (!source || !record.drift || approvalIn(seen) || !streak || streak.count < LOOP_STREAK) return undefined;
  if (streakAfterRollout(record, settleMs, seen.now).echoes < LOOP_ECHOES) return undefined;
  // An outside writer can keep step with slow rollouts by chance, but then it writes again within two of their cycles.
  const cycleMs = (streak.finishedAt ?? streak.rolledAt) - streak.rolledAt + settleMs;
  const until = record.drift.lastChange + 2 * cycleMs;
  if (seen.now < until) return { obstacle: 'hold', hold: { reason: 'backoff', until, streak: streak.count }, until };
  return { obstacle: 'hold', hold: haltedBy(seen, source, 'loop') };
});
