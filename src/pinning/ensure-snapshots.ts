import { isUnread, type Dependency } from '../core/plan/dependencies.ts';
import { currentValues } from '../core/plan/values.ts';
import { sourceName } from '../core/source/id.ts';
import { isOverLimit } from '../core/source/reading.ts';
import { entryOf, type Marks } from '../core/stamp/marks.ts';
import { needsNoSnapshot, snapshotName, type SnapshotFailure, type Unpinnable } from '../core/stamp/snapshot.ts';
import { coverageHash, isCurrent, stampKey, stampOf, type Stamp } from '../core/stamp/stamp.ts';
import { stampIn } from '../core/stamp/state.ts';
import { decided, withUnpinnable, type Assessment, type Planned } from '../sources/assess.ts';
import type { Provider, ReadOptions } from '../sources/provider.ts';
import { keysFor, snapshotId, verify, whyUnusable, type Order, type SnapshotStore } from './snapshot-store.ts';

export interface SnapshotAccess extends ReadOptions {
  readonly provider: Pick<Provider, 'read'>;
  readonly store: SnapshotStore;
  readonly dryRun: boolean;
}

export interface Pinned {
  readonly dependency: Dependency;
  readonly stamp: Stamp;
}

/** The fallback for a failed snapshot may name another, but that one has an end: a live stamp. */
const ROUNDS = 3;

/** Makes the snapshots that a decision newly names. Where one cannot be had, it decides again without that one. */
export async function ensureSnapshots(assessment: Assessment, access: SnapshotAccess): Promise<Assessment> {
  let current = assessment;
  for (let round = 0; round < ROUNDS; round++) {
    const failures = await provideNew(current, access);
    if (failures.size === 0) break;
    current = decided(withUnpinnable(current, new Map([...current.plan.unpinnable, ...failures])));
  }
  return current;
}

/** Provides the snapshots that the decision names and the stored template does not. Gives those that cannot be had. */
export function provideNew(assessment: Assessment, access: SnapshotAccess): Promise<Unpinnable> {
  const { plan, decision } = assessment;
  const added = plan.dependencies.filter(({ source }) => decision.stampsChanged.includes(stampKey(source)));
  return provide(assessment, decision, added, access);
}

/** Provides every snapshot that these marks name. Gives those that cannot be had. */
export function provideAll(planned: Planned, marks: Marks, access: SnapshotAccess): Promise<Unpinnable> {
  return provide(planned, marks, planned.plan.dependencies, access);
}

/** Verifies each snapshot, and makes those that are absent. */
async function provide(
  planned: Planned,
  marks: Marks,
  dependencies: readonly Dependency[],
  access: SnapshotAccess,
): Promise<Unpinnable> {
  const { workload, keys } = planned.input;
  const wanted = dependencies.flatMap((dependency) => {
    const stamp = dependency.pinnable ? stampOf(marks.stamps, dependency.source) : undefined;
    if (!stamp?.pinned || needsNoSnapshot(stamp, dependency.uses)) return [];
    return [{ dependency, stamp, id: snapshotId(dependency.source, stamp.text) }];
  });
  const ids = wanted.map(({ id }) => id);
  const readings = await access.provider.read(workload.namespace, ids, access);
  const failures = new Map<string, SnapshotFailure>();
  // One at a time, since concurrent creates conflict on a quota.
  for (const { dependency, stamp, id } of wanted) {
    const { source } = dependency;
    const reading = readings.get(id);
    // Pods read the source itself then, and the source's own finding names the limit.
    if (isOverLimit(reading) && isUnread(dependency)) continue;
    const usable = keysFor(reading, stamp, dependency.values, keys);
    if (reading?.status === 'present' && verify(reading, workload.namespace, { source, stamp: stamp.text }, usable))
      continue;
    const order = reading?.status === 'missing' ? orderFor(planned, marks, { dependency, stamp }) : undefined;
    const failure = order ? await access.store.create(order, access) : { cause: whyUnusable(reading, sourceName(id)) };
    if (failure) failures.set(snapshotName(source, stamp.text), failure);
  }
  return failures;
}

/** How to make a stamp's snapshot; undefined unless the source still holds what the stamp stands for. */
export function orderFor({ input }: Planned, marks: Marks, { dependency, stamp }: Pinned): Order | undefined {
  const { source, reading, rolls, extent, files, unseen, values } = dependency;
  const [current] = values;
  if (reading?.status !== 'present' || !rolls || !extent || !current?.pinned) return undefined;
  const entry = entryOf(marks, source);
  // Under a key that is gone, the base is the record that the content has stayed the same.
  const vouched =
    stamp.text === entry.stamp?.text && stamp.keyId !== current.keyId && isCurrent(stampIn(entry.base), values);
  if (!isCurrent(stamp, values) && !vouched) return undefined;
  const { namespace } = input.workload;
  const plain = { source, stamp: stamp.text, coverage: rolls, extent };
  const recipe = [plain, { ...plain, files }].find((each) => coverageHash(each) === stamp.coverage);
  // A stamp from a version that counted the unseen keys names a snapshot that has them.
  const counted = isCurrent(stamp, currentValues(namespace, dependency, rolls, input.keys, extent));
  return recipe && { namespace, recipe, content: reading, omit: counted ? new Set() : unseen, keys: input.keys };
}
