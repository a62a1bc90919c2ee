import type { SourceId } from '../core/source/id.ts';
import type { Coverage } from '../core/stamp/stamp.ts';
import { currentValues, type Dependency } from '../core/plan/dependencies.ts';
import type { Assessment } from '../sources/assess.ts';

interface Casualty {
  readonly source: SourceId;
  readonly coverage: Coverage | undefined;
  /** The value that broke it. */
  readonly value: string;
}

/** Which workloads a change has broken. A casualty counts for as long as the source still holds what broke it. */
export class Breakage {
  readonly #namespaces = new Map<string, Map<string, readonly Casualty[]>>();

  /** A workload that was rolled back has recovered, but what it rejected counts all the same. */
  record(key: string, { input: { workload, keys }, plan }: Assessment, failed: boolean): void {
    const casualties = plan.dependencies
      .filter(
        ({ source }) =>
          (failed && workload.state.cause?.includes(source) && !plan.drift.includes(source)) ||
          (source in workload.state.rejected && plan.rejected.includes(source)),
      )
      .map((dependency) => ({
        source: dependency.source,
        coverage: dependency.rolls,
        value: currentValues(workload.namespace, dependency, dependency.rolls, keys)[0] ?? '',
      }));
    if (casualties.length === 0) return this.forget(key, workload.namespace);
    const workloads = this.#namespaces.get(workload.namespace) ?? new Map<string, readonly Casualty[]>();
    this.#namespaces.set(workload.namespace, workloads.set(key, casualties));
  }

  count({ input: { workload, keys } }: Assessment, dependency: Dependency): number {
    const stillBroken = ({ source, coverage, value }: Casualty): boolean =>
      source === dependency.source && currentValues(workload.namespace, dependency, coverage, keys).includes(value);
    return [...(this.#namespaces.get(workload.namespace)?.values() ?? [])].filter((all) => all.some(stillBroken))
      .length;
  }

  forget(key: string, namespace: string): void {
    const workloads = this.#namespaces.get(namespace);
    if (workloads?.delete(key) && workloads.size === 0) this.#namespaces.delete(namespace);
  }
}
