import type { Logger } from 'pino';
import { warning, type Finding } from '../core/findings/finding.ts';
import { errorMessage } from '../core/json.ts';
import { isApps } from '../core/workload/kinds.ts';
import { plan as makePlan } from '../core/plan/plan.ts';
import { isComplete } from '../core/workload/progress.ts';
import { PIN, type Unpinnable } from '../core/stamp/snapshot.ts';
import { isSourceId } from '../core/source/id.ts';
import { isPinned, stampKey } from '../core/stamp/stamp.ts';
import { plain } from '../core/text.ts';
import type { Workload } from '../core/workload/workload.ts';
import type { KubeClient } from '../kube/client.ts';
import { livePods } from '../kube/live-pods.ts';
import { carries, type Pod } from '../kube/pod.ts';
import { pathOf, PODS } from '../kube/resources.ts';
import { pinnedIn, ensureSnapshots, provide } from '../pinning/ensure-snapshots.ts';
import { MOVED_ON, SnapshotStore } from '../pinning/snapshot-store.ts';
import type { Assessment } from '../sources/assess.ts';
import type { Provider } from '../sources/provider.ts';
import type { Stored } from './inventory.ts';
import type { SourceIndex } from './source-index.ts';

interface Trouble {
  readonly unpinnable: Unpinnable;
  readonly attempts: number;
  readonly retryAt: number;
}

export interface PinsOptions {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly provider: Provider;
  readonly sources: SourceIndex;
}

const TIMEOUT_MS = 15_000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;
const UNSTICK_MS = 2000;

/** The controller's share of pinning: it makes snapshots for its rollouts, and keeps those of running templates whole. */
export class Pins {
  readonly #options: PinsOptions;
  readonly #store: SnapshotStore;
  readonly #troubles = new Map<string, Trouble>();
  readonly #lost = new Map<string, Unpinnable>();
  /** Per StatefulSet, the pods that were deleted on its way to these stamps. */
  readonly #freed = new Map<string, { readonly stamps: string; readonly pods: Set<string> }>();

  constructor(options: PinsOptions) {
    this.#options = options;
    this.#store = new SnapshotStore(options.client);
  }

  /** The plan in the light of snapshots that could not be made, until it is time to try them again. */
  withTrouble({ key }: Stored, assessment: Assessment): Assessment {
    const trouble = this.#troubles.get(key);
    if (!trouble || Date.now() >= trouble.retryAt) return assessment;
    const input = { ...assessment.input, unpinnable: trouble.unpinnable };
    return { input, plan: makePlan(input) };
  }

  /** Makes the snapshots of a rollout that is about to be written. False if the plan cannot stand. */
  async ensureSnapshots({ key }: Stored, assessment: Assessment): Promise<boolean> {
    const securing = {
      provider: this.#options.provider,
      store: this.#store,
      dryRun: false,
      fresh: true,
      deadline: Date.now() + TIMEOUT_MS,
    };
    const secured = await ensureSnapshots(assessment, securing);
    const unpinnable = secured.input.unpinnable ?? new Map<string, string>();
    if (unpinnable.size === 0) this.#troubles.delete(key);
    if (secured === assessment) return true;
    if ([...unpinnable.values()].includes(MOVED_ON)) return false;
    const attempts = (this.#troubles.get(key)?.attempts ?? -1) + 1;
    this.#troubles.set(key, {
      unpinnable,
      attempts,
      retryAt: Date.now() + Math.min(FIRST_RETRY_MS * 2 ** attempts, LONGEST_RETRY_MS),
    });
    return false;
  }

  /** Rebuilds the template's snapshots if they were deleted, and frees a stuck StatefulSet. Returns when to look again. */
  async repairSnapshots(stored: Stored, assessment: Assessment): Promise<number | undefined> {
    const { key, workload } = stored;
    const retryAt = this.#troubles.get(key)?.retryAt;
    const retry = retryAt !== undefined && retryAt > Date.now() ? retryAt : undefined;
    if (!workload.pin) {
      this.#options.sources.forget(watcherOf(key));
      this.#lost.delete(key);
      return retry;
    }
    const asStored = { ...assessment, plan: { ...assessment.plan, stamps: workload.stamps, state: workload.state } };
    const provider = this.#options.sources.providerFor(watcherOf(key));
    const securing = { provider, store: this.#store, dryRun: false, fresh: false, deadline: Date.now() + TIMEOUT_MS };
    const lost = await provide(asStored, pinnedIn(asStored.plan), securing);
    this.#lost.set(key, lost);
    const again = (await this.#unstick(stored, assessment)) ? UNSTICK_MS : lost.size > 0 ? LONGEST_RETRY_MS : undefined;
    return again === undefined ? retry : Math.min(Date.now() + again, retry ?? Infinity);
  }

  /** Why new pods of the stored template would be refused. */
  findings(key: string): Finding[] {
    const fix = 'restore the snapshot, or move to current config';
    return [...(this.#lost.get(key)?.values() ?? [])]
      .filter((cause) => cause !== MOVED_ON)
      .map((cause) =>
        warning('cannot-pin', { subject: PIN, problem: `new pods are refused (${plain(cause, 110)})`, fix }),
      );
  }

  forget(key: string): void {
    this.#options.sources.forget(watcherOf(key));
    this.#troubles.delete(key);
    this.#lost.delete(key);
    this.#freed.delete(key);
  }

  /** A StatefulSet waits for a broken pod for ever, even once its template is sound again. True while it may be stuck. */
  async #unstick(stored: Stored, { input: { settings } }: Assessment): Promise<boolean> {
    const { client, log } = this.#options;
    const { key, workload, progress } = stored;
    const stamps = JSON.stringify(workload.stamps);
    if (this.#freed.get(key)?.stamps !== stamps) this.#freed.delete(key);
    const recovering =
      Object.keys(workload.state.rejected).length > 0 || (settings.rollsBack && workload.state.good !== undefined);
    // Before the new template is observed, the pod would come back on the old one.
    if (
      !recovering ||
      !isApps(workload.kind, 'StatefulSet') ||
      workload.strategy.manual ||
      !progress.observed ||
      isComplete(progress)
    )
      return false;
    const pods = await livePods(client, workload, stored.selector, (pod) => !carries(pod, workload.stamps));
    // Without a `rollingUpdate` block, a pod may come back on the old revision. It must then be left to start.
    const freed = this.#freed.get(key)?.pods ?? new Set<string>();
    this.#freed.set(key, { stamps, pods: freed });
    for (const pod of pods.filter((old) => !freed.has(old.name) && isStuck(old, workload))) {
      const fields = { namespace: stored.namespace, pod: pod.name };
      await client.delete(pathOf(PODS, stored.namespace, fields.pod), pod.uid).then(
        () => {
          freed.add(fields.pod);
          log.info(fields, 'deleted a broken pod that its StatefulSet would not replace');
        },
        (error: unknown) => log.warn({ ...fields, error: errorMessage(error) }, 'cannot delete a broken pod'),
      );
    }
    return pods.length > 0;
  }
}

/** Whether a pod of another revision is not ready, and either crashes or runs on rejected config. */
function isStuck(pod: Pod, { state, stamps }: Workload): boolean {
  if (pod.ready) return false;
  const own = pod.stamps;
  const rejected = Object.keys(state.rejected).filter(isSourceId).map(stampKey);
  return pod.crashLooping || rejected.some((key) => isPinned(own[key]) && own[key] !== stamps[key]);
}

const WATCHER = '#snapshots';

/** A workload reads its snapshots through the source index under a second name. */
function watcherOf(key: string): string {
  return key + WATCHER;
}

export function workloadOf(user: string): string {
  return user.endsWith(WATCHER) ? user.slice(0, -WATCHER.length) : user;
}
