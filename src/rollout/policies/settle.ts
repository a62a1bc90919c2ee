import { controllerPolicy } from '../policy.ts';

/** A rollout starts once the config has been quiet for `settle`, so that several edits give one rollout. */
export const settle = controllerPolicy(({ input: { settings }, now }, { drift }) => {
  if (!drift) return undefined;
  const until = Math.min(drift.lastChange + settings.settleMs, drift.firstSeen + longestSettle(settings.settleMs));
  return now < until ? { obstacle: 'wait', until } : undefined;
});

/** Changes merge for ten times `settle` at the most, and never for more than a minute beyond it. */
function longestSettle(settleMs: number): number {
  return Math.min(10 * settleMs, settleMs + 60_000);
}
