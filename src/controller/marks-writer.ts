import type { Marks } from '../core/plan/baseline.ts';
import { warning, type Finding } from '../core/findings/finding.ts';
import { errorMessage, isEmpty, type Json } from '../core/json.ts';
import { mergePatchFor } from '../core/stamp/patch.ts';
import { shortHash } from '../core/stamp/stamp.ts';
import { formatState } from '../core/stamp/state.ts';
import { plain } from '../core/text.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/resources.ts';
import { templateHash, type Inventory, type Stored } from './inventory.ts';
import { RateLimiter } from '../kube/rate-limiter.ts';

/** Each patch wakes the workload's own controller and every GitOps tool that watches it. */
const ADOPTIONS_PER_SECOND = 20;
const UPKEEP_PER_SECOND = 50;
const FIRST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 600_000;

/** What went wrong with the last attempt to write the same thing. */
interface Setback {
  readonly attempts: number;
  readonly notBefore: number;
  readonly marks: string;
  readonly refusal?: Finding | undefined;
}

/** Writes stamps and state, always on condition that the workload is still the version that was planned for. */
export class MarksWriter {
  readonly #client: KubeClient;
  readonly #inventory: Inventory;
  readonly #adoptions = new RateLimiter(ADOPTIONS_PER_SECOND);
  readonly #upkeep = new RateLimiter(UPKEEP_PER_SECOND);
  readonly #turns = new Map<string, number>();
  readonly #setbacks = new Map<string, Setback>();
  /** Kept apart, so that writing a hold in between does not end the pause. */
  readonly #refusedRestarts = new Map<string, Setback>();

  constructor(client: KubeClient, inventory: Inventory) {
    this.#client = client;
    this.#inventory = inventory;
  }

  /** When these marks may be written. Rollouts and holds wait only after a setback. */
  readyAt({ key, workload }: Stored, marks: Marks, urgent: boolean, now: number): number {
    const notBefore = Math.max(pauseEnd(this.#setbacks.get(key), marks), this.retryAt(key, marks));
    if (now < notBefore) return notBefore;
    if (urgent) return now;
    const adoption = isEmpty(workload.stamps) && isEmpty(workload.state.base);
    const turn = this.#turns.get(key) ?? (adoption ? this.#adoptions : this.#upkeep).take(now);
    this.#turns.set(key, turn);
    return turn;
  }

  /** When a restart with these marks may be tried again; 0 unless it was refused. */
  retryAt(key: string, marks: Marks): number {
    return pauseEnd(this.#refusedRestarts.get(key), marks);
  }

  refusal(key: string): Finding | undefined {
    return (this.#refusedRestarts.get(key) ?? this.#setbacks.get(key))?.refusal;
  }

  /** The workload needs no restart, neither now nor after pacing. */
  restartSettled(key: string): void {
    this.#refusedRestarts.delete(key);
  }

  /** The workload needs no write. */
  settled(key: string): void {
    this.#turns.delete(key);
    if (this.#setbacks.get(key)?.refusal) this.#setbacks.delete(key);
  }

  /** A patch that must restart nothing is tried as a dry run first, since other policies see it too. */
  async write(stored: Stored, marks: Marks, restarts: boolean): Promise<'written' | 'refused' | 'outdated'> {
    const { key, resource, namespace, workload, resourceVersion } = stored;
    const path = pathOf(resource, namespace, workload.name);
    const patch = mergePatchFor(workload, marks, resourceVersion);
    const edits = (result: Json): boolean => templateHash(workload.kind, result) !== stored.templateHash;
    try {
      if (!restarts && edits(await this.#client.patch(path, patch, { query: { dryRun: 'All' } }))) {
        return refuse(this.#setbacks, key, marks, 'another policy would edit the template and restart the pods');
      }
      this.#inventory.update(stored, await this.#client.patch(path, patch));
    } catch (error) {
      if (hasStatus(error, 400, 403, 422))
        return refuse(
          restarts ? this.#refusedRestarts : this.#setbacks,
          key,
          marks,
          `the patch was refused (${plain(errorMessage(error), 100)})`,
        );
      if (!hasStatus(error, 404, 409)) throw error;
      const latest = await this.#client.get(path);
      if (latest) this.#inventory.update(stored, latest);
      // A conflict that no newer version explains comes from a policy, and retrying at once would spin.
      if (this.#inventory.get(key) === stored && latest) throw error;
      return 'outdated';
    }
    this.#turns.delete(key);
    if (restarts) this.restartSettled(key);
    // Something may keep removing what we write. Having to write the same again counts as a setback.
    setBack(this.#setbacks, key, marks, undefined);
    return 'written';
  }

  forget(key: string): void {
    this.#turns.delete(key);
    this.#setbacks.delete(key);
    this.#refusedRestarts.delete(key);
  }
}

function refuse(setbacks: Map<string, Setback>, key: string, marks: Marks, problem: string): 'refused' {
  const fix = 'let that policy pass the write; Restamp tries again';
  setBack(setbacks, key, marks, warning('cannot-adopt', { subject: 'left as it is', problem, fix }));
  return 'refused';
}

function setBack(setbacks: Map<string, Setback>, key: string, marks: Marks, refusal: Finding | undefined): void {
  const before = setbacks.get(key);
  const attempts = before?.marks === identity(marks) ? before.attempts + 1 : 0;
  const notBefore = Date.now() + Math.min(FIRST_PAUSE_MS * 2 ** attempts, LONGEST_PAUSE_MS);
  setbacks.set(key, { attempts, notBefore, marks: identity(marks), refusal });
}

function pauseEnd(setback: Setback | undefined, marks: Marks): number {
  return setback?.marks === identity(marks) ? setback.notBefore : 0;
}

function identity({ stamps, pin, state }: Marks): string {
  return shortHash(
    JSON.stringify([stamps, pin, formatState({ ...state, hold: state.hold && { reason: state.hold.reason } })]),
    16,
  );
}
