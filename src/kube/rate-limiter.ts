/** Hands out evenly spaced moments, so that callers pace themselves without blocking a worker. */
export class RateLimiter {
  readonly #gapMs: number;
  readonly #burst: number;
  #next = 0;

  constructor(perSecond: number) {
    this.#gapMs = 1000 / perSecond;
    this.#burst = perSecond;
  }

  /** The epoch milliseconds of the caller's turn. After a lull, a second's worth go at once. */
  take(now: number): number {
    this.#next = Math.max(this.#next, now - this.#burst * this.#gapMs) + this.#gapMs;
    return Math.max(this.#next, now);
  }
}
