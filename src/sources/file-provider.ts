import type { LabelSelector } from '../core/label-selector.ts';
import { findSourceKind, type SourceKind } from '../core/source/kinds.ts';
import { readSource, MISSING, type Reading } from '../core/source/reading.ts';
import type { Keyring } from '../core/stamp/stamp.ts';
import { meta } from '../kube/resources.ts';
import type { Manifest } from './manifests.ts';
import { namespaceInfo } from './namespaces.ts';
import { PLAIN_NAMESPACE, type NamespaceInfo, type Provider } from './provider.ts';

export function sourceKindOf({ resource }: Manifest): SourceKind | undefined {
  return findSourceKind(resource.apiVersion, resource.kind);
}

/** Sources from manifests. A later one replaces an earlier one, and one with no namespace is in every namespace. */
export function fileProvider(manifests: readonly Manifest[], keys: Keyring, selects?: LabelSelector): Provider {
  const sources = new Map<string, Reading>();
  const namespaces = new Map<string, NamespaceInfo>();
  for (const manifest of manifests) {
    const { resource } = manifest;
    const kind = sourceKindOf(manifest);
    if (kind)
      sources.set(`${meta(resource, 'namespace')}/${kind}/${meta(resource, 'name')}`, readSource(kind, resource));
    if (resource.kind === 'Namespace') namespaces.set(meta(resource, 'name'), namespaceInfo(resource, selects));
  }
  return {
    read: async (namespace, wanted) =>
      new Map(
        wanted.map((source) => [source, sources.get(`${namespace}/${source}`) ?? sources.get(`/${source}`) ?? MISSING]),
      ),
    names: async (namespace, kind) =>
      [...sources.keys()]
        .filter((key) => key.startsWith(`${namespace}/${kind}/`) || key.startsWith(`/${kind}/`))
        .map((key) => key.slice(key.lastIndexOf('/') + 1)),
    namespace: async (name) => namespaces.get(name) ?? PLAIN_NAMESPACE,
    keys: async () => keys,
  };
}
