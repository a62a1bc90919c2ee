import { FairQueue } from './fair-queue.ts';
import { retryDelay } from './retry.ts';

export interface WorkQueueOptions {
  readonly workers: number;
  readonly signal: AbortSignal;
  /** Returns the epoch milliseconds at which to be called again, if at all. */
  work(key: string): Promise<number | undefined>;
  onError(key: string, error: unknown): void;
}

/** Node fires a timer of more than 24 days at once. Looking again too early is harmless. */
const LONGEST_WAIT_MS = 86_400_000;

const namespaceOf = (key: string): string => key.slice(0, key.indexOf('/') + 1);

/**
 * Keys that need a look. A key waits once however often it is added, and is never worked on twice at a time. A key
 * starts with its namespace and a slash, and namespaces take turns.
 */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #urgent = new FairQueue(namespaceOf);
  readonly #waiting = new FairQueue(namespaceOf);
  readonly #active = new Set<string>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #started = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
    options.signal.addEventListener('abort', () => this.#timers.forEach((timer) => clearTimeout(timer)), {
      once: true,
    });
  }

  get depth(): number {
    return this.#urgent.size + this.#waiting.size;
  }

  start(): void {
    this.#started = true;
    this.#dispatch();
  }

  add(key: string, urgent = false): void {
    if (urgent) this.#waiting.delete(key);
    if (!this.#urgent.has(key)) (urgent ? this.#urgent : this.#waiting).add(key);
    // Later, so that the caller can finish what it was doing first.
    queueMicrotask(() => this.#dispatch());
  }

  #dispatch(): void {
    const isIdle = (key: string): boolean => !this.#active.has(key);
    while (this.#started && !this.#options.signal.aborted && this.#active.size < this.#options.workers) {
      const key = this.#urgent.shift(isIdle) ?? this.#waiting.shift(isIdle);
      if (key === undefined) return;
      void this.#run(key);
    }
  }

  async #run(key: string): Promise<void> {
    const { signal } = this.#options;
    this.#active.add(key);
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    let again: number | undefined;
    try {
      again = await this.#options.work(key);
      this.#failures.delete(key);
    } catch (error) {
      const failures = this.#failures.get(key) ?? 0;
      this.#failures.set(key, failures + 1);
      again = Date.now() + retryDelay(failures, error);
      if (!signal.aborted) this.#options.onError(key, error);
    }
    if (again !== undefined && !signal.aborted) {
      this.#timers.set(
        key,
        setTimeout(() => this.add(key), Math.min(Math.max(again - Date.now(), 1), LONGEST_WAIT_MS)),
      );
    }
    // Work that needs no I/O would otherwise keep admission requests waiting until the queue is empty.
    setImmediate(() => {
      this.#active.delete(key);
      this.#dispatch();
    });
  }
}
