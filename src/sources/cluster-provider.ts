import { sourceKind, type SourceId, type SourceKind } from '../core/source/id.ts';
import type { ClusterSources } from './cluster-sources.ts';
import { until } from './deadline.ts';
import type { KeyStore } from './key-store.ts';
import type { Namespaces } from './namespaces.ts';
import type { Provider } from './provider.ts';

/** It never asks for a source of another kind than `kinds`, and gives no reading of one. */
export function clusterProvider(
  sources: ClusterSources,
  namespaces: Namespaces,
  keys: KeyStore,
  kinds: readonly SourceKind[],
): Provider {
  const isFollowed = (source: SourceId): boolean => kinds.includes(sourceKind(source));
  return {
    read: (namespace, wanted, { deadline }) => sources.read(namespace, wanted.filter(isFollowed), deadline),
    names: async (namespace, kind, { deadline }) =>
      kinds.includes(kind) ? until(deadline, sources.names(namespace, kind, deadline)) : [],
    namespace: (name, options) => namespaces.get(name, options),
    async keys({ fresh, deadline }) {
      if (fresh) await until(deadline, keys.refresh());
      return keys.keyring;
    },
  };
}
