import type { StringMap } from '../json.ts';
import { matchesAny, type Pattern } from '../settings/peers.ts';
import type { PinLevel } from '../stamp/snapshot.ts';
import { isSourceId, type SourceId } from '../source/id.ts';
import { comparable, coverageOf, isPinned, keyIdOf, stampKey } from '../stamp/stamp.ts';
import { ACCEPTED, UNKNOWN, WAITING, type State } from '../stamp/state.ts';
import type { Dependency } from './dependencies.ts';

/** Restamp's marks on a workload. */
export interface Marks {
  readonly stamps: StringMap;
  /** The template's `restamp.dev/pin` label. */
  readonly pin?: PinLevel | undefined;
  readonly state: State;
}

export interface Comparison {
  /** The sources that hold other content than the template runs with, rejected content aside. */
  readonly drift: readonly SourceId[];
  /** The sources that still hold what was rolled back. */
  readonly rejected: readonly SourceId[];
  /** The state to record: current values for every source that had no comparable baseline. */
  readonly state: State;
  /** The Secrets whose baseline was made with a key that is gone, so that a change to them may have been missed. */
  readonly keyLost: readonly SourceId[];
}

type Standing = 'current' | 'drift' | 'rejected' | 'waiting' | 'undecided';

export function baselineOf({ stamps, state }: Marks, source: SourceId): string | undefined {
  return state.base[source] ?? stamps[stampKey(source)];
}

export function compareToBaseline(
  marks: Marks,
  dependencies: readonly Dependency[],
  patterns: readonly Pattern[],
): Comparison {
  const known = new Set<string>(dependencies.map(({ source }) => source));
  // A base stays while its stamp does: without it, that outdated stamp would be the baseline again. It also
  // stays for a source that a pattern tracked until it was deleted, since it may come back changed.
  const lasts = (source: string): boolean =>
    known.has(source) || (isSourceId(source) && (stampKey(source) in marks.stamps || matchesAny(patterns, source)));
  const base = new Map(Object.entries(marks.state.base).filter(([source]) => lasts(source)));
  const rejected = new Map(Object.entries(marks.state.rejected));
  const judged = dependencies.map((dependency) => ({ ...dependency, standing: standingOf(marks, dependency) }));
  for (const {
    source,
    values: [current = ''],
    standing,
  } of judged) {
    if (standing === 'waiting') base.set(source, WAITING);
    if (standing === 'rejected') rejected.set(source, current);
    if (standing !== 'current') continue;
    rejected.delete(source);
    if (current === marks.stamps[stampKey(source)]) base.delete(source);
    else base.set(source, current);
  }
  const sources = (keep: (dependency: (typeof judged)[number]) => boolean): SourceId[] =>
    judged.filter(keep).map(({ source }) => source);
  return {
    drift: sources(({ standing }) => standing === 'drift'),
    rejected: sources(({ standing }) => standing === 'rejected'),
    state: { ...marks.state, base: Object.fromEntries(base), rejected: Object.fromEntries(rejected) },
    keyLost: sources((dependency) => lostItsKey(marks, dependency)),
  };
}

/**
 * Whether the template reads other keys than its snapshot was made for. Unlike live pods, its pods did not get current
 * config when it changed, so current config cannot be adopted as the base.
 */
export function outgrewSnapshot({ stamps, state }: Marks, { source, pinnable, values, asExtra }: Dependency): boolean {
  const stamp = stamps[stampKey(source)];
  if (!pinnable || !isPinned(stamp)) return false;
  const fits = (known = ''): boolean =>
    known === UNKNOWN || asExtra.includes(known) || values.some((value) => coverageOf(value) === coverageOf(known));
  return ![stamp, state.base[source], state.rejected[source]].some((known) => fits(known));
}

function standingOf(marks: Marks, dependency: Dependency): Standing {
  const { source, values, missing, unlessHot } = dependency;
  // Pods from before `hot-reload` was set still mount a snapshot, which no refresh can change.
  const stamp = marks.stamps[stampKey(source)] ?? '';
  if (unlessHot.some((value) => comparable(value, stamp)) && !unlessHot.includes(stamp)) return 'drift';
  if (values.length === 0) return 'undecided';
  const baseline = baselineOf(marks, source) ?? WAITING;
  const differs = (known: string): boolean =>
    values.some((value) => comparable(value, known)) && !values.includes(known);
  if (missing)
    return values.includes(baseline) || differs(baseline) || source in marks.state.rejected ? 'undecided' : 'waiting';
  if (values.includes(baseline)) return 'current';
  if (outgrewSnapshot(marks, dependency)) return 'drift';
  const rejection = marks.state.rejected[source];
  if (rejection !== undefined) return rejection === ACCEPTED || differs(rejection) ? 'drift' : 'rejected';
  return differs(baseline) ? 'drift' : 'current';
}

function lostItsKey(marks: Marks, { source, values }: Dependency): boolean {
  const id = keyIdOf(marks.state.rejected[source] ?? baselineOf(marks, source) ?? '');
  return id !== undefined && values.length > 0 && !values.some((value) => keyIdOf(value) === id);
}
