/** Keys of the form `namespace/rest`. The namespaces take turns, so one with many keys delays the others by one at most. */
export class FairLine {
  /** Namespaces in order of their turn, each with its keys in order of arrival. */
  readonly #lines = new Map<string, Set<string>>();

  get size(): number {
    return [...this.#lines.values()].reduce((sum, keys) => sum + keys.size, 0);
  }

  has(key: string): boolean {
    return this.#lines.get(namespaceOf(key))?.has(key) ?? false;
  }

  add(key: string): void {
    const namespace = namespaceOf(key);
    this.#lines.set(namespace, (this.#lines.get(namespace) ?? new Set<string>()).add(key));
  }

  delete(key: string): void {
    const namespace = namespaceOf(key);
    const keys = this.#lines.get(namespace);
    if (keys?.delete(key) && keys.size === 0) this.#lines.delete(namespace);
  }

  /** Removes the next key that is `ready`, and sends its namespace to the back. */
  take(ready: (key: string) => boolean): string | undefined {
    for (const [namespace, keys] of this.#lines)
      for (const key of keys) {
        if (!ready(key)) continue;
        keys.delete(key);
        this.#lines.delete(namespace);
        if (keys.size > 0) this.#lines.set(namespace, keys);
        return key;
      }
    return undefined;
  }
}

function namespaceOf(key: string): string {
  return key.split('/', 1)[0] ?? key;
}
