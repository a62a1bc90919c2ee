import { isSourceId, type SourceId } from '../core/source/id.ts';
import { stampKey } from '../core/stamp/stamp.ts';
import type { Workload } from '../core/workload/workload.ts';

/** Which workloads consume which source. */
export class Consumers<T extends { readonly workload: Workload }> {
  /** By stamp key, and then by namespace. */
  readonly #bySource = new Map<string, Map<string, Set<T>>>();

  /** With no namespace, it gives the consumers of every source of that kind and name. */
  of(namespace: string | undefined, source: SourceId): Iterable<T> {
    const byNamespace = this.#bySource.get(stampKey(source));
    if (namespace !== undefined) return byNamespace?.get(namespace) ?? [];
    return [...(byNamespace?.values() ?? [])].flatMap((consumers) => [...consumers]);
  }

  add(consumer: T): void {
    const { namespace } = consumer.workload;
    for (const source of consumedBy(consumer.workload)) {
      const byNamespace = this.#bySource.get(source) ?? new Map<string, Set<T>>();
      byNamespace.set(namespace, (byNamespace.get(namespace) ?? new Set<T>()).add(consumer));
      this.#bySource.set(source, byNamespace);
    }
  }

  delete(consumer: T): void {
    const { namespace } = consumer.workload;
    for (const source of consumedBy(consumer.workload)) {
      const byNamespace = this.#bySource.get(source);
      const consumers = byNamespace?.get(namespace);
      if (consumers?.delete(consumer) && consumers.size === 0) byNamespace?.delete(namespace);
      if (byNamespace?.size === 0) this.#bySource.delete(source);
    }
  }
}

/** A source that a setting or a pattern adds shows only in the marks, and a stamp may have a shortened name. */
function consumedBy({ uses, stamps, state }: Workload): string[] {
  const sources = new Set([...uses.map(({ source }) => source), ...Object.keys(state.base).filter(isSourceId)]);
  return [...new Set([...[...sources].map(stampKey), ...Object.keys(stamps)])];
}
