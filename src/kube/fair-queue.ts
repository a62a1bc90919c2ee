/** A queue whose groups, such as namespaces, take turns. Within a group, the first to come is the first to go. */
export class FairQueue<T> {
  readonly #groupOf: (item: T) => string;
  /** In the order of their turns. None is empty. */
  readonly #groups = new Map<string, Set<T>>();
  #size = 0;

  constructor(groupOf: (item: T) => string) {
    this.#groupOf = groupOf;
  }

  get size(): number {
    return this.#size;
  }

  sizeOf(group: string): number {
    return this.#groups.get(group)?.size ?? 0;
  }

  has(item: T): boolean {
    return this.#groups.get(this.#groupOf(item))?.has(item) ?? false;
  }

  add(item: T): void {
    if (this.has(item)) return;
    const group = this.#groupOf(item);
    this.#groups.set(group, (this.#groups.get(group) ?? new Set<T>()).add(item));
    this.#size++;
  }

  delete(item: T): void {
    const group = this.#groupOf(item);
    const items = this.#groups.get(group);
    if (!items?.delete(item)) return;
    this.#size--;
    if (items.size === 0) this.#groups.delete(group);
  }

  /** Takes out the next item that is ready, and sends its group to the back. */
  shift(isReady: (item: T) => boolean = () => true): T | undefined {
    for (const [group, items] of this.#groups) {
      for (const item of items) {
        if (!isReady(item)) continue;
        this.delete(item);
        if (this.#groups.delete(group)) this.#groups.set(group, items);
        return item;
      }
    }
    return undefined;
  }
}
