import { createHmac, hash } from 'node:crypto';
import { sourceKind, sourceName, type SourceId } from '../source/id.ts';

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

export interface Subject {
  readonly namespace: string;
  readonly source: SourceId;
  readonly coverage: Coverage;
  /** Given for a pinned stamp. */
  readonly extent?: Extent | undefined;
  /** Undefined for an absent source. */
  readonly digests: ReadonlyMap<string, string> | undefined;
}

/** Changes the template when a rollout is due although the new stamps equal the old ones. */
export const NUDGE = 'restamp.dev/nudge';

const FORMAT = 'v1';
const PINNED_FORMAT = 'v1p';
const UNKEYED = 'sha256';
const ABSENT = 'absent';
const LONGEST_NAME = 63;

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
  return key.startsWith('configmap.restamp.dev/') || key.startsWith('secret.restamp.dev/') || key === NUDGE;
}

/** `<format>.<key id>.<coverage>.<digest>`. Without a key it is a plain hash, which is for ConfigMaps only. */
export function stampValue(subject: Subject, key?: ChecksumKey): string {
  const { extent } = subject;
  const coverage = shortHash(
    JSON.stringify(extent ? [subject.coverage, extent.required, extent.optional] : subject.coverage),
    8,
  );
  return [extent ? PINNED_FORMAT : FORMAT, key?.id ?? UNKEYED, coverage, digest(subject, key)].join('.');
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

/** Whether a difference between two values can only come from the content. */
export function comparable(a: string, b: string): boolean {
  return a.slice(0, a.lastIndexOf('.') + 1) === b.slice(0, b.lastIndexOf('.') + 1);
}

export function isAbsent(value: string | undefined): boolean {
  return value?.endsWith(`.${ABSENT}`) ?? false;
}

export function keyIdOf(value: string): string | undefined {
  return value.split('.')[1];
}

export function coverageOf(value: string): string | undefined {
  return value.split('.')[2];
}

/** Whether the stamp names a snapshot. */
export function isPinned(value: string | undefined): value is `v1p.${string}` {
  return value?.startsWith(`${PINNED_FORMAT}.`) ?? false;
}

/** Whether two values cover the same keys under different checksum keys. */
export function differInKeyAlone(a: string, b: string): boolean {
  return coverageOf(a) === coverageOf(b) && keyIdOf(a) !== keyIdOf(b);
}
