import { controllerPolicy } from '../policy.ts';
import { backoffAfter, currentStreak } from '../streak.ts';

/** A workload whose config keeps changing pauses between rollouts, for longer each time. */
export const backoff = controllerPolicy(({ input: { settings }, now }, record) => {
  const streak = currentStreak(record, settings.settleMs);
  const until = streak ? streak.rolledAt + backoffAfter(streak.count, settings.settleMs) : 0;
  return now < until
    ? { obstacle: 'hold', hold: { reason: 'backoff', until, streak: streak?.count }, until }
    : undefined;
});
