/** The results that the rows of `plan.ts` choose from. */
import { baselineOf, compareToBaseline, outgrewSnapshot, type Marks } from './baseline.ts';
import type { Decision } from './decision.ts';
import { changedKeys, type StringMap } from '../json.ts';
import { snapshotName, type PinLevel, type Unpinnable } from '../stamp/snapshot.ts';
import type { SourceId } from '../source/id.ts';
import { comparable, differInKeyAlone, isPinned, NUDGE, shortHash, stampKey } from '../stamp/stamp.ts';
import { formatState, NO_STATE, UNKNOWN, WAITING } from '../stamp/state.ts';
import type { Dependency } from './dependencies.ts';

export interface Facts {
  readonly old: Marks;
  readonly dependencies: readonly Dependency[];
  /** The pinning that a new template gets. */
  readonly pin: PinLevel | undefined;
  readonly unpinnable: Unpinnable;
}

/** One source's share of the marks. */
interface Entry {
  readonly stamp?: string | undefined;
  readonly base?: string | undefined;
  readonly rejected?: string | undefined;
}

export const DROP: Decision = { action: 'drop', stamps: {}, state: NO_STATE, drift: [], rejected: [] };

export function keep({ stamps, pin, state }: Marks): Decision {
  return { action: 'keep', stamps, pin, state, drift: [], rejected: [] };
}

/** Current stamps, for a template whose pods start now. */
export function stamp(facts: Facts): Decision {
  return assemble(facts, (dependency) => currentEntry(facts, dependency));
}

export function roll(facts: Facts, drift: readonly SourceId[]): Decision {
  const { old } = facts;
  const { stamps, state, ...rest } = stamp(facts);
  // A source can return to the content of a stamp that a base had overruled. The pods must restart all the same.
  const same = changedKeys(old.stamps, stamps).length === 0 && old.pin === facts.pin;
  const nudge: StringMap = same ? { [NUDGE]: shortHash(formatState(old.state) ?? '', 8) } : {};
  return {
    ...rest,
    action: 'roll',
    stamps: { ...stamps, ...nudge },
    state: { ...state, good: old.state.good ?? old.stamps, cause: drift },
    drift,
  };
}

/**
 * Takes the pinned ones of `earlier` stamps back. Other sources stay live. An undo rejects what the sources hold now; a
 * failure rejects only what was tried, since newer content may be its fix.
 */
export function revert(facts: Facts, earlier: StringMap, occasion: 'undo' | 'failure'): Decision {
  const { old } = facts;
  return assemble(facts, (dependency) => {
    const { source, values } = dependency;
    const taken = earlier[stampKey(source)];
    if (!dependency.pinnable || !isPinned(taken) || isUnpinnable(facts, source, taken))
      return currentEntry(facts, dependency);
    const [current] = values;
    const baseline = baselineOf(old, source) ?? '';
    const stays = taken === old.stamps[stampKey(source)];
    if (values.includes(taken) || (stays && values.includes(baseline)))
      return { stamp: taken, base: taken === current ? undefined : current };
    if (occasion === 'failure' && stays) return storedEntry(old, source);
    const tried = occasion === 'failure' && values.some((value) => comparable(value, baseline));
    return { stamp: taken, rejected: tried ? baseline : (current ?? UNKNOWN) };
  });
}

/** Restored pods start on whatever the sources hold now, so that is the base. Pinned ones start on their snapshots. */
export function adoptRestored(facts: Facts): Decision {
  const { old, dependencies } = facts;
  const compared = compareToBaseline(old, dependencies, []).state;
  const { state, rejected } = assemble(facts, (dependency) => {
    const { source } = dependency;
    const carried = old.stamps[stampKey(source)];
    if (isPinned(carried)) return { base: compared.base[source], rejected: compared.rejected[source] };
    const current = currentEntry(facts, dependency);
    return { base: current.base ?? (current.stamp === carried ? undefined : current.stamp) };
  });
  return { ...keep(old), state, rejected };
}

export function isUnpinnable({ unpinnable }: Facts, source: SourceId, value: string | undefined): boolean {
  return unpinnable.size > 0 && isPinned(value) && unpinnable.has(snapshotName(source, value));
}

function storedEntry({ stamps, state }: Marks, source: SourceId): Entry {
  return { stamp: stamps[stampKey(source)], base: state.base[source], rejected: state.rejected[source] };
}

function currentEntry(facts: Facts, dependency: Dependency): Entry {
  const { source, values, reading, missing } = dependency;
  const before = storedEntry(facts.old, source);
  const onSnapshot = dependency.pinnable && isPinned(before.stamp) && !isUnpinnable(facts, source, before.stamp);
  const [current] = values;
  if (current === undefined) return onSnapshot || !isPinned(before.stamp) ? before : {};
  if (missing && onSnapshot && standsIn(facts.old, dependency)) return before;
  if (missing) return { stamp: reading?.status === 'missing' ? undefined : current, base: WAITING };
  if (onSnapshot && stillRejected(before.rejected, values)) return { ...before, rejected: current };
  if (!isUnpinnable(facts, source, current)) return { stamp: current };
  return onSnapshot ? before : { stamp: values.find((value) => !isPinned(value)) };
}

/** Whether pods can start on their snapshot while something is missing. A whole copy of the source lacks it too. */
function standsIn(old: Marks, dependency: Dependency): boolean {
  return (
    !outgrewSnapshot(old, dependency) && !dependency.asExtra.includes(old.stamps[stampKey(dependency.source)] ?? '')
  );
}

/** A rejection lapses when the source or the covered keys change, but not when only the checksum key is lost. */
function stillRejected(rejection: string | undefined, values: readonly string[]): boolean {
  if (rejection === undefined) return false;
  return (
    rejection === UNKNOWN ||
    values.includes(rejection) ||
    (values.some((value) => differInKeyAlone(value, rejection)) &&
      !values.some((value) => comparable(value, rejection)))
  );
}

function assemble({ old, dependencies, pin }: Facts, entryOf: (dependency: Dependency) => Entry): Decision {
  const stamps: Record<string, string> = {};
  const base: Record<string, string> = {};
  const rejections: Record<string, string> = {};
  const rejected: SourceId[] = [];
  for (const dependency of dependencies.filter(({ rolls }) => rolls)) {
    const { source } = dependency;
    const entry = entryOf(dependency);
    if (entry.stamp !== undefined) stamps[stampKey(source)] = entry.stamp;
    if (entry.base !== undefined) base[source] = entry.base;
    if (entry.rejected === undefined) continue;
    rejections[source] = entry.rejected;
    rejected.push(source);
  }
  return {
    action: 'stamp',
    stamps,
    pin,
    state: { base, rejected: rejections, other: old.state.other },
    drift: [],
    rejected,
  };
}
