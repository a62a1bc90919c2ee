import type { Logger } from 'pino';
import { errorMessage } from '../core/json.ts';
import { isStamping } from '../core/settings/settings.ts';
import { shortHash } from '../core/stamp/stamp.ts';
import { enumerate } from '../core/text.ts';
import { currentValues, type Dependency } from '../core/plan/dependencies.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { livePods } from '../kube/live-pods.ts';
import type { Pod } from '../kube/pod.ts';
import { pathOf, PODS } from '../kube/resources.ts';
import { pause } from '../kube/retry.ts';
import type { Assessment } from '../sources/assess.ts';
import type { Stored } from './inventory.ts';
import { RateLimiter } from '../kube/rate-limiter.ts';
import { WorkQueue } from '../kube/work-queue.ts';

/** Any change to a Pod's annotations makes the kubelet rewrite its config volumes at once. */
const REFRESHED = 'restamp.dev/refreshed';
const PODS_PER_SECOND = 25;
/** The kubelet learns of the source from a watch of its own, which must get there first. */
const HEAD_START_MS = 250;

interface Job {
  readonly stored: Stored;
  readonly sources: readonly string[];
  readonly value: string;
  /** Pods created at or after this started on the current files. */
  readonly changedAt: number;
  readonly notBefore: number;
}

export interface RefresherOptions {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly signal: AbortSignal;
  onRefreshed(stored: Stored, message: string, pods: number): void;
}

/** Hot reload: annotates the running pods of a workload whose directory mounts have new content. */
export class Refresher {
  readonly #options: RefresherOptions;
  readonly #queue: WorkQueue;
  readonly #turns = new RateLimiter(PODS_PER_SECOND);
  readonly #seen = new Map<string, ReadonlyMap<string, string>>();
  readonly #jobs = new Map<string, Job>();

  constructor(options: RefresherOptions) {
    this.#options = options;
    this.#queue = new WorkQueue({
      workers: 4,
      signal: options.signal,
      work: (key) => this.#work(key),
      onError: (workload, error) => options.log.warn({ workload, error: errorMessage(error) }, 'cannot refresh pods'),
    });
    this.#queue.start();
  }

  observe(stored: Stored, { input: { settings, keys, workload }, plan }: Assessment): void {
    const hot = plan.dependencies.filter(({ refreshes }) => refreshes);
    if (hot.length === 0 || workload.kind.runsToCompletion || !isStamping(settings.mode))
      return this.forget(stored.key);
    const current = hot.map((dependency) => ({
      dependency,
      values: currentValues(stored.namespace, dependency, dependency.refreshes, keys),
    }));
    if (settings.hold || current.some(({ dependency, values }) => dependency.missing || values.length === 0)) return;

    const before = this.#seen.get(stored.key);
    this.#seen.set(stored.key, new Map(current.map(({ dependency, values }) => [dependency.source, values[0] ?? ''])));
    const changed = current.filter(({ dependency, values }) => !values.includes(before?.get(dependency.source) ?? ''));
    if (changed.length === 0) return;
    // At first sight nothing says whether a source changed, except that it was written after a pod was created.
    const changeTime = ({ source, reading }: Dependency): number =>
      before?.has(source) ? Infinity : reading?.status === 'present' ? (reading.modifiedAt ?? 0) : 0;
    const pending = this.#jobs.get(stored.key);
    this.#jobs.set(stored.key, {
      stored,
      sources: changed.map(({ dependency }) => dependency.source),
      value: shortHash(current.map(({ values }) => values[0]).join(), 16),
      changedAt: Math.max(pending?.changedAt ?? 0, ...changed.map(({ dependency }) => changeTime(dependency))),
      notBefore: pending?.notBefore ?? Date.now() + HEAD_START_MS,
    });
    this.#queue.add(stored.key);
  }

  forget(key: string): void {
    this.#seen.delete(key);
    this.#jobs.delete(key);
  }

  async #work(key: string): Promise<number | undefined> {
    const job = this.#jobs.get(key);
    if (!job || Date.now() < job.notBefore) return job?.notBefore;
    const outdated = (pod: Pod): boolean => pod.annotations[REFRESHED] !== job.value && pod.createdAt < job.changedAt;
    const { workload, selector } = job.stored;
    const names = (await livePods(this.#options.client, workload, selector, outdated)).map((pod) => pod.name);
    for (const name of names) await this.#annotate(job, name);
    if (this.#jobs.get(key) === job) this.#jobs.delete(key);
    const message = `Refreshing the files of ${names.length} running ${names.length > 1 ? 'pods' : 'pod'} for ${enumerate(job.sources, 700)}`;
    if (names.length > 0) this.#options.onRefreshed(job.stored, message, names.length);
    return undefined;
  }

  async #annotate({ stored, value }: Job, pod: string): Promise<void> {
    const { client, signal } = this.#options;
    await pause(this.#turns.take(Date.now()) - Date.now(), signal);
    await client
      .patch(pathOf(PODS, stored.namespace, pod), { metadata: { annotations: { [REFRESHED]: value } } })
      .catch((error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
      });
  }
}
