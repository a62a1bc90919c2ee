interface Line {
  running: number;
  readonly waiting: (() => void)[];
}

/** Bounds the work that is under way at once for each key, such as a namespace. No key waits for another. */
export class KeyedLimiter {
  readonly #most: number;
  readonly #lines = new Map<string, Line>();

  constructor(most: number) {
    this.#most = most;
  }

  async run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const release = await this.take(key);
    try {
      return await work();
    } finally {
      release();
    }
  }

  /** Waits for a turn, and gives the function that ends it, to be called once. */
  async take(key: string): Promise<() => void> {
    const line = this.#lines.get(key) ?? { running: 0, waiting: [] };
    this.#lines.set(key, line);
    if (line.running < this.#most) line.running++;
    else await new Promise<void>((start) => line.waiting.push(start));
    return () => {
      const start = line.waiting.shift();
      if (start) start();
      else if (--line.running === 0) this.#lines.delete(key);
    };
  }
}
