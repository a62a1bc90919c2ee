import { plan as makePlan, type Plan } from '../core/plan/plan.ts';
import { needsNoSnapshot, snapshotName, type Recipe, type Unpinnable } from '../core/stamp/snapshot.ts';
import { sourceName } from '../core/source/id.ts';
import { coverageOf, differInKeyAlone, isPinned, stampKey } from '../core/stamp/stamp.ts';
import type { Dependency } from '../core/plan/dependencies.ts';
import type { Assessment } from '../sources/assess.ts';
import type { Provider, ReadOptions } from '../sources/provider.ts';
import { snapshotId, verify, whyUnusable, type Order, type SnapshotStore } from './snapshot-store.ts';

export interface Securing extends ReadOptions {
  readonly provider: Pick<Provider, 'read'>;
  readonly store: SnapshotStore;
  readonly dryRun: boolean;
}

export interface Pinned {
  readonly dependency: Dependency;
  readonly stamp: string;
}

/** The fallback for a failed snapshot may name another, but that one has an end: a live stamp. */
const ROUNDS = 3;

/** Makes the snapshots that a plan newly names. Where one cannot be had, plans again without it. */
export async function ensureSnapshots(assessment: Assessment, securing: Securing): Promise<Assessment> {
  let current = assessment;
  for (let round = 0; round < ROUNDS; round++) {
    const { plan, input } = current;
    const added = pinnedIn(plan).filter(({ dependency }) => plan.stampsChanged.includes(stampKey(dependency.source)));
    const failures = await provide(current, added, securing);
    if (failures.size === 0) break;
    const next = { ...input, unpinnable: new Map([...(input.unpinnable ?? []), ...failures]) };
    current = { input: next, plan: makePlan(next) };
  }
  return current;
}

/** The stamps of a plan that name a snapshot. */
export function pinnedIn({ dependencies, stamps }: Pick<Plan, 'dependencies' | 'stamps'>): Pinned[] {
  return dependencies.flatMap((dependency) => {
    const stamp = stamps[stampKey(dependency.source)];
    return dependency.pinnable && isPinned(stamp) && !needsNoSnapshot(stamp, dependency.uses)
      ? [{ dependency, stamp }]
      : [];
  });
}

/** Verifies each snapshot, and makes those that are absent. Returns the ones that cannot be had. */
export async function provide(
  assessment: Assessment,
  wanted: readonly Pinned[],
  securing: Securing,
): Promise<Unpinnable> {
  const { workload, keys } = assessment.input;
  const ids = wanted.map(({ dependency, stamp }) => snapshotId(dependency.source, stamp));
  const readings = await securing.provider.read(workload.namespace, ids, securing);
  const failures = new Map<string, string>();
  // One at a time, since concurrent creates conflict on a quota.
  for (const { dependency, stamp } of wanted) {
    const { source } = dependency;
    const id = snapshotId(source, stamp);
    const reading = readings.get(id);
    if (reading?.status === 'present' && verify(reading, workload.namespace, { source, stamp }, keys)) continue;
    const order = reading?.status === 'missing' ? orderFor(assessment, { dependency, stamp }) : undefined;
    const cause = order ? await securing.store.create(order, securing) : whyUnusable(reading, sourceName(id));
    if (cause !== undefined) failures.set(snapshotName(source, stamp), cause);
  }
  return failures;
}

/** How to make a stamp's snapshot; undefined unless the source still holds what the stamp stands for. */
export function orderFor({ input, plan }: Assessment, { dependency, stamp }: Pinned): Order | undefined {
  const { source, reading, rolls, extent, values } = dependency;
  const [current] = values;
  if (reading?.status !== 'present' || !rolls || !extent || !isPinned(current)) return undefined;
  const sameKeys = coverageOf(stamp) === coverageOf(current);
  // Under a key that is gone, the base is the record that the content has stayed the same.
  const vouched =
    stamp === plan.stamps[stampKey(source)] &&
    differInKeyAlone(stamp, current) &&
    values.includes(plan.state.base[source] ?? '');
  if (!(sameKeys && values.includes(stamp)) && !vouched) return undefined;
  const recipe: Recipe = { source, stamp, coverage: rolls, extent };
  return { namespace: input.workload.namespace, recipe, content: reading, keys: input.keys };
}
