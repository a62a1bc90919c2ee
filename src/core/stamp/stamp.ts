import { createHmac, hash } from 'node:crypto';
import type { StringMap } from '../json.ts';
import { sourceKind, sourceName, type SourceId } from '../source/id.ts';
import { SOURCE_KIND_NAMES } from '../source/kinds.ts';

/** Which keys of a source count. A list is sorted and has no repeats. */
export type Coverage = 'all' | readonly string[];

/** The keys that a pinned pod does not read, but that its volumes list and so its snapshot must have. Sorted. */
export interface Extent {
  readonly required: readonly string[];
  readonly optional: readonly string[];
}

export interface ChecksumKey {
  readonly id: string;
  readonly bytes: Uint8Array;
}

/** `previous` is the key before a rotation. It lets older values be compared, so a rotation misses no change. */
export interface Keyring {
  readonly current: ChecksumKey;
  readonly previous?: ChecksumKey | undefined;
}

/** Which of a source's keys a stamp is about. */
export interface Shape {
  readonly coverage: Coverage;
  /** Given for a pinned stamp. */
  readonly extent?: Extent | undefined;
  /** If given, no binary key counts but these, which are the ones that the pod mounts. */
  readonly files?: readonly string[] | undefined;
  /** See `Rotating`. */
  readonly lineage?: number | undefined;
}

export interface Subject extends Shape {
  readonly namespace: string;
  readonly source: SourceId;
  /** Undefined for an absent source. */
  readonly digests: ReadonlyMap<string, string> | undefined;
}

/** The value of a stamp annotation, `<format>.<key id>.<coverage>.<digest>`, taken apart. */
export interface Stamp {
  readonly type: 'stamp';
  readonly text: string;
  /** Everything but the digest. Two stamps of one scheme differ only if the source's content does. */
  readonly scheme: string;
  /** Whether the stamp names a snapshot. */
  readonly pinned: boolean;
  readonly keyId: string | undefined;
  /** A hash of the keys that the stamp covers. */
  readonly coverage: string | undefined;
  /** Whether the source, or every covered key of it, was absent. */
  readonly absent: boolean;
}

/** Changes the template when a rollout is due although the new stamps equal the old ones. */
export const NUDGE = 'restamp.dev/nudge';
/**
 * Stands among a workload's stamps for its template's `metadata.generation`, which is no annotation and reaches no pod.
 * Raising it restarts the pods of a template that has no room for stamps.
 */
export const GENERATION = 'metadata.generation';

const FORMAT = 'v1';
const PINNED_FORMAT = 'v1p';
const UNKEYED = 'sha256';
const ABSENT = 'absent';
const LONGEST_NAME = 63;
const PREFIXES = SOURCE_KIND_NAMES.map((kind) => `${kind}.restamp.dev/`);
/** The coverage of most stamps, and the one that is also computed for each ConfigMap in an `envFrom`. */
const ALL_KEYS = shortHash(JSON.stringify('all'), 8);
const ALL_KEYS_NO_FILES = shortHash(JSON.stringify({ keys: 'all', files: [] }), 8);

const wholeDigests = new WeakMap<object, Map<string, string>>();
const stampsIds = new WeakMap<StringMap, string>();

export function shortHash(value: string | Uint8Array, length: number): string {
  return hash('sha256', value).slice(0, length);
}

export function checksumKey(bytes: Uint8Array): ChecksumKey {
  return { id: createHmac('sha256', bytes).update('restamp key id').digest('hex').slice(0, 8), bytes };
}

/** The template annotation that holds a source's stamp. */
export function stampKey(source: SourceId): string {
  const name = sourceName(source);
  const prefix = `${sourceKind(source)}.restamp.dev/`;
  if (name.length <= LONGEST_NAME && /^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/.test(name)) return prefix + name;
  // No source's name has an underscore, so a shortened name cannot collide with a real one.
  const stem = name.replace(/[^-.a-z0-9]/g, '').replace(/^[-.]+/, '') || 'x';
  return `${prefix}${stem.slice(0, LONGEST_NAME - 13)}_${shortHash(name, 12)}`;
}

export function isStampKey(key: string): boolean {
  return key === NUDGE || PREFIXES.some((prefix) => key.startsWith(prefix));
}

/** `<format>.<key id>.<coverage>.<digest>`. Without a key it is a plain hash, which is for ConfigMaps only. */
export function stampValue(subject: Subject, key?: ChecksumKey): string {
  const format = subject.extent ? PINNED_FORMAT : FORMAT;
  return [format, key?.id ?? UNKEYED, coverageHash(subject), rememberedDigest(subject, key)].join('.');
}

/** The same stamp, with a coverage that says which binary keys count, or which count of rotations it is from. */
export function withFiles({ text }: Stamp, shape: Shape): Stamp {
  return parseStamp(text.split('.').with(2, coverageHash(shape)).join('.'));
}

export function coverageHash({ coverage, extent, files, lineage }: Shape): string {
  const keys = files || lineage !== undefined ? { keys: coverage, files, lineage } : coverage;
  if (keys === 'all' && !extent) return ALL_KEYS;
  if (coverage === 'all' && files?.length === 0 && lineage === undefined && !extent) return ALL_KEYS_NO_FILES;
  return shortHash(JSON.stringify(extent ? [keys, extent.required, extent.optional] : keys), 8);
}

/** Most consumers need the digest of all keys, at every write and every look, so it lives as long as the reading. */
function rememberedDigest(subject: Subject, key: ChecksumKey | undefined): string {
  const { namespace, source, coverage, digests } = subject;
  if (coverage !== 'all' || !digests) return digest(subject, key);
  const known = wholeDigests.get(digests) ?? new Map<string, string>();
  const id = key ? `${key.id} ${namespace} ${source}` : '';
  const value = known.get(id) ?? digest(subject, key);
  wholeDigests.set(digests, known.set(id, value));
  return value;
}

function digest({ namespace, source, coverage, digests }: Subject, key: ChecksumKey | undefined): string {
  if (!digests) return ABSENT;
  const keys = coverage === 'all' ? [...digests.keys()].sort() : coverage.filter((name) => digests.has(name));
  // A container cannot tell a source that has none of its keys from no source.
  if (coverage !== 'all' && keys.length === 0) return ABSENT;
  const entries = keys.map((name) => [name, digests.get(name)]);
  if (!key) return shortHash(JSON.stringify(entries), 32);
  const hmac = createHmac('sha256', key.bytes).update(JSON.stringify([namespace, source, entries]));
  return hmac.digest('hex').slice(0, 32);
}

/** Text of an unknown format still parses. It keeps its bytes, and is comparable with no stamp of this version. */
export function parseStamp(text: string): Stamp {
  const [, keyId, coverage] = text.split('.');
  return {
    type: 'stamp',
    text,
    scheme: text.slice(0, text.lastIndexOf('.') + 1),
    pinned: text.startsWith(`${PINNED_FORMAT}.`),
    keyId,
    coverage,
    absent: text.endsWith(`.${ABSENT}`),
  };
}

/** A source's stamp among the annotations of a pod or a pod template. */
export function stampOf(annotations: StringMap, source: SourceId): Stamp | undefined {
  const text = annotations[stampKey(source)];
  return text === undefined ? undefined : parseStamp(text);
}

/** A short hash of a template's stamps, which tells one config rollout from the next. One look asks many times. */
export function stampsId(stamps: StringMap): string {
  const id =
    stampsIds.get(stamps) ?? shortHash(JSON.stringify(Object.entries(stamps).sort(([a], [b]) => (a < b ? -1 : 1))), 16);
  stampsIds.set(stamps, id);
  return id;
}

/**
 * How an earlier stamp relates to the stamps that the source would get now. It is `incomparable` when it was made with
 * another checksum key or covers other keys, and so says nothing about the content.
 */
export function compareStamp(earlier: Stamp | undefined, now: readonly Stamp[]): 'same' | 'changed' | 'incomparable' {
  if (now.some(({ text }) => text === earlier?.text)) return 'same';
  return now.some(({ scheme }) => scheme === earlier?.scheme) ? 'changed' : 'incomparable';
}

export function isCurrent(earlier: Stamp | undefined, now: readonly Stamp[]): boolean {
  return compareStamp(earlier, now) === 'same';
}

/** Whether an earlier stamp covers the same keys as one of these, but was made with a checksum key that is gone. */
export function isUnderLostKey(earlier: Stamp | undefined, now: readonly Stamp[]): boolean {
  return (
    compareStamp(earlier, now) === 'incomparable' &&
    now.some(({ coverage, keyId }) => coverage === earlier?.coverage && keyId !== earlier?.keyId)
  );
}
