/** The namespaces that an installation was told to cover. The exclude label narrows it further. */
export interface Scope {
  /** Undefined for all. */
  readonly only: readonly string[] | undefined;
  readonly except: readonly string[];
}

export function covers({ only, except }: Scope, namespace: string): boolean {
  return (only?.includes(namespace) ?? true) && !except.includes(namespace);
}

/** The namespaces to watch; undefined stands for all. */
export function watchedNamespaces(scope: Scope): readonly (string | undefined)[] {
  return scope.only?.filter((namespace) => covers(scope, namespace)) ?? [undefined];
}
