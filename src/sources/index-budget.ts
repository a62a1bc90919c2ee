/** Bounds the memory that one namespace's workloads take in the index and in the controller. */
import { inMiB, LIMITS } from '../core/limits.ts';
import { placeholderFor } from '../core/workload/limits.ts';
import type { Workload } from '../core/workload/workload.ts';
import { ANY_SOURCE, consumedBy, type Consuming } from './consumers.ts';

interface Indexed extends Consuming {
  readonly key: string;
  readonly selector: string;
}

const LIMIT = `${inMiB(LIMITS.namespaceBytes)} for a namespace's workloads`;
/** Its place among the consumers, and the controller's interest in it. */
const BYTES_PER_SOURCE = 1000;
/** A workload that is in the index may grow into this, or the state of its own rollout could push it out. */
const GROWTH_BYTES = LIMITS.namespaceBytes / 4;
/** V8 shares equal strings up to about this length, and Restamp's own field names. */
const LONGEST_SHARED = 32;

export class IndexBudget {
  /** By namespace. */
  readonly #spent = new Map<string, number>();
  /** By workload. Most cost nothing, and are not here. */
  readonly #costs = new Map<string, number>();

  /** Books this version in place of the last. If its namespace has no room for it, this gives a placeholder. */
  admit<T extends Indexed>(stored: T, last?: T): T {
    const { key, workload, selector } = stored;
    this.release(stored);
    const bytes = bytesOf([workload, selector], new Set()) + BYTES_PER_SOURCE * sourcesNamedBy(workload);
    const cost = bytes - LIMITS.freeWorkloadBytes;
    if (cost <= 0) return stored;
    const spent = (this.#spent.get(workload.namespace) ?? 0) + cost;
    if (spent > LIMITS.namespaceBytes + (last && !last.standsFor ? GROWTH_BYTES : 0)) return leftOut(stored);
    this.#spent.set(workload.namespace, spent);
    this.#costs.set(key, cost);
    return stored;
  }

  release({ key, workload: { namespace } }: Indexed): void {
    const spent = (this.#spent.get(namespace) ?? 0) - (this.#costs.get(key) ?? 0);
    this.#costs.delete(key);
    if (spent > 0) this.#spent.set(namespace, spent);
    else this.#spent.delete(namespace);
  }
}

function leftOut<T extends Indexed>(stored: T): T {
  const sources = consumedBy(stored.workload);
  const standsFor = BYTES_PER_SOURCE * sources.length > LIMITS.freeWorkloadBytes ? [ANY_SOURCE] : sources;
  return { ...stored, selector: '', workload: placeholderFor(stored.workload, LIMIT), standsFor };
}

/** Any item of a list in a setting may be a source. */
function sourcesNamedBy({ uses, stamps, state, annotations, templateAnnotations }: Workload): number {
  const listed = [...Object.values(annotations), ...Object.values(templateAnnotations)].join().match(/[,\n]/g);
  const read = new Set(uses.map(({ source }) => source)).size + Math.min(listed?.length ?? 0, LIMITS.sources);
  return Math.max(read, Object.keys(stamps).length + Object.keys(state.base).length);
}

/** An estimate of the heap that plain data takes. What it refers to twice counts once. */
function bytesOf(value: unknown, seen: Set<unknown>): number {
  if (typeof value === 'string' && value.length > LONGEST_SHARED) return 16 + 2 * value.length;
  if ((typeof value !== 'string' && typeof value !== 'object') || value === null || seen.has(value)) return 0;
  seen.add(value);
  if (typeof value === 'string') return 32 + value.length;
  let bytes = 48;
  if (Array.isArray(value)) for (const item of value) bytes += 8 + bytesOf(item, seen);
  else
    for (const [key, item] of value instanceof Map ? value : Object.entries(value))
      bytes += 16 + bytesOf(key, seen) + bytesOf(item, seen);
  return bytes;
}
