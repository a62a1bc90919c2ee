import { LIMITS, pastLimit } from '../limits.ts';
import { contains } from '../lists.ts';
import { peersIgnore } from '../settings/peers.ts';
import type { Settings } from '../settings/settings.ts';
import { extentOf, type PinLevel } from '../stamp/snapshot.ts';
import { fileKeys, unseenKeys } from '../source/file-keys.ts';
import { sourceKind, type SourceId } from '../source/id.ts';
import { canBePinned, isOff, SOURCE_KINDS } from '../source/kinds.ts';
import { IGNORE_ON_SOURCE, type Reading, type Readings } from '../source/reading.ts';
import type { Coverage, Extent, Keyring, Shape, Stamp } from '../stamp/stamp.ts';
import type { Use } from '../source/uses.ts';
import type { Workload } from '../workload/workload.ts';
import { toldStamps, type ServerStamps } from './server-stamps.ts';
import { currentValues, seenValues } from './values.ts';

const OVER_LIMIT: Reading = { status: 'unchecked', cause: pastLimit(`${LIMITS.sources} sources`), overLimit: true };

/** The cluster keeps these current in every namespace, and their readers expect that. */
const CLUSTER_MANAGED: ReadonlySet<SourceId> = new Set(['configmap/kube-root-ca.crt', 'configmap/istio-ca-root-cert']);

const WHOLE: Shape = { coverage: 'all' };
const NOT_COVERED = { rolls: undefined, refreshes: undefined, files: undefined };

/** One source of a workload: what it holds now, and what Restamp does when that changes. */
export interface Dependency {
  readonly source: SourceId;
  readonly uses: readonly Use[];
  /** Undefined for a source that is not read, because the cluster manages it or Restamp does not follow its kind. */
  readonly reading: Reading | undefined;
  /** Why Restamp leaves it alone. */
  readonly untracked: 'ignored' | 'cluster-managed' | 'over-limit' | 'unfollowed' | undefined;
  /** The keys whose change needs a rollout, and those whose change needs only fresh files. */
  readonly rolls: Coverage | undefined;
  readonly refreshes: Coverage | undefined;
  /**
   * Set if the app is told to reload it: the stamps of the keys in `refreshes`, under the current key and then the
   * previous one. Empty if it could not be read.
   */
  readonly loads: readonly Stamp[] | undefined;
  /** Where env reads it: the keys of `rolls` that are mounted too, and the binary keys that are not, and so do not count. */
  readonly files: readonly string[] | undefined;
  readonly unseen: ReadonlySet<string>;
  /** Whether pods get it from a snapshot, where they can. */
  readonly pinnable: boolean;
  readonly extent: Extent | undefined;
  readonly missingKeys: readonly string[];
  /** Whether pods cannot start, for lack of the source or of a key. */
  readonly missing: boolean;
  /**
   * Its current stamp, then its equals under the previous key, other pinning and earlier settings. Empty if it gets none, or
   * could not be read.
   */
  readonly values: readonly Stamp[];
  /** For a hot-reloaded source, the pinned stamps that it would have otherwise. */
  readonly unlessHot: readonly Stamp[];
  /** For a pinnable source, the stamps that it would have under `extra`. */
  readonly asExtra: readonly Stamp[];
  /**
   * For a live Secret, the class that syncs it, if the workload rolls for that class. Every pod's driver writes its own
   * files to the Secret, so its content goes back and forth during one rotation, and only the class's change counts.
   */
  readonly syncedBy?: SourceId;
  /** Set on a class that has no baseline yet, while a change of a Secret that it syncs has still to roll. */
  readonly awaitsSecret?: true;
}

/** Whether the source should get a stamp, but it or the checksum key could not be read. */
export function isUnread({ rolls, values }: Dependency): boolean {
  return rolls !== undefined && values.length === 0;
}

/** The same, for a source that gets a stamp or that the app reloads. */
export function isUnknown(dependency: Dependency): boolean {
  return isUnread(dependency) || dependency.loads?.length === 0;
}

/** The keys whose change Restamp delivers, by a rollout or by a reload. */
export function deliveredKeys({ rolls, refreshes, loads }: Dependency): Coverage | undefined {
  if (!loads || !refreshes) return rolls;
  return rolls === 'all' || refreshes === 'all' ? 'all' : [...new Set([...(rolls ?? []), ...refreshes])].sort();
}

/** Whether its lack keeps Restamp from rolling. A report can see that an unfollowed source is missing, but Restamp cannot. */
export function isAwaited({ missing, untracked }: Dependency): boolean {
  return missing && untracked !== 'unfollowed';
}

export function isClusterManaged(source: SourceId): boolean {
  return CLUSTER_MANAGED.has(source);
}

function allSources(workload: Workload, settings: Settings): SourceId[] {
  if (workload.overLimit ?? settings.overLimit) return [];
  const named = new Set([...workload.uses.map((use) => use.source), ...settings.extra]);
  return [...named].filter((source) => !isOff(sourceKind(source), settings.sourceKinds));
}

/** The sources that a plan needs readings of. Ignored ones count, since pods cannot start without them. */
export function sourcesToRead(workload: Workload, settings: Settings): SourceId[] {
  return allSources(workload, settings)
    .filter((source) => !CLUSTER_MANAGED.has(source) || settings.extra.has(source))
    .slice(0, LIMITS.sources);
}

export interface Inputs {
  readonly workload: Workload;
  readonly settings: Settings;
  readonly readings: Readings;
  readonly keys: Keyring | undefined;
  readonly serverStamps?: ServerStamps | undefined;
}

/** `everPinned` says whether pinned values can occur at all; most workloads are spared computing them. */
export function findDependencies(
  { workload, settings, readings, keys, serverStamps }: Inputs,
  pin: PinLevel | undefined,
  everPinned: boolean,
): Dependency[] {
  const usesOf = new Map<SourceId, Use[]>(allSources(workload, settings).map((source) => [source, []]));
  for (const use of workload.uses) usesOf.get(use.source)?.push(use);
  const reloaded = new Set(settings.reload?.sources);
  const loadsOf = (read: Pick<Dependency, 'source' | 'reading'>, mounted: Coverage | undefined): Stamp[] | undefined =>
    mounted && reloaded.has(read.source) ? currentValues(workload.namespace, read, mounted, keys) : undefined;
  return [...usesOf].map(([source, uses]): Dependency => {
    const reading = readingOf(source, settings, readings);
    const untracked = whyOutOfReach(source, settings, reading) ?? whyUntracked(source, settings, reading);
    const { rolls, refreshes, files } = untracked ? NOT_COVERED : coverageOf(source, uses, settings);
    const { missing, missingKeys } = whatIsMissing(uses, reading);
    const pinnable = isPinnedAt(pin, source) && uses.length > 0 && rolls !== undefined && !refreshes;
    const formats = !everPinned ? [false] : pinnable && !missing ? [true, false] : [false, true];
    const valuesOf = ({ coverage, files: mounted }: Shape, pinned: boolean): Stamp[] => {
      const extent = pinned ? extentOf(uses, coverage) : undefined;
      return seenValues(workload.namespace, { source, reading }, { coverage, files: mounted, extent }, keys);
    };
    const own = rolls ? formats.flatMap((pinned) => valuesOf({ coverage: rolls, files }, pinned)) : [];
    const earlier = (rolls ? earlierShapes(source, uses, { coverage: rolls, files }) : []).flatMap((shape) =>
      formats.filter((pinned) => !pinned || shape.pinnable).flatMap((pinned) => valuesOf(shape, pinned)),
    );
    const values = [...own, ...earlier.filter(({ scheme }) => !own.some((value) => value.scheme === scheme))];
    const extent = pinnable ? extentOf(uses, rolls) : undefined;
    const unseen = unseenKeys(reading, rolls, files);
    const whole = everPinned && refreshes ? [WHOLE, shapeOf(source, uses) ?? WHOLE] : [];
    const unlessHot = whole.flatMap((shape) => valuesOf(shape, true));
    const told = toldStamps(serverStamps, { source, reading, rolls, files });
    const loads = loadsOf({ source, reading }, refreshes);
    const asExtra = pinnable ? valuesOf(WHOLE, true) : [];
    // One literal with no spread, since this runs for every source of every write.
    return {
      source,
      uses,
      reading,
      untracked,
      rolls,
      refreshes,
      files,
      loads,
      unseen,
      pinnable,
      extent,
      missing,
      missingKeys,
      values,
      unlessHot,
      asExtra,
      ...told,
    };
  });
}

export function isPinnedAt(pin: PinLevel | undefined, source: SourceId): boolean {
  const kind = sourceKind(source);
  return (pin === 'all' || (pin === 'configmaps' && !SOURCE_KINDS[kind].confidential)) && canBePinned(kind);
}

function readingOf(source: SourceId, settings: Settings, readings: Readings): Reading | undefined {
  if (CLUSTER_MANAGED.has(source) && !settings.extra.has(source)) return undefined;
  return readings.get(source) ?? (isFollowed(source, settings) ? OVER_LIMIT : undefined);
}

function isFollowed(source: SourceId, { sourceKinds }: Settings): boolean {
  return sourceKinds.includes(sourceKind(source));
}

function whyOutOfReach(source: SourceId, settings: Settings, reading: Reading | undefined): Dependency['untracked'] {
  if (!isFollowed(source, settings)) return 'unfollowed';
  return reading === OVER_LIMIT ? 'over-limit' : undefined;
}

function whyUntracked(source: SourceId, settings: Settings, reading: Reading | undefined): Dependency['untracked'] {
  const content = reading?.status === 'present' ? reading : undefined;
  const annotations = content?.annotations ?? {};
  if (settings.ignore.has(source) || annotations[IGNORE_ON_SOURCE] === 'true' || peersIgnore(annotations))
    return 'ignored';
  // An unread source may carry the annotation that selects it.
  if (
    reading &&
    reading.status !== 'unchecked' &&
    !settings.extra.has(source) &&
    !settings.selects(source, annotations)
  )
    return 'ignored';
  return !reading || (content?.serviceAccountToken && !settings.extra.has(source)) ? 'cluster-managed' : undefined;
}

function coverageOf(
  source: SourceId,
  uses: readonly Use[],
  settings: Settings,
): Pick<Dependency, 'rolls' | 'refreshes' | 'files'> {
  const hot = settings.hotReload === 'all' || settings.hotReload.has(source);
  const refreshed = (use: Use): boolean => hot && use.via === 'directory';
  const refreshes = union(uses.filter(refreshed));
  // `extra` asks for the whole source, but does not undo a hot reload of it.
  const whole = settings.extra.has(source) && !refreshes;
  const fixed = uses.filter((use) => !refreshed(use));
  const shape = whole ? WHOLE : shapeOf(source, fixed);
  return { rolls: shape?.coverage, files: shape?.files, refreshes };
}

function shapeOf(source: SourceId, uses: readonly Use[]): Shape | undefined {
  const coverage = union(uses);
  return coverage && { coverage, files: fileKeys(source, uses, coverage) };
}

/**
 * What a stamp covered before `extra` was set or `hot-reload` removed, so that a change with that write is not lost.
 * Hot reload narrows no snapshot, so a pinned stamp that leaves out a use is an earlier template's.
 */
function earlierShapes(source: SourceId, uses: readonly Use[], now: Shape): (Shape & { pinnable: boolean })[] {
  const size = (keys: Coverage | undefined): number => (keys === 'all' ? Infinity : (keys?.length ?? Infinity));
  const isNarrower = ({ coverage, files }: Shape): boolean =>
    size(coverage) === size(now.coverage) ? size(files) < size(now.files) : size(coverage) < size(now.coverage);
  return [uses, uses.filter((use) => use.via !== 'directory')].flatMap((some) => {
    const shape = shapeOf(source, some);
    return shape && isNarrower(shape) ? [{ ...shape, pinnable: some === uses }] : [];
  });
}

export function union(uses: readonly Use[]): Coverage | undefined {
  if (uses.some((use) => use.keys === 'all')) return 'all';
  const keys = new Set(uses.flatMap((use) => use.keys));
  return keys.size > 0 ? [...keys].sort() : undefined;
}

function whatIsMissing(
  uses: readonly Use[],
  reading: Reading | undefined,
): Pick<Dependency, 'missing' | 'missingKeys'> {
  const required = uses.filter((use) => !use.optional);
  if (reading?.status !== 'present') {
    return { missing: reading?.status === 'missing' && required.length > 0, missingKeys: [] };
  }
  const lacks = (use: Use, key: string): boolean =>
    !reading.digests.has(key) || (use.via === 'env' && contains(reading.binaryKeys, key));
  const missingKeys = [...new Set(required.flatMap((use) => use.needs.filter((key) => lacks(use, key))))];
  return { missing: missingKeys.length > 0, missingKeys };
}
