/**
 * A Secret's stamp is bound to its namespace, so after a restore into another namespace it looks like a change. Live
 * sources are simply adopted then. For a pinned Secret, the restored snapshot says what the stamp stands for.
 */
import { sourceKind, type SourceId } from '../source/id.ts';
import { SOURCE_KINDS } from '../source/kinds.ts';
import type { Content, Readings } from '../source/reading.ts';
import { baselineOf, entryOf, type Entry } from '../stamp/marks.ts';
import { snapshotName } from '../stamp/snapshot.ts';
import { isCurrent, type Stamp } from '../stamp/stamp.ts';
import { stampIn } from '../stamp/state.ts';
import { findDependencies, type Dependency } from './dependencies.ts';
import { withStoredMarks, type Plan, type PlanInput } from './plan.ts';
import { storedWorkload } from './write.ts';

/** The snapshots that `rebased` reads. There are none unless a restored workload's pinned Secret differs. */
export function snapshotsToCompare({ workload }: PlanInput, plan: Plan): SourceId[] {
  if (workload.restoreName === undefined) return [];
  return differing(plan).flatMap(({ source }) => idsOf(source, entryOf(plan.old, source)));
}

/** Gives each stamp from another namespace a base, and each rejection a value, that can be compared in this one. */
export function rebased(input: PlanInput, plan: Plan, snapshots: Readings): PlanInput {
  const old = storedWorkload(input.workload, input.write);
  const base = { ...old.state.base };
  const rejected = { ...old.state.rejected };
  const readings = new Map(input.readings);
  for (const dependency of differing(plan)) {
    const { source } = dependency;
    const entry = entryOf(old, source);
    // Taken for absent, an unread snapshot would restart the pods. So the source counts as unread too.
    const unread = idsOf(source, entry)
      .map((id) => snapshots.get(id))
      .find((reading) => reading?.status === 'unchecked');
    if (unread) {
      readings.set(source, unread);
      continue;
    }
    const snapshot = snapshotOf(snapshots, source, entry.stamp);
    const runs = snapshot?.restored ? valuesHere(input, plan, dependency, snapshot) : [];
    const [here] = runs;
    if (!here || here.coverage !== entry.stamp?.coverage || isCurrent(baselineOf(entry), runs)) continue;
    base[source] = here;
    const refused = stampIn(entry.rejected);
    if (!refused) continue;
    const copy = snapshotOf(snapshots, source, refused);
    rejected[source] = (copy && valuesHere(input, plan, dependency, copy)[0]) ?? { type: 'unknown' };
  }
  return withStoredMarks({ ...input, readings }, { ...old, state: { ...old.state, base, rejected } });
}

function differing({ old, dependencies }: Plan): Dependency[] {
  return dependencies.filter(({ source, pinnable, values }) => {
    const entry = entryOf(old, source);
    const keyed = SOURCE_KINDS[sourceKind(source)].confidential;
    return keyed && pinnable && entry.stamp?.pinned && values.length > 0 && !isCurrent(baselineOf(entry), values);
  });
}

function idsOf(source: SourceId, { stamp, rejected }: Entry): SourceId[] {
  return [stamp, stampIn(rejected)].flatMap((each) => (each ? [idOf(source, each)] : []));
}

function idOf(source: SourceId, stamp: Stamp): SourceId {
  return `${sourceKind(source)}/${snapshotName(source, stamp.text)}`;
}

function snapshotOf(readings: Readings, source: SourceId, stamp: Stamp | undefined): Content | undefined {
  const reading = stamp && readings.get(idOf(source, stamp));
  return reading?.status === 'present' && reading.immutable ? reading : undefined;
}

/** The stamps that the source would get if it held the snapshot's content. */
function valuesHere(
  input: PlanInput,
  { pin }: Plan,
  { source, reading, uses }: Dependency,
  snapshot: Content,
): readonly Stamp[] {
  const annotations = reading?.status === 'present' ? reading.annotations : {};
  const readings = new Map([[source, { ...snapshot, annotations }]]);
  // It leaves out the other sources, or the time would grow with their square.
  const settings = { ...input.settings, extra: new Set(input.settings.extra.has(source) ? [source] : []) };
  const alone = { ...input, workload: { ...input.workload, uses }, settings, readings };
  return findDependencies(alone, pin, true)[0]?.values ?? [];
}
