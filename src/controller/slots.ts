import type { Clock } from '../core/time.ts';

export interface Claimant {
  readonly key: string;
  readonly namespace: string;
}

/** A workload occupies a slot, waits for one, or does neither. */
export type Claim = 'occupy' | 'wait' | 'none';

/** How long a namespace waits while one other holds every slot. It then gets one more, so no tenant can hold up the rest. */
const PATIENCE_MS = 60_000;

interface Line {
  /** In order of arrival. */
  readonly keys: Set<string>;
  /** When the namespace began to wait, or last got a slot. */
  readonly since: number;
}

/** The cap on concurrent rollouts. A free slot goes to the namespace that has the fewest, and among those in turn. */
export class Slots {
  readonly #cap: number;
  readonly #clock: Clock;
  readonly #wake: (key: string) => void;
  readonly #holders = new Set<string>();
  readonly #heldBy = new Map<string, number>();
  /** Namespaces in order of their turn. */
  readonly #waiting = new Map<string, Line>();
  /** The workload that has been told that it is next for the extra slot. */
  #alerted: string | undefined;

  /** A cap of 0 is none. */
  constructor(cap: number, clock: Clock, wake: (key: string) => void) {
    this.#cap = cap || Infinity;
    this.#clock = clock;
    this.#wake = wake;
  }

  get inUse(): number {
    return this.#holders.size;
  }

  holds(key: string): boolean {
    return this.#holders.has(key);
  }

  /** When the workload can take a slot, unless one is granted sooner. Undefined if it must wait for that. */
  freeAt({ key, namespace }: Claimant): number | undefined {
    if (this.#holders.has(key) || this.#holders.size < this.#cap) return 0;
    return this.#isShutOut(namespace)
      ? (this.#waiting.get(namespace)?.since ?? this.#clock()) + PATIENCE_MS
      : undefined;
  }

  /** A rollout that is under way already holds its slot even past the cap. `wake` says when a wait may be over. */
  set(claimant: Claimant, claim: Claim): void {
    if (claim === 'wait') this.#enqueue(claimant);
    else this.#withdraw(claimant);
    if (claim === 'occupy') this.#occupy(claimant);
    else this.#release(claimant);
    this.#alert(claimant.key);
  }

  /** The next in line may have last looked when there was no extra slot to wait for. `looked` knows the present state. */
  #alert(looked: string): void {
    const before = this.#alerted;
    const next = this.#heldBy.size === 1 ? this.#nextInLine() : undefined;
    this.#alerted = next && this.#isShutOut(next.namespace) ? next.key : undefined;
    if (this.#alerted && this.#alerted !== before && this.#alerted !== looked) this.#wake(this.#alerted);
  }

  #isShutOut(namespace: string): boolean {
    return this.#heldBy.size === 1 && !this.#heldBy.has(namespace);
  }

  #enqueue({ key, namespace }: Claimant): void {
    const line = this.#waiting.get(namespace) ?? { keys: new Set<string>(), since: this.#clock() };
    line.keys.add(key);
    this.#waiting.set(namespace, line);
  }

  #occupy({ key, namespace }: Claimant): void {
    if (this.#holders.has(key)) return;
    this.#holders.add(key);
    this.#count(namespace, 1);
    const line = this.#waiting.get(namespace);
    if (line && this.#waiting.delete(namespace)) this.#waiting.set(namespace, { ...line, since: this.#clock() });
  }

  #withdraw({ key, namespace }: Claimant): void {
    const keys = this.#waiting.get(namespace)?.keys;
    if (keys?.delete(key) && keys.size === 0) this.#waiting.delete(namespace);
  }

  #release({ key, namespace }: Claimant): void {
    if (!this.#holders.delete(key)) return;
    this.#count(namespace, -1);
    const next = this.#holders.size < this.#cap ? this.#nextInLine() : undefined;
    if (next) this.#grant(next);
  }

  #nextInLine(): Claimant | undefined {
    const held = (namespace: string): number => this.#heldBy.get(namespace) ?? 0;
    let next: [string, Line] | undefined;
    for (const candidate of this.#waiting) if (!next || held(candidate[0]) < held(next[0])) next = candidate;
    const [key] = next?.[1].keys ?? [];
    return next && key !== undefined ? { key, namespace: next[0] } : undefined;
  }

  #grant(claimant: Claimant): void {
    this.set(claimant, 'occupy');
    this.#wake(claimant.key);
  }

  #count(namespace: string, change: number): void {
    const count = (this.#heldBy.get(namespace) ?? 0) + change;
    if (count > 0) this.#heldBy.set(namespace, count);
    else this.#heldBy.delete(namespace);
  }
}
