/** A source whose stamp names a snapshot. Whenever pods start, they get the snapshot, whatever the source holds. */
import { baselineOf, type Entry } from '../stamp/marks.ts';
import { lacksSnapshot, type Unpinnable } from '../stamp/snapshot.ts';
import { compareStamp, isCurrent, isUnderLostKey, type Stamp } from '../stamp/stamp.ts';
import { stampIn } from '../stamp/state.ts';
import type { Dependency } from './dependencies.ts';
import { live } from './live.ts';
import { entryFor, type Resolver, type Standing } from './resolver.ts';

export const pinned: Resolver = { standing, start, restore };

export function resolverFor({ stamp }: Entry): Resolver {
  return stamp?.pinned ? pinned : live;
}

function standing(entry: Entry, dependency: Dependency): Standing {
  // Pods from before `hot-reload` was set still mount a snapshot, which no refresh can change.
  if (compareStamp(entry.stamp, dependency.unlessHot) === 'changed') return 'drift';
  const found = live.standing(entry, dependency);
  // Pods that can start on their snapshot do not wait for the source.
  if (found === 'waiting' && dependency.pinnable && standsIn(entry, dependency)) return 'undecided';
  return (found === 'adopted' || found === 'rejected') && outgrewSnapshot(entry, dependency) ? 'drift' : found;
}

/** New pods stay on the snapshot for as long as the source offers nothing better. */
function start(entry: Entry, dependency: Dependency, unpinnable: Unpinnable): Entry {
  const { source, pinnable, values, missing } = dependency;
  const afresh = (): Entry => live.start({}, dependency, unpinnable);
  if (!pinnable || lacksSnapshot(unpinnable, source, entry.stamp)) return afresh();
  const [current] = values;
  if (!current) return entry;
  if (missing) return standsIn(entry, dependency) ? entry : afresh();
  if (stillRejected(entry, values)) return { ...entry, rejected: current };
  return lacksSnapshot(unpinnable, source, current) ? entry : { stamp: current };
}

/** Restored pods start on their snapshot, so the source is compared with it as for any running workload. */
function restore(entry: Entry, dependency: Dependency): Entry {
  return entryFor(standing(entry, dependency), entry, dependency);
}

/**
 * Whether the template reads other keys than its snapshot was made for. Unlike live pods, its pods did not get current
 * config when the template changed, so current config cannot be adopted as the base.
 */
function outgrewSnapshot({ stamp, base, rejected }: Entry, { pinnable, values, asExtra }: Dependency): boolean {
  const fits = (known: Stamp | undefined): boolean =>
    isCurrent(known, asExtra) ||
    isUnderLostKey(known, asExtra) ||
    values.some(({ coverage }) => coverage === known?.coverage);
  return pinnable && rejected?.type !== 'unknown' && ![stamp, stampIn(base), stampIn(rejected)].some(fits);
}

/** Whether pods can start on their snapshot while something is missing. A whole copy of the source lacks it too. */
function standsIn(entry: Entry, dependency: Dependency): boolean {
  return !outgrewSnapshot(entry, dependency) && !isCurrent(entry.stamp, dependency.asExtra);
}

/** A rejection lapses when the source or the covered keys change, but not when only the checksum key is lost. */
function stillRejected(entry: Entry, values: readonly Stamp[]): boolean {
  if (isCurrent(baselineOf(entry), values)) return false;
  const stamp = stampIn(entry.rejected);
  return entry.rejected?.type === 'unknown' || isCurrent(stamp, values) || isUnderLostKey(stamp, values);
}
