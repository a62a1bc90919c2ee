import type { LabelSelector } from '../label-selector.ts';

/** The namespaces that an installation was told to cover. The exclude label narrows it further. */
export interface Scope {
  /** Undefined for all. */
  readonly only: readonly string[] | undefined;
  /** Matches the names to leave alone. Undefined for none. */
  readonly except: RegExp | undefined;
  /** Whether a namespace's labels let it be covered. Undefined if labels do not matter. */
  readonly selects: LabelSelector | undefined;
}

/**
 * One entry of a list of namespaces to leave alone: a name in which `*` stands for any text, a `label=value`, or a
 * `!name` that is covered although a pattern matches it.
 */
export type Exclusion =
  | { readonly type: 'pattern'; readonly pattern: string }
  | { readonly type: 'label'; readonly key: string; readonly value: string }
  | { readonly type: 'exception'; readonly name: string };

export interface ScopeRules {
  readonly only: readonly string[] | undefined;
  readonly excluded: readonly Exclusion[];
  /** The namespaces of a cluster's provider. They do not apply with `only`, whose names are a deliberate choice. */
  readonly providers: readonly Exclusion[];
  readonly selector: LabelSelector | undefined;
}

/** OpenShift's, GKE's, EKS's and AKS's. The chart's `providerNamespaces` has the same default. */
export const PROVIDER_NAMESPACES: readonly string[] = [
  'openshift',
  'openshift-*',
  'gke-managed-*',
  'gke-gmp-system',
  'gmp-system',
  'amazon-guardduty',
  'kubernetes.azure.com/managedby=aks',
];

/** The chart's `_scope.tpl` applies the same rules to the webhooks. */
export function scopeOf({ only, excluded, providers, selector }: ScopeRules): Scope {
  const all = only ? excluded : [...excluded, ...providers];
  const patterns = all.flatMap((each) => (each.type === 'pattern' ? each.pattern.replaceAll(/\*+/g, '.*') : []));
  const exceptions = all.flatMap((each) => (each.type === 'exception' ? each.name : []));
  const marks = all.filter((each) => each.type === 'label');
  const selects: LabelSelector = (labels) =>
    marks.every(({ key, value }) => labels[key] !== value) && (selector?.(labels) ?? true);
  return {
    only,
    except: patterns.length > 0 ? new RegExp(`^(?!(${exceptions.join('|')})$)(${patterns.join('|')})$`) : undefined,
    selects: selector || marks.length > 0 ? selects : undefined,
  };
}

/** The scope without `kube-system` and Restamp's own namespace, which no exception brings back. */
export function withoutSystem(scope: Scope, systemNamespace: string): Scope {
  const system = `^(kube-system|${systemNamespace})$`;
  return { ...scope, except: new RegExp(scope.except ? `${system}|${scope.except.source}` : system) };
}

/** Judges by name alone. `NamespaceInfo.excluded` says what the namespace's labels add. */
export function covers({ only, except }: Scope, namespace: string): boolean {
  return (only?.includes(namespace) ?? true) && !except?.test(namespace);
}

/** The namespaces to watch; undefined stands for all. */
export function watchedNamespaces(scope: Scope): readonly (string | undefined)[] {
  return scope.only?.filter((namespace) => covers(scope, namespace)) ?? [undefined];
}
