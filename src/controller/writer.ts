import { errorMessage, isEmpty, type Json } from '../core/json.ts';
import type { Marks } from '../core/stamp/marks.ts';
import { mergePatchFor } from '../core/stamp/patch.ts';
import { plain } from '../core/text.ts';
import { hasStatus, isRefusal, type KubeClient } from '../kube/client.ts';
import { RateLimiter } from '../kube/rate-limiter.ts';
import { pathOf } from '../kube/resources.ts';
import { templateHash, type Stored, type WorkloadIndex } from '../sources/workload-index.ts';

/** Each patch wakes the workload's own controller and every GitOps tool that watches it. */
const ADOPTIONS_PER_SECOND = 20;
const UPKEEP_PER_SECOND = 50;

export type WriteOutcome =
  | { readonly type: 'written' }
  /** The workload has changed or gone since the version that was planned for. */
  | { readonly type: 'outdated' }
  | { readonly type: 'refused'; readonly problem: string };

/** Writes stamps and state, always on condition that the workload is still the version that was planned for. */
export class Writer {
  readonly #client: KubeClient;
  readonly #index: WorkloadIndex;
  readonly #adoptions = new RateLimiter(ADOPTIONS_PER_SECOND);
  readonly #upkeep = new RateLimiter(UPKEEP_PER_SECOND);

  constructor(client: KubeClient, index: WorkloadIndex) {
    this.#client = client;
    this.#index = index;
  }

  /** Books a time for a write that is not urgent. */
  nextTurn({ workload: { stamps, state } }: Stored, now: number): number {
    return (isEmpty(stamps) && isEmpty(state.base) ? this.#adoptions : this.#upkeep).take(now);
  }

  /** A patch that must restart nothing is tried as a dry run first, since other admission policies see it too. */
  async write(stored: Stored, marks: Marks, restarts: boolean): Promise<WriteOutcome> {
    const { key, resource, workload, resourceVersion } = stored;
    const path = pathOf(resource, workload.namespace, workload.name);
    const edits = (result: Json): boolean => templateHash(workload.kind, result) !== stored.templateHash;
    try {
      // A newer copy does no harm, since the patch then fails.
      const copy = workload.stateInEntry ? await this.#client.get(path) : undefined;
      const patch = mergePatchFor(workload, marks, resourceVersion, copy);
      if (!restarts && edits(await this.#client.patch(path, patch, { query: { dryRun: 'All' } })))
        return { type: 'refused', problem: 'another policy would edit the template and restart the pods' };
      // While a throttled restart waited, its source could change again, its window close, or its change be halted.
      this.#index.update(stored, await this.#client.patch(path, patch, { once: restarts }));
      return { type: 'written' };
    } catch (error) {
      if (isRefusal(error))
        return { type: 'refused', problem: `the patch was refused (${plain(errorMessage(error), 100)})` };
      if (!hasStatus(error, 404, 409)) throw error;
      const latest = await this.#client.get(path);
      if (latest) this.#index.update(stored, latest);
      // A conflict that no newer version explains comes from a policy, and retrying at once would spin.
      if (latest && this.#index.get(key) === stored) throw error;
      return { type: 'outdated' };
    }
  }
}
