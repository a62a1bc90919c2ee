/** What the rows of the decision table work with, and the questions that they ask about each source. */
import type { Entry, Marks } from '../stamp/marks.ts';
import type { PinLevel, Unpinnable } from '../stamp/snapshot.ts';
import type { Dependency } from './dependencies.ts';

export interface Facts {
  /** The marks that the workload had before this write. */
  readonly old: Marks;
  readonly dependencies: readonly Dependency[];
  /** The pinning that a new template gets. */
  readonly pin: PinLevel | undefined;
  readonly unpinnable: Unpinnable;
}

/** How a source's content relates to what the template's pods run. */
export type Standing =
  /** The pods run this content. */
  | 'current'
  /** Nothing comparable says what the pods run, so they are taken to run this content. */
  | 'adopted'
  /** The content has changed, and the pods must restart to get it. */
  | 'drift'
  /** The source still holds content that was rolled back. */
  | 'rejected'
  /** The pods cannot start until the source, or a key of it, appears. */
  | 'waiting'
  /** The source is unread, untracked or missing for now, so its entry stays as it is. */
  | 'undecided';

/** There are two: `live` for a source that pods read directly, and `pinned` for one that they get from a snapshot. */
export interface Resolver {
  /** The source's standing while the template stays as it is. */
  standing(entry: Entry, dependency: Dependency): Standing;
  /** The source's entry for a template whose pods start now. */
  start(entry: Entry, dependency: Dependency, unpinnable: Unpinnable): Entry;
  /** The source's entry for a workload that comes back from a backup with this entry. The stamp must not change. */
  restore(entry: Entry, dependency: Dependency, unpinnable: Unpinnable): Entry;
}

/** The entry to store for a standing. It follows a rotation of the checksum key, and never changes the stamp. */
export function entryFor(standing: Standing, entry: Entry, { values: [current] }: Dependency): Entry {
  switch (standing) {
    case 'current':
    case 'adopted':
      return { stamp: entry.stamp, base: current?.text === entry.stamp?.text ? undefined : current };
    case 'rejected':
      return { ...entry, rejected: current };
    case 'waiting':
      return { ...entry, base: { type: 'waiting' } };
    case 'drift':
    case 'undecided':
      return entry;
  }
}
