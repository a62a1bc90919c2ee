import { rolloutOf } from '../../src/core/stamp/marks.ts';
import { rolloutId } from '../../src/core/stamp/rollout.ts';
import { followRollout } from '../../src/rollout/progress.ts';
import { NO_RECORD } from '../../src/rollout/record.ts';

const HOUR = 3_600_000;

/**
 * The arguments of `next()` for a controller that has just started. By default the config settled long ago and a slot
 * is free. With `wait` it has just changed; with `failed` the new pods crash-loop; with `finished` the rollout is over.
 * `hold: { reason }` sets up the circumstances in which a policy gives the hold `queued`, `backoff` or `halted`.
 */
export function asController(seen, { wait, failed, finished, hold } = {}) {
  const { now, input, plan, surroundings } = seen;
  const rollout = rolloutOf(input.workload);
  const record = {
    ...followRollout(NO_RECORD, input.workload, now),
    announced: finished && rollout ? rolloutId(rollout) : undefined,
    streak: hold?.reason === 'backoff' ? { count: 3, echoes: 0, rolledAt: now } : undefined,
  };
  const casualty = {
    workload: { ...input.workload, ...plan.rollout },
    progress: { failure: 'crash-loop', rollout: { suspects: plan.drift } },
  };
  const controller = {
    limits: { rolloutDeadlineMs: 600_000, haltAfter: 3, replicatedSources: [], deletionGraceMs: 120_000 },
    surroundings,
    slotFree: hold?.reason !== 'queued',
    crashLooping: failed,
    changedAt: () => (wait ? now : now - HOUR),
    consumersOf: () => (hold?.reason === 'halted' ? [casualty, casualty, casualty] : []),
  };
  return [{ ...seen, controller }, record];
}
