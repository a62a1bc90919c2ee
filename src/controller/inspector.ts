import { errorMessage } from '../core/json.ts';
import type { Clock } from '../core/time.ts';
import { livePods } from '../kube/live-pods.ts';
import { carries, type Pod } from '../kube/pod.ts';
import type { WatchContext } from '../kube/watch.ts';
import { needsPods } from '../rollout/progress.ts';
import type { WorkloadRecord } from './record.ts';
import type { Slots } from './slots.ts';

/** Pods are listed every 2 s for each rollout, and less often beyond 20 rollouts, to stay at ten lists a second. */
const INTERVAL_MS = 2000;
const GAP_MS = 100;

/** Lists the pods of rollouts that are under way. */
export class Inspector {
  readonly #context: WatchContext;
  readonly #clock: Clock;
  readonly #slots: Slots;
  #lastTurn = 0;

  constructor(context: WatchContext, clock: Clock, slots: Slots) {
    this.#context = context;
    this.#clock = clock;
    this.#slots = slots;
  }

  /** Whether new pods crash-loop. Undefined unless they were due to be listed, and could be. */
  async inspect(record: WorkloadRecord): Promise<boolean | undefined> {
    const { key, workload, selector } = record.stored;
    const now = this.#clock();
    const due = record.inspectAt !== undefined && now >= record.inspectAt;
    if (!needsPods(record.rollout, workload)) return (record.inspectAt = undefined);
    if (due || record.inspectAt === undefined) record.inspectAt = this.#nextTurn(now);
    if (!due) return undefined;
    const crashes = (pod: Pod): boolean => pod.crashLooping && carries(pod, workload.stamps);
    try {
      return (await livePods(this.#context.client, workload, selector, crashes)).length > 0;
    } catch (error) {
      this.#context.log.debug({ workload: key, error: errorMessage(error) }, 'cannot list pods');
      return undefined;
    }
  }

  /** Rollouts that finish before their turn leave it unused, so the queue is never longer than those under way need. */
  #nextTurn(now: number): number {
    const soonest = now + INTERVAL_MS;
    this.#lastTurn = Math.min(Math.max(this.#lastTurn + GAP_MS, soonest), soonest + this.#slots.inUse * GAP_MS);
    return this.#lastTurn;
  }
}
