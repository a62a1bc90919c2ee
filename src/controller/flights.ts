import type { Logger } from 'pino';
import { errorMessage } from '../core/json.ts';
import { isComplete } from '../core/workload/progress.ts';
import type { SourceId } from '../core/source/id.ts';
import type { KubeClient } from '../kube/client.ts';
import { livePods } from '../kube/live-pods.ts';
import { carries } from '../kube/pod.ts';
import type { Stored } from './inventory.ts';
import type { Slots } from './slots.ts';

/** A config-only rollout under way, whether the controller or the webhook began it. */
interface Flight {
  readonly stamps: string;
  readonly namespace: string;
  readonly cause: readonly SourceId[];
  /** A rollout that replaces an unfinished one inherits its deadline, so that no workload can keep a slot for ever. */
  readonly since: number;
  /** Only a workload that was sound can be broken by a change. */
  readonly wasHealthy: boolean;
  /** Whether the workload's `ProgressDeadlineExceeded` is left over from the rollout before. */
  inheritsOverdue: boolean;
  counts: string;
  progressedAt: number;
  inspectAt: number;
  crashed: boolean;
  complete: boolean;
  /** When it stopped counting against the cap. */
  endedAt?: number;
}

export type Failure = 'new pods crash-loop' | 'the rollout missed its deadline';

export interface FlightStatus {
  readonly complete: boolean;
  readonly failure?: Failure | undefined;
  readonly wasHealthy: boolean;
  readonly endedAt?: number | undefined;
  /** When to look again. */
  readonly next?: number | undefined;
}

export interface FlightOptions {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly slots: Slots;
  readonly deadlineMs: number;
}

/** Pods are listed every 2 s for each rollout, and less often beyond 20 rollouts, to stay at ten lists a second. */
const INSPECT_MS = 2000;
const INSPECT_SHARE_MS = 100;

/** Follows rollouts to their end. The state's `good` field marks one, so a new leader finds them all again. */
export class Flights {
  readonly #options: FlightOptions;
  readonly #flights = new Map<string, Flight>();
  readonly #unhealthy = new Set<string>();
  readonly #overdue = new Set<string>();

  constructor(options: FlightOptions) {
    this.#options = options;
  }

  /** Takes each new version of a workload at once, so that slots are right before anything else is decided. */
  notice(stored: Stored): void {
    const { key, workload, progress } = stored;
    const flight = workload.state.good ? this.#flightOf(stored) : undefined;
    if (progress.healthy) this.#unhealthy.delete(key);
    else this.#unhealthy.add(key);
    if (progress.deadlineExceeded) this.#overdue.add(key);
    else if (progress.observed) this.#overdue.delete(key);
    if (!flight) {
      if (this.#flights.delete(key)) this.#options.slots.release(stored);
      return;
    }
    flight.inheritsOverdue &&= this.#overdue.has(key);
    // Resuming counts as progress, or the whole pause would be taken for a stall.
    const counts = workload.strategy.manual ? 'manual' : `${progress.updated}/${progress.available}`;
    if (counts !== flight.counts) Object.assign(flight, { counts, progressedAt: Date.now() });
    flight.complete ||= isComplete(progress);
    if (flight.complete || workload.strategy.manual) this.#end(stored, flight);
  }

  async status(stored: Stored): Promise<FlightStatus | undefined> {
    const flight = this.#flights.get(stored.key);
    if (!flight || flight.stamps !== JSON.stringify(stored.workload.stamps)) return undefined;
    const { deadlineMs } = this.#options;
    const { complete, wasHealthy } = flight;
    if (complete || stored.workload.strategy.manual) return { complete, wasHealthy, endedAt: flight.endedAt };

    const stallsAt = flight.progressedAt + deadlineMs;
    if (!flight.crashed && Date.now() >= flight.inspectAt && Date.now() < stallsAt) await this.#inspect(stored, flight);
    const now = Date.now();
    const late = (stored.progress.deadlineExceeded && !flight.inheritsOverdue) || now >= stallsAt;
    const failure = flight.crashed ? 'new pods crash-loop' : late ? 'the rollout missed its deadline' : undefined;
    const slotEndsAt = flight.since + deadlineMs;
    if (now >= slotEndsAt && !failure) this.#end(stored, flight);
    const next = failure ? undefined : Math.min(flight.inspectAt, stallsAt, slotEndsAt > now ? slotEndsAt : Infinity);
    return { complete, failure, wasHealthy, endedAt: flight.endedAt, next };
  }

  /** Frees a failed rollout's slot. The caller counts the failure first, so that the next in line can be halted. */
  giveUp(stored: Stored): void {
    const flight = this.#flights.get(stored.key);
    if (flight) this.#end(stored, flight);
  }

  /** Whether the workload's slot is in use, as opposed to reserved for a rollout that has yet to start. */
  isFlying(key: string): boolean {
    const flight = this.#flights.get(key);
    return flight !== undefined && flight.endedAt === undefined;
  }

  /** How many rollouts for a change to this source have yet to succeed or fail. */
  undecided(namespace: string, source: SourceId): number {
    return [...this.#flights.values()].filter(
      (flight) => flight.endedAt === undefined && flight.namespace === namespace && flight.cause.includes(source),
    ).length;
  }

  forget(key: string): void {
    this.#flights.delete(key);
    this.#unhealthy.delete(key);
    this.#overdue.delete(key);
  }

  #flightOf(stored: Stored): Flight {
    const stamps = JSON.stringify(stored.workload.stamps);
    const known = this.#flights.get(stored.key);
    if (known?.stamps === stamps) return known;
    const now = Date.now();
    const flight = {
      stamps,
      namespace: stored.namespace,
      cause: stored.workload.state.cause ?? [],
      since: known && known.endedAt === undefined ? known.since : now,
      wasHealthy: known && !known.complete ? known.wasHealthy : !this.#unhealthy.has(stored.key),
      inheritsOverdue: this.#overdue.has(stored.key),
      counts: '',
      progressedAt: now,
      inspectAt: this.#nextInspection(),
      crashed: false,
      complete: false,
    };
    this.#flights.set(stored.key, flight);
    this.#options.slots.occupy(stored);
    return flight;
  }

  #nextInspection(): number {
    return Date.now() + Math.max(INSPECT_MS, this.#flights.size * INSPECT_SHARE_MS);
  }

  async #inspect(stored: Stored, flight: Flight): Promise<void> {
    flight.inspectAt = this.#nextInspection();
    try {
      const pods = await livePods(
        this.#options.client,
        stored.workload,
        stored.selector,
        (pod) => carries(pod, stored.workload.stamps) && pod.crashLooping,
      );
      flight.crashed = pods.length > 0;
    } catch (error) {
      this.#options.log.debug({ workload: stored.key, error: errorMessage(error) }, 'cannot list pods');
    }
  }

  #end(stored: Stored, flight: Flight): void {
    if (flight.endedAt !== undefined || this.#flights.get(stored.key) !== flight) return;
    flight.endedAt = Date.now();
    this.#options.slots.release(stored);
  }
}
