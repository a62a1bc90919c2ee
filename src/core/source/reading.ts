import { createHash } from 'node:crypto';
import { at, object, objects, stringMap, text, type Json, type StringMap } from '../json.ts';
import { isPeerKey } from '../settings/peers.ts';
import type { SourceId } from './id.ts';
import { DATA_FIELD_NAMES, SOURCE_KINDS, type SourceKind } from './kinds.ts';

/** What Restamp remembers of a source: digests, never values. */
export interface Content {
  readonly status: 'present';
  /** The SHA-256 of each key's bytes. */
  readonly digests: ReadonlyMap<string, string>;
  /** The keys under `binaryData`, which the kubelet does not offer as env. */
  readonly binaryKeys: readonly string[];
  readonly immutable: boolean;
  readonly serviceAccountToken: boolean;
  /** Only the annotations that steer Restamp. */
  readonly annotations: StringMap;
  /** Differs after any write, and after deletion and recreation. */
  readonly version: string;
  /** The latest write that the object records, in epoch milliseconds, to the second. */
  readonly modifiedAt: number | undefined;
  /** The same, among the writers that own any of its keys. */
  readonly dataModifiedAt: number | undefined;
  readonly createdAt: number | undefined;
}

/** A source that could not be read, so nothing is known of it. */
export interface Unchecked {
  readonly status: 'unchecked';
  /** For messages only. */
  readonly cause: string;
  /** Whether the reader lacks permission, so that trying again will not help. */
  readonly forbidden?: boolean;
}

export type Reading = Content | { readonly status: 'missing' } | Unchecked;

export type Readings = ReadonlyMap<SourceId, Reading>;

/** The settings that a source takes. */
export const IGNORE_ON_SOURCE = 'restamp.dev/ignore';
export const HALT_ON_SOURCE = 'restamp.dev/halt';

export const MISSING: Reading = { status: 'missing' };

/** The same for any two sources with the same bytes. It has no key, so for a Secret it must never leave the process. */
export function contentId(reading: Reading | undefined): string {
  if (reading?.status !== 'present') return '';
  const entries = [...reading.digests].sort(([a], [b]) => (a < b ? -1 : 1));
  return createHash('sha256').update(JSON.stringify(entries)).digest('hex');
}

export function versionOf(resource: Json): string {
  return `${text(at(resource, 'metadata', 'uid'))}/${text(at(resource, 'metadata', 'resourceVersion'))}`;
}

/** Each key's bytes, as a container gets them. `stringData` occurs in manifests only, and wins as it does there. */
function sourceBytes(kind: SourceKind, resource: Json): Map<string, Buffer> {
  return new Map(
    SOURCE_KINDS[kind].dataFields.flatMap(({ name, encoding }) =>
      Object.entries(object(resource[name])).map(([key, value]) => [key, Buffer.from(text(value), encoding)] as const),
    ),
  );
}

export function digestSource(kind: SourceKind, resource: Json): Content {
  const metadata = object(resource.metadata);
  const digests = new Map<string, string>();
  for (const [key, bytes] of sourceBytes(kind, resource)) {
    digests.set(key, createHash('sha256').update(bytes).digest('hex'));
    bytes.fill(0);
  }
  const writes = objects(metadata.managedFields);
  const dataWrites = writes.filter(({ fieldsV1 }) => DATA_FIELD_NAMES.some((name) => `f:${name}` in object(fieldsV1)));
  return {
    status: 'present',
    digests,
    binaryKeys: Object.keys(object(resource.binaryData)),
    immutable: resource.immutable === true,
    serviceAccountToken: resource.type === 'kubernetes.io/service-account-token',
    annotations: stringMap(metadata.annotations, (key) => key.startsWith('restamp.dev/') || isPeerKey(key)),
    version: versionOf(resource),
    modifiedAt: latest([metadata.creationTimestamp, ...writes.map(({ time }) => time)]),
    dataModifiedAt: latest(dataWrites.map(({ time }) => time)),
    createdAt: latest([metadata.creationTimestamp]),
  };
}

function latest(values: readonly unknown[]): number | undefined {
  const times = values.map((time) => Date.parse(text(time))).filter(Number.isFinite);
  return times.length > 0 ? Math.max(...times) : undefined;
}
