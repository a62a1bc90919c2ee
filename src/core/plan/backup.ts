/** A backup that Velero writes over a workload. Its template has a revision already, which new stamps would not match. */
import { changedKeys } from '../json.ts';
import type { Marks } from '../stamp/marks.ts';
import { compared, restored } from './outcomes.ts';
import type { PlanInput } from './plan.ts';
import type { Facts } from './resolver.ts';

/** Whether the write is such a restore, and taking the backup's template as it is causes no restart of its own. */
export function keepsBackup({ workload, write, settings }: PlanInput, facts: Facts): boolean {
  if (write.type !== 'update' || !write.restore) return false;
  const drifts = (old: Marks): boolean => compared({ ...facts, old }, settings.patterns).drift.length > 0;
  const backup = asInBackup(workload, facts);
  // A backup that is pinned to outdated content would roll again at once.
  if (write.templateChanged) return !drifts(restored(backup));
  // Where only the stamps differ, the sources must have gone back to the content that the backup ran with.
  return changedKeys(facts.old.stamps, workload.stamps).length > 0 && drifts(facts.old) && !drifts(backup.old);
}

/** The backup's marks in place of the stored ones. Content that was rolled back since the backup stays out. */
export function asInBackup({ stamps, pin, state }: Marks, facts: Facts): Facts {
  const rejected = { ...state.rejected, ...facts.old.state.rejected };
  return { ...facts, old: { stamps, pin, state: { ...state, rejected } } };
}
