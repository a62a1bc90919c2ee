import { rolloutOf } from '../../core/stamp/marks.ts';
import { storedIn } from '../observation.ts';
import { isController, takesCurrentConfig, type Policy } from '../policy.ts';
import { backoffAfter, currentStreak } from '../streak.ts';

/** A workload whose config keeps changing pauses between rollouts, for longer each time. */
export const backoff: Policy = (seen, record) => {
  const { settleMs } = seen.input.settings;
  const streak = isController(seen) ? currentStreak(record, settleMs) : rolloutOf(storedIn(seen))?.streak;
  const pauseMs = streak ? backoffAfter(streak.count, settleMs) : 0;
  const until = (streak?.rolledAt ?? 0) + pauseMs;
  if (pauseMs === 0 || seen.now >= until || takesCurrentConfig(seen)) return undefined;
  return { obstacle: 'hold', hold: { reason: 'backoff', until, streak: streak?.count }, until };
};
