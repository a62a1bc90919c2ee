/** Gathers what `next()` needs to know about one workload. */
import type { SourceId } from '../core/source/id.ts';
import type { Consumer } from '../rollout/observation.ts';
import type { ControllerObservation } from '../rollout/policy.ts';
import { progressOf } from '../rollout/progress.ts';
import { planWorkload, withUnpinnable, type Planned } from '../sources/assess.ts';
import type { Stored } from '../sources/workload-index.ts';
import type { Parts } from './parts.ts';
import type { WorkloadRecord } from './record.ts';
import { unpinnableNow } from './snapshots.ts';

const READ_TIMEOUT_MS = 10_000;

/** Reads from the watches' caches, unless `fresh`. Undefined if the workload's namespace is excluded. */
export async function readPlan(
  { installation, sources, clock }: Parts,
  record: WorkloadRecord,
  { workload }: Stored,
  fresh: boolean,
): Promise<Planned | undefined> {
  const write = { type: 'reconcile', finished: progressOf(record.rollout, workload)?.complete } as const;
  const provider = sources.providerFor(record.reader);
  const options = { fresh, polled: true, deadline: clock() + READ_TIMEOUT_MS };
  const planned = await planWorkload({ ...installation, provider }, workload, write, options);
  const unpinnable = unpinnableNow(record, clock());
  return planned && unpinnable ? withUnpinnable(planned, unpinnable) : planned;
}

/** It does no I/O, so nothing can change between this and the decision. */
export function observe(
  parts: Parts,
  { key, workload: { namespace } }: Stored,
  { input, plan, surroundings }: Planned,
  crashLooping: boolean | undefined,
): ControllerObservation {
  const { clock, limits, slots, sources } = parts;
  const now = clock();
  const controller = {
    limits,
    surroundings,
    crashLooping,
    slotFree: slots.isFreeFor(key),
    changedAt: (source: SourceId) => sources.changedAt(namespace, source) ?? now,
    consumersOf: (source: SourceId) => consumersOf(parts, namespace, source),
  };
  return { now, input, plan, controller };
}

function* consumersOf({ index, records }: Parts, namespace: string, source: SourceId): Iterable<Consumer> {
  for (const { key, workload } of index.consumersOf(namespace, source))
    yield { workload, progress: records.get(key)?.rollout.progress };
}
