import { list, object, parseJson, text, type StringMap } from '../json.ts';
import { contains } from '../lists.ts';
import type { SourceId } from '../source/id.ts';
import { parseStamp, shortHash, stampKey, type Coverage, type Extent, type Stamp } from './stamp.ts';
import { isEnv, type Use } from '../source/uses.ts';

export const PIN_LEVELS = ['configmaps', 'all'] as const;
export type PinLevel = (typeof PIN_LEVELS)[number];
export const PIN_SETTINGS = ['none', ...PIN_LEVELS] as const;
export type PinSetting = (typeof PIN_SETTINGS)[number];

/** The setting, and the template label by which the Pod webhook selects pods. */
export const PIN = 'restamp.dev/pin';
/** Set once on a workload to let rejected content roll after all. Restamp removes it again. */
export const ACCEPT = 'restamp.dev/accept';
export const SNAPSHOT_LABEL = 'restamp.dev/snapshot';
/** On a snapshot: its `Recipe`, as JSON. */
export const SNAPSHOT_OF = 'restamp.dev/snapshot-of';

/** What a snapshot is a copy of. Everything but the stamp is also hashed into the stamp. */
export interface Recipe {
  readonly source: SourceId;
  readonly stamp: string;
  readonly coverage: Coverage;
  readonly extent: Extent;
  /** If given, the snapshot has no binary key but these. */
  readonly files?: readonly string[] | undefined;
}

/** Why a snapshot does not exist and cannot be made. */
export interface SnapshotFailure {
  readonly cause: string;
  /** Set when the source was written between the plan and the copy. A new plan will succeed. */
  readonly sourceChanged?: true;
}

/** The snapshots that cannot be had, by name. */
export type Unpinnable = ReadonlyMap<string, SnapshotFailure>;

/** It follows from a stamp annotation alone, so any Pod or old revision tells which snapshots it needs. */
function snapshotNameFor(key: string, stamp: string): string {
  const stem = key
    .slice(key.indexOf('/') + 1)
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 38)
    .replace(/-$/, '');
  return `restamp-${stem}-${shortHash(`${key}=${stamp}`, 16)}`;
}

export function snapshotName(source: SourceId, stamp: string): string {
  return snapshotNameFor(stampKey(source), stamp);
}

/** Whether a stamp names a snapshot that cannot be had. */
export function lacksSnapshot(unpinnable: Unpinnable, source: SourceId, stamp: Stamp | undefined): boolean {
  return unpinnable.size > 0 && stamp?.pinned === true && unpinnable.has(snapshotName(source, stamp.text));
}

export function isSnapshotName(name: string): boolean {
  return /^restamp-.+-[0-9a-f]{16}$/.test(name);
}

export function snapshotsNamedBy(stamps: StringMap): string[] {
  return Object.entries(stamps).flatMap(([key, stamp]) =>
    parseStamp(stamp).pinned ? [snapshotNameFor(key, stamp)] : [],
  );
}

/** An optional source that was absent needs no snapshot: a reference to a name that nothing has keeps it absent. */
export function needsNoSnapshot(stamp: Stamp, uses: readonly Use[]): boolean {
  return stamp.absent && uses.every((use) => use.optional);
}

export function extentOf(uses: readonly Use[], coverage: Coverage): Extent {
  const beyond = (some: readonly Use[]): string[] =>
    coverage === 'all'
      ? []
      : [...new Set(some.flatMap((use) => use.needs))].filter((key) => !contains(coverage, key)).sort();
  const required = beyond(uses.filter((use) => !use.optional));
  return { required, optional: beyond(uses).filter((key) => !contains(required, key)) };
}

export function holdsKey({ coverage, extent }: Recipe, key: string): boolean {
  return coverage === 'all' || [coverage, extent.required, extent.optional].some((keys) => contains(keys, key));
}

function covers(coverage: Coverage, key: string): boolean {
  return coverage === 'all' || contains(coverage, key);
}

/** Whether a snapshot has all that a use reads or needs. An injected sidecar may want more than the template did. */
export function serves(recipe: Recipe, use: Use): boolean {
  const { keys, needs } = use;
  const { files } = recipe;
  const mountable = (key: string): boolean => contains(files ?? [], key) || !covers(recipe.coverage, key);
  if (files && !isEnv(use) && (keys === 'all' || ![...keys, ...needs].every(mountable))) return false;
  return recipe.coverage === 'all' || (keys !== 'all' && [...keys, ...needs].every((key) => holdsKey(recipe, key)));
}

/** The recipe of an object that says it is the snapshot of this stamp. */
export function parseRecipe(annotations: StringMap, source: SourceId, stamp: string): Recipe | undefined {
  const claimed = object(parseJson(annotations[SNAPSHOT_OF] ?? ''));
  if (claimed.source !== source || claimed.stamp !== stamp) return undefined;
  const keys = (value: unknown): string[] => list(value).map(text);
  const { required, optional } = object(claimed.extent);
  const coverage = claimed.coverage === 'all' ? 'all' : keys(claimed.coverage);
  const files = claimed.files === undefined ? {} : { files: keys(claimed.files) };
  return { source, stamp, coverage, extent: { required: keys(required), optional: keys(optional) }, ...files };
}
