import { isSourceId, type SourceId } from '../core/source/id.ts';
import { stampKey } from '../core/stamp/stamp.ts';
import type { Workload } from '../core/workload/workload.ts';

export interface Consuming {
  readonly workload: Workload;
  /** Set if the workload is a placeholder: what `consumedBy` gave for the real one, or `ANY_SOURCE`. */
  readonly standsFor?: readonly string[];
}

/** For a placeholder with too many sources to remember. No stamp has this key. */
export const ANY_SOURCE = '*';

/** Which workloads consume which source. */
export class Consumers<T extends Consuming> {
  /** By stamp key, and then by namespace. */
  readonly #bySource = new Map<string, Map<string, Set<T>>>();

  /** With no namespace, it gives the consumers of every source of that kind and name. */
  of(namespace: string | undefined, source: SourceId): Iterable<T> {
    return this.#under(namespace, stampKey(source));
  }

  /** Whether the source may have another consumer than this one. */
  isShared(namespace: string | undefined, source: SourceId, consumer: T): boolean {
    for (const key of [stampKey(source), ANY_SOURCE])
      for (const other of this.#under(namespace, key)) if (other !== consumer) return true;
    return false;
  }

  add(consumer: T): void {
    const { namespace } = consumer.workload;
    for (const source of consumer.standsFor ?? consumedBy(consumer.workload)) {
      const byNamespace = this.#bySource.get(source) ?? new Map<string, Set<T>>();
      byNamespace.set(namespace, (byNamespace.get(namespace) ?? new Set<T>()).add(consumer));
      this.#bySource.set(source, byNamespace);
    }
  }

  delete(consumer: T): void {
    const { namespace } = consumer.workload;
    for (const source of consumer.standsFor ?? consumedBy(consumer.workload)) {
      const byNamespace = this.#bySource.get(source);
      const consumers = byNamespace?.get(namespace);
      if (consumers?.delete(consumer) && consumers.size === 0) byNamespace?.delete(namespace);
      if (byNamespace?.size === 0) this.#bySource.delete(source);
    }
  }

  #under(namespace: string | undefined, key: string): Iterable<T> {
    const byNamespace = this.#bySource.get(key);
    if (namespace !== undefined) return byNamespace?.get(namespace) ?? [];
    return [...(byNamespace?.values() ?? [])].flatMap((consumers) => [...consumers]);
  }
}

/** A source that a setting or a pattern adds shows only in the marks, and a stamp may have a shortened name. */
export function consumedBy({ uses, stamps, state }: Workload): string[] {
  const sources = new Set([...uses.map(({ source }) => source), ...Object.keys(state.base).filter(isSourceId)]);
  return [...new Set([...[...sources].map(stampKey), ...Object.keys(stamps)])];
}
