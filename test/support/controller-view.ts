import { rolloutOf } from '../../src/core/stamp/marks.ts';
import { rolloutId } from '../../src/core/stamp/rollout.ts';
import { followRollout } from '../../src/rollout/progress.ts';
import { NO_RECORD } from '../../src/rollout/record.ts';
import { stakeFrom } from '../../src/rollout/staging/member.ts';

const HOUR = 3_600_000;

/**
 * The arguments of `next()` for a controller that has just started. By default the config settled long ago and a slot
 * is free. With `wait` it has just changed; with `failed` the new pods crash-loop; with `finished` the rollout is over.
 * `hold: { reason }` sets up the circumstances in which a policy gives the hold `queued`, `backoff` or `halted`.
 */
export function asController(seen, { wait, failed, finished, hold } = {}) {
  const { now, plan } = seen;
  // A workload that is broken already needs no slot.
  const sound = hold?.reason === 'queued' && { health: { ...seen.input.workload.health, sound: true } };
  const input = { ...seen.input, workload: { ...seen.input.workload, ...sound } };
  const rollout = rolloutOf(input.workload);
  const followed = followRollout(NO_RECORD, input.workload, now);
  const record = {
    ...followed,
    progress: followed.progress && { ...followed.progress, outcome: finished ? 'finished' : undefined },
    announced: finished && rollout ? rolloutId(rollout) : undefined,
    counted: rollout && rolloutId(rollout),
    streak: hold?.reason === 'backoff' ? { count: 3, echoes: 0, rolledAt: now } : undefined,
  };
  const controller = {
    limits: { rolloutDeadlineMs: 600_000, haltAfter: 3, deletionGraceMs: 120_000 },
    slotAt: hold?.reason === 'queued' ? undefined : 0,
    pods: failed ? { count: 1, crashLooping: true, restarts: 2, mostRestarts: 2 } : undefined,
    changedAt: () => (wait ? now : now - HOUR),
  };
  const rolledBack = (dependency) => ({
    workload: input.workload,
    stake: { ...stakeFrom(input, plan, dependency, input.workload), standing: 'rejected' },
  });
  const others = (dependency) => (hold?.reason === 'halted' ? Array(3).fill(rolledBack(dependency)) : []);
  return [{ ...seen, input, controller, fleet: { haltAfter: 3, cap: 10, complete: true, others } }, record];
}
