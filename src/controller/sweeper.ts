import { errorMessage } from '../core/json.ts';
import type { WatchContext } from '../kube/watch.ts';
import { Collector } from '../pinning/collector.ts';
import type { Stored } from './inventory.ts';
import { WorkQueue } from '../kube/work-queue.ts';

export interface SweeperOptions {
  /** The namespaces that are watched; undefined stands for all. */
  readonly scopes: readonly (string | undefined)[];
  readonly graceMs: number;
  covers(namespace: string): Promise<boolean>;
}

/** The keys of namespaces have no slash. */
const SURVEY = '/';
/** A write that was refused after admission leaves a snapshot that no workload tells of. */
const SURVEY_MS = 24 * 3_600_000;

/** Says when a namespace's snapshots are collected: after its pinned workloads change, so an idle cluster costs nothing. */
export class Sweeper {
  readonly #options: SweeperOptions;
  readonly #collector: Collector;
  readonly #queue: WorkQueue;
  /** The stamps of each pinned workload, as last seen. */
  readonly #pinned = new Map<string, string>();
  readonly #sweptAt = new Map<string, number>();

  constructor(options: SweeperOptions, { client, log, signal }: WatchContext) {
    this.#options = options;
    this.#collector = new Collector({ client, log, graceMs: options.graceMs });
    this.#queue = new WorkQueue({
      workers: 1,
      signal,
      work: (key) => (key === SURVEY ? this.#survey() : this.#sweep(key)),
      onError: (namespace, error) => log.warn({ namespace, error: errorMessage(error) }, 'cannot collect snapshots'),
    });
  }

  start(): void {
    this.#queue.add(SURVEY);
    this.#queue.start();
  }

  notice({ key, namespace, workload }: Stored, gone: boolean): void {
    const stamps = workload.pin && !gone ? JSON.stringify(workload.stamps) : undefined;
    if (stamps === this.#pinned.get(key)) return;
    if (stamps === undefined) this.#pinned.delete(key);
    else this.#pinned.set(key, stamps);
    this.#queue.add(namespace);
  }

  async #survey(): Promise<number> {
    for (const scope of this.#options.scopes) {
      for (const namespace of await this.#collector.namespacesWithSnapshots(scope)) this.#queue.add(namespace);
    }
    return Date.now() + SURVEY_MS;
  }

  async #sweep(namespace: string): Promise<number | undefined> {
    // A sweep lists the whole namespace, so a burst of changes shares one.
    const earliest = (this.#sweptAt.get(namespace) ?? 0) + this.#options.graceMs / 2;
    if (Date.now() < earliest) return earliest;
    const next = (await this.#options.covers(namespace)) ? await this.#collector.sweep(namespace) : undefined;
    for (const [swept, time] of this.#sweptAt)
      if (Date.now() - time > this.#options.graceMs) this.#sweptAt.delete(swept);
    this.#sweptAt.set(namespace, Date.now());
    return next;
  }
}
