import type { Provider } from '../sources/provider.ts';

const MIB = 1024 * 1024;

/** A bound on requests that are under way together, and on their bytes. Nothing waits for room. */
class Capacity {
  #requests: number;
  #bytes: number;

  constructor({ requests, bytes }: { readonly requests: number; readonly bytes: number }) {
    this.#requests = requests;
    this.#bytes = bytes;
  }

  /** Gives the function that frees the room again, to be called once; undefined if there is none. */
  take(bytes: number): (() => void) | undefined {
    if (this.#requests === 0 || bytes > this.#bytes) return undefined;
    this.#requests--;
    this.#bytes -= bytes;
    return () => {
      this.#requests++;
      this.#bytes += bytes;
    };
  }
}

/**
 * Reviews that may read from the API server. Each has a deadline and a few reads at a time, so this bounds those too.
 * The bytes fit two of the largest reviews, which take several times as much once parsed.
 */
export const REVIEWING = { requests: 128, bytes: 16 * MIB };

/** All open requests, from their headers on. Even a review that is shed must be read, to keep its old stamps. */
export const RECEIVING = { requests: 2048, bytes: 64 * MIB };

/** Further room for small requests, so that a namespace that has filled the rest does not shut the others out. */
const RESERVE = { requests: 64, bytes: 8 * MIB };
const SMALL_BYTES = MIB / 4;
/** A namespace with this many reviews under way gets none of the reserve. */
const BUSY = 8;

/** A capacity with its reserve. */
export class Room {
  readonly #shared: Capacity;
  readonly #reserve = new Capacity(RESERVE);
  readonly #underWay = new Map<string, number>();

  constructor(size: { readonly requests: number; readonly bytes: number }) {
    this.#shared = new Capacity(size);
  }

  /** As `Capacity.take`. The namespace is undefined until the body has been read. */
  take(bytes: number, namespace?: string): (() => void) | undefined {
    const modest = bytes <= SMALL_BYTES && this.#count(namespace, 0) < BUSY;
    const release = this.#shared.take(bytes) ?? (modest ? this.#reserve.take(bytes) : undefined);
    if (!release) return undefined;
    this.#count(namespace, 1);
    return () => {
      this.#count(namespace, -1);
      release();
    };
  }

  #count(namespace: string | undefined, change: number): number {
    if (namespace === undefined) return 0;
    const count = (this.#underWay.get(namespace) ?? 0) + change;
    if (count > 0) this.#underWay.set(namespace, count);
    else this.#underWay.delete(namespace);
    return count;
  }
}

export const OVERLOADED = 'Restamp is overloaded';

const refuse = (): Promise<never> => Promise.reject(new Error(OVERLOADED));

/** For a review that is shed. It takes the path of any failed read, at once. */
export const NO_READS: Provider = { read: refuse, names: refuse, namespace: refuse, keys: refuse };
