const sets = new WeakMap<readonly string[], ReadonlySet<string>>();

/** As `includes`, for a list that users can make long and that is asked about many items. */
export function contains(list: readonly string[], item: string): boolean {
  if (list.length <= 16) return list.includes(item);
  const set = sets.get(list) ?? new Set(list);
  sets.set(list, set);
  return set.has(item);
}

/** The first items of a sequence. The rest is never computed. */
export function take<T>(items: Iterable<T>, most: number): T[] {
  const taken: T[] = [];
  for (const item of items) if (taken.push(item) >= most) break;
  return taken;
}
