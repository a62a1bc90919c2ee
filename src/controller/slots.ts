export interface Claimant {
  readonly key: string;
  readonly namespace: string;
}

/** A workload occupies a slot, waits for one, or does neither. */
export type Claim = 'occupy' | 'wait' | 'none';

/** The cap on concurrent rollouts. A free slot goes to the namespace that has the fewest, and among those in turn. */
export class Slots {
  readonly #cap: number;
  readonly #onGrant: (key: string) => void;
  readonly #holders = new Set<string>();
  readonly #heldBy = new Map<string, number>();
  /** Namespaces in order of their turn, each with its keys in order of arrival. */
  readonly #waiting = new Map<string, Set<string>>();

  /** A cap of 0 is none. */
  constructor(cap: number, onGrant: (key: string) => void) {
    this.#cap = cap || Infinity;
    this.#onGrant = onGrant;
  }

  get inUse(): number {
    return this.#holders.size;
  }

  holds(key: string): boolean {
    return this.#holders.has(key);
  }

  isFreeFor(key: string): boolean {
    return this.#holders.has(key) || this.#holders.size < this.#cap;
  }

  /** A rollout that is under way already holds its slot even past the cap. `onGrant` says when a wait is over. */
  set(claimant: Claimant, claim: Claim): void {
    const { key, namespace } = claimant;
    if (claim === 'wait') this.#waiting.set(namespace, (this.#waiting.get(namespace) ?? new Set<string>()).add(key));
    else this.#withdraw(claimant);
    if (claim === 'occupy') this.#occupy(claimant);
    else this.#release(claimant);
  }

  #occupy({ key, namespace }: Claimant): void {
    if (this.#holders.has(key)) return;
    this.#holders.add(key);
    this.#count(namespace, 1);
  }

  #withdraw({ key, namespace }: Claimant): void {
    const keys = this.#waiting.get(namespace);
    if (keys?.delete(key) && keys.size === 0) this.#waiting.delete(namespace);
  }

  #release({ key, namespace }: Claimant): void {
    if (!this.#holders.delete(key)) return;
    this.#count(namespace, -1);
    if (this.#holders.size < this.#cap) this.#grant();
  }

  #grant(): void {
    const held = (namespace: string): number => this.#heldBy.get(namespace) ?? 0;
    let next: [string, Set<string>] | undefined;
    for (const candidate of this.#waiting) if (!next || held(candidate[0]) < held(next[0])) next = candidate;
    if (!next) return;
    const [namespace, keys] = next;
    const [key = ''] = keys;
    this.#waiting.delete(namespace);
    this.#waiting.set(namespace, keys);
    this.set({ key, namespace }, 'occupy');
    this.#onGrant(key);
  }

  #count(namespace: string, change: number): void {
    const count = (this.#heldBy.get(namespace) ?? 0) + change;
    if (count > 0) this.#heldBy.set(namespace, count);
    else this.#heldBy.delete(namespace);
  }
}
