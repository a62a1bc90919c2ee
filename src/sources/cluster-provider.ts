import type { ClusterSources } from './cluster-sources.ts';
import { until } from './deadline.ts';
import type { KeyStore } from './key-store.ts';
import type { Namespaces } from './namespaces.ts';
import type { Provider } from './provider.ts';

export function clusterProvider(sources: ClusterSources, namespaces: Namespaces, keys: KeyStore): Provider {
  return {
    read: (namespace, wanted, { deadline }) => sources.read(namespace, wanted, deadline),
    names: (namespace, kind, { deadline }) => until(deadline, sources.names(namespace, kind, deadline)),
    namespace: (name, options) => namespaces.get(name, options),
    async keys({ fresh, deadline }) {
      if (fresh) await until(deadline, keys.refresh());
      return keys.keyring;
    },
  };
}
