import { drifted } from './observation.ts';
import type { ControllerObservation } from './policy.ts';
import type { RolloutRecord } from './record.ts';
import { streakBehind } from './streak.ts';

/** The record with the times of the change that waits, which the pacing policies count from. */
export function trackDrift(seen: ControllerObservation, record: RolloutRecord): RolloutRecord {
  const { input, plan, controller, now } = seen;
  const signature = drifted(seen)
    .map(({ source, values }) => `${source}=${values[0]?.text}`)
    .join();
  if (record.drift?.signature === signature) return record;
  // Any source may be the news: one that was missing can free the drift of another.
  const read = plan.dependencies.filter(({ reading }) => reading);
  const lastChange = Math.max(...read.map(({ source }) => controller.changedAt(source)));
  return {
    ...record,
    drift: { signature, firstSeen: record.drift?.firstSeen ?? lastChange, lastChange },
    streak: record.streak ?? streakBehind(plan.old.state.hold, input.settings.settleMs, now),
  };
}
