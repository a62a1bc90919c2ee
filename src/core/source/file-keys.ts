/** The kubelet makes env from a ConfigMap's `data` alone. A key under `binaryData` reaches a container only as a file. */
import type { Coverage } from '../stamp/stamp.ts';
import { sourceKind, type SourceId } from './id.ts';
import { SOURCE_KINDS } from './kinds.ts';
import type { Reading } from './reading.ts';
import { isEnv, type Use } from './uses.ts';

const NONE: ReadonlySet<string> = new Set();

/**
 * The covered keys that these uses mount as files, sorted. Undefined where that makes no difference, because every
 * covered key is mounted or the kind offers all its keys as env.
 */
export function fileKeys(source: SourceId, uses: readonly Use[], coverage: Coverage): string[] | undefined {
  if (!SOURCE_KINDS[sourceKind(source)].dataFields.some(({ filesOnly }) => filesOnly)) return undefined;
  const mounts = uses.filter((use) => !isEnv(use));
  if (mounts.length === uses.length || mounts.some(({ keys }) => keys === 'all')) return undefined;
  const mounted = new Set(mounts.flatMap(({ keys, needs }) => needs.concat(keys)));
  if (coverage === 'all') return [...mounted].sort();
  const files = coverage.filter((key) => mounted.has(key));
  return files.length < coverage.length ? files : undefined;
}

/** The covered keys that reach no container, because they are binary and not among the `files`. */
export function unseenKeys(
  reading: Reading | undefined,
  coverage: Coverage | undefined,
  files: readonly string[] | undefined,
): ReadonlySet<string> {
  if (!files || reading?.status !== 'present' || reading.binaryKeys.length === 0) return NONE;
  const [mounted, covered] = [new Set(files), coverage === 'all' ? undefined : new Set(coverage)];
  return new Set(reading.binaryKeys.filter((key) => !mounted.has(key) && (covered?.has(key) ?? true)));
}
