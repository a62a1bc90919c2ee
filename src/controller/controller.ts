import { setMaxListeners } from 'node:events';
import { errorMessage } from '../core/json.ts';
import type { WorkloadKind } from '../core/workload/kinds.ts';
import { covers, watchedNamespaces, type Scope } from '../core/settings/scope.ts';
import type { Workload } from '../core/workload/workload.ts';
import { EventRecorder } from '../kube/events.ts';
import { mirror } from '../kube/mirror.ts';
import { meta } from '../kube/resources.ts';
import type { WatchContext } from '../kube/watch.ts';
import type { Installation } from '../sources/assess.ts';
import { Announcer } from './announcer.ts';
import { Breakage } from './breakage.ts';
import { Flights } from './flights.ts';
import { Gate } from './gate.ts';
import { Inventory, workloadKey, type Stored } from './inventory.ts';
import { MarksWriter } from './marks-writer.ts';
import type { ControllerMetrics } from './metrics.ts';
import { Pins, workloadOf } from './pins.ts';
import { Reconciler } from './reconciler.ts';
import { Refresher } from './refresher.ts';
import { Slots } from './slots.ts';
import { SourceIndex } from './source-index.ts';
import { Sweeper } from './sweeper.ts';
import { WorkQueue } from '../kube/work-queue.ts';

export interface Limits {
  readonly maxConcurrentRollouts: number;
  readonly rolloutDeadlineMs: number;
  readonly haltAfter: number;
  readonly deletionGraceMs: number;
  readonly snapshotGraceMs: number;
}

export interface ControllerOptions {
  readonly installation: Installation;
  readonly kinds: readonly WorkloadKind[];
  readonly scope: Scope;
  readonly limits: Limits;
  readonly metrics: ControllerMetrics;
  /** Called after each look at a workload, and so after each change to it or its config. */
  onLook(workload: Workload): void;
}

/** More make a start no quicker, and each holds the content of its workload's sources while it hashes them. */
const WORKERS = 8;

/** One term of leadership. Everything that it knows is rebuilt from the cluster, and dropped when the signal aborts. */
export class Controller {
  readonly #options: ControllerOptions;
  readonly #context: WatchContext;
  readonly #queue: WorkQueue;
  readonly #inventory: Inventory;
  readonly #sources: SourceIndex;
  readonly #slots: Slots;
  readonly #flights: Flights;
  readonly #reconciler: Reconciler;
  readonly #sweeper: Sweeper;
  /** The namespaces to watch; undefined stands for all. */
  readonly #scopes: readonly (string | undefined)[];

  constructor(options: ControllerOptions, context: WatchContext) {
    const { installation, limits, metrics } = options;
    const { client, log, signal } = context;
    setMaxListeners(0, signal);
    this.#options = options;
    this.#context = context;
    this.#queue = new WorkQueue({
      workers: WORKERS,
      signal,
      work: (key) => this.#work(key),
      onError: (workload, error) => {
        metrics.failed();
        log.warn({ workload, error: errorMessage(error) }, 'will try again');
      },
    });
    this.#scopes = watchedNamespaces(options.scope);
    this.#sweeper = new Sweeper(
      { scopes: this.#scopes, graceMs: limits.snapshotGraceMs, covers: (namespace) => this.#covers(namespace) },
      context,
    );
    this.#inventory = new Inventory((stored, gone) => this.#onWorkload(stored, gone));
    const sources = (this.#sources = new SourceIndex(installation.provider, (user) =>
      this.#queue.add(workloadOf(user)),
    ));
    const slots = (this.#slots = new Slots(limits.maxConcurrentRollouts, (key) => this.#queue.add(key, true)));
    const flights = (this.#flights = new Flights({ client, log, slots, deadlineMs: limits.rolloutDeadlineMs }));
    const breakage = new Breakage();
    const announcer = new Announcer(new EventRecorder(client, log, signal), () => metrics.rolled('admission'));
    const onRefreshed = (stored: Stored, message: string, pods: number): void => {
      metrics.refreshed(pods);
      announcer.send(stored, 'ConfigRefreshed', message);
    };
    this.#reconciler = new Reconciler({
      installation,
      sources,
      slots,
      flights,
      breakage,
      announcer,
      metrics,
      gate: new Gate({ ...limits, slots, breakage, flights, sources }),
      pins: new Pins({ client, log, sources, provider: installation.provider }),
      writer: new MarksWriter(client, this.#inventory),
      refresher: new Refresher({ client, log, signal, onRefreshed }),
    });
  }

  async start(): Promise<void> {
    const { kinds, metrics } = this.#options;
    const namespaces = this.#scopes;
    metrics.show(() => ({
      queueDepth: this.#queue.depth,
      rolloutsInProgress: this.#slots.inUse,
      stale: this.#reconciler.stale,
    }));
    this.#context.signal.addEventListener('abort', () => metrics.show(undefined), { once: true });
    for (const namespace of namespaces) {
      void this.#sources.follow('configmap', namespace, this.#context);
      void this.#sources.follow('secret', namespace, this.#context);
    }
    // Jobs come and go too fast to be worth an Event. The cap needs every rollout under way counted before any starts.
    const lasting = kinds.filter(({ group, kind }) => group !== 'batch' || kind !== 'Job');
    await Promise.all(namespaces.flatMap((namespace) => lasting.map((kind) => this.#mirror(kind, namespace))));
    this.#queue.start();
    this.#sweeper.start();
    this.#context.log.info('controller started');
  }

  /** Looks again at a namespace's workloads, or at all, after their settings or the key changed. */
  revisit(namespace?: string): void {
    const everywhere = namespace === undefined || namespace === this.#options.installation.systemNamespace;
    for (const stored of this.#inventory.all())
      if (everywhere || stored.namespace === namespace) this.#queue.add(stored.key);
  }

  #mirror(kind: WorkloadKind, namespace: string | undefined): Promise<void> {
    return new Promise((onTried) => {
      void mirror(
        {
          kind,
          namespace,
          onTried,
          onObject: (resource, object, listed) => {
            if (covers(this.#options.scope, meta(object, 'namespace')))
              this.#inventory.put(kind, resource, object, listed);
          },
          onGone: (inNamespace, name) => this.#inventory.remove(workloadKey(kind, inNamespace, name)),
        },
        this.#context,
      );
    });
  }

  async #covers(namespace: string): Promise<boolean> {
    const { scope, installation } = this.#options;
    const options = { fresh: true, deadline: Date.now() + 10_000 };
    return covers(scope, namespace) && !(await installation.provider.namespace(namespace, options)).excluded;
  }

  #onWorkload(stored: Stored, gone: boolean): void {
    this.#sweeper.notice(stored, gone);
    if (gone) return this.#reconciler.forget(stored);
    this.#flights.notice(stored);
    this.#queue.add(stored.key, this.#slots.holds(stored.key));
  }

  async #work(key: string): Promise<number | undefined> {
    const stored = this.#inventory.get(key);
    if (!stored) return undefined;
    try {
      return await this.#reconciler.reconcile(stored);
    } finally {
      // It was deleted meanwhile, after which the work above may have noted things about it again.
      if (!this.#inventory.get(key)) this.#reconciler.forget(stored);
      this.#options.onLook(stored.workload);
    }
  }
}
