import { errorMessage } from '../core/json.ts';
import type { SourceKind } from '../core/source/kinds.ts';
import { stampsId } from '../core/stamp/stamp.ts';
import type { Clock } from '../core/time.ts';
import type { Workload } from '../core/workload/workload.ts';
import type { WatchContext } from '../kube/watch.ts';
import { Collector } from './collector.ts';
import { WorkQueue } from '../kube/work-queue.ts';

export interface SweeperOptions {
  /** The namespaces that are watched; undefined stands for all. */
  readonly scopes: readonly (string | undefined)[];
  readonly kinds: readonly SourceKind[];
  readonly graceMs: number;
  readonly clock: Clock;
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
  readonly #sweptAt = new Map<string, number>();

  constructor(options: SweeperOptions, { client, log, signal }: WatchContext) {
    this.#options = options;
    const { kinds, graceMs, clock } = options;
    this.#collector = new Collector({ client, log, kinds, graceMs, clock });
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

  /** Takes two successive versions of a workload. One is undefined if the workload is new, or gone. */
  notice(before: Workload | undefined, after: Workload | undefined): void {
    const pinnedTo = (workload: Workload | undefined): string | undefined => workload?.pin && stampsId(workload.stamps);
    const namespace = (before ?? after)?.namespace;
    if (namespace !== undefined && pinnedTo(before) !== pinnedTo(after)) this.#queue.add(namespace);
  }

  async #survey(): Promise<number> {
    for (const scope of this.#options.scopes) {
      for (const namespace of await this.#collector.namespacesWithSnapshots(scope)) this.#queue.add(namespace);
    }
    return this.#options.clock() + SURVEY_MS;
  }

  async #sweep(namespace: string): Promise<number | undefined> {
    const { clock, graceMs } = this.#options;
    // A sweep lists the whole namespace, so a burst of changes shares one.
    const earliest = (this.#sweptAt.get(namespace) ?? 0) + graceMs / 2;
    if (clock() < earliest) return earliest;
    const next = (await this.#options.covers(namespace)) ? await this.#collector.sweep(namespace) : undefined;
    for (const [swept, time] of this.#sweptAt) if (clock() - time > graceMs) this.#sweptAt.delete(swept);
    this.#sweptAt.set(namespace, clock());
    return next;
  }
}
