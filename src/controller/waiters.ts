import { isSourceId } from '../core/source/id.ts';
import { standingInChanges } from '../rollout/staging/turns.ts';
import type { Parts } from './parts.ts';
import type { WorkloadRecord } from './record.ts';

/**
 * After a workload has started, passed, failed or gone, this queues one workload that waits for each of its sources.
 * The look at that one works out everyone's turn, and wakes those for whom it has changed.
 */
export function wakeWaiters(parts: Parts, record: WorkloadRecord, event?: 'gone'): void {
  const { key, workload } = record.stored;
  const standing = event ? '' : standingInChanges(record.rollout, workload);
  if (standing === record.standing) return;
  record.standing = standing;
  const tracked = record.reader.sources.map((source) => source.slice(source.indexOf('/') + 1)).filter(isSourceId);
  for (const source of new Set([...tracked, ...workload.uses.map((use) => use.source)])) {
    for (const other of parts.index.consumersOf(parts.fleet.scopeOf(workload.namespace, source), source)) {
      if (other.key === key || !parts.records.get(other.key)?.rollout.turns?.has(source)) continue;
      parts.requeue(other.key);
      break;
    }
  }
}
