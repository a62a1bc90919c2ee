import type { Logger } from 'pino';
import { pause } from './retry.ts';

export interface ResyncOptions {
  readonly log: Logger;
  /** Called when a version may have come to stand for other content, so that nothing may stay cached by version. */
  onDoubt(): void;
}

const HOUR_MS = 3_600_000;
/** Each round comes up to this much early, so that replicas do not list in step. */
const JITTER_MS = 600_000;

/**
 * Tells all the watches of a process when to compare everything afresh: after a restore of etcd, and about once an hour
 * for gaps that nothing has shown. An API server accepts a watch from a version that it has yet to reach, and sends
 * nothing until then, so after a restore every watch looks healthy.
 */
export class Resync {
  readonly #options: ResyncOptions;
  /** The highest version seen of each collection. Resources may live in different stores, so they are kept apart. */
  readonly #highest = new Map<string, number>();
  #restores = 0;
  #rounds = 0;

  constructor(options: ResyncOptions) {
    this.#options = options;
  }

  /** How many restores have been noticed. */
  get restores(): number {
    return this.#restores;
  }

  /** How many routine comparisons have come due. */
  get rounds(): number {
    return this.#rounds;
  }

  async run(signal: AbortSignal): Promise<void> {
    for (;;) {
      await pause(HOUR_MS - Math.random() * JITTER_MS, signal);
      if (signal.aborted) return;
      this.#options.onDoubt();
      this.#rounds++;
    }
  }

  saw(path: string, version: string): void {
    if (Number(version) > (this.#highest.get(path) ?? 0)) this.#highest.set(path, Number(version));
  }

  /** Gives a collection's present version from `read`, and notices if that is lower than one seen before the call. */
  async check(path: string, read: () => Promise<string>): Promise<string> {
    const [highest, restores] = [this.#highest.get(path) ?? 0, this.#restores];
    const version = await read();
    if (restores !== this.#restores) return version;
    if (version !== '' && Number(version) < highest) {
      this.#options.log.warn({ path, from: highest, to: Number(version) }, 'versions went back; reading all afresh');
      this.#highest.clear();
      this.#restores++;
      this.#options.onDoubt();
    }
    this.saw(path, version);
    return version;
  }
}
