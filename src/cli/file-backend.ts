import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { errorMessage } from '../core/json.ts';
import type { Scope } from '../core/settings/scope.ts';
import { checksumKey } from '../core/stamp/stamp.ts';
import { fileProvider } from '../sources/file-provider.ts';
import { fingerprint } from '../sources/manifest-files.ts';
import { readManifests } from '../sources/manifests.ts';
import type { Provider } from '../sources/provider.ts';
import type { Backend } from './backend.ts';

/** Reads the files again when they have changed, so that an edit shows in the next review. The key lasts as long as the process. */
export async function fileBackend(path: string, { selects }: Scope, log: Logger): Promise<Backend> {
  const keys = { current: checksumKey(randomBytes(32)) };
  const load = async (): Promise<Provider> => fileProvider(await readManifests([path]), keys, selects);
  let loaded = await load();
  let seen = await fingerprint([path]);
  const latest = async (): Promise<Provider> => {
    try {
      const now = await fingerprint([path]);
      if (now !== seen) [loaded, seen] = [await load(), now];
      return loaded;
    } catch (error) {
      log.warn({ error: errorMessage(error) }, 'cannot read the manifests');
      throw new Error('the manifests are unreadable', { cause: error });
    }
  };
  return {
    provider: {
      read: async (...request) => (await latest()).read(...request),
      names: async (...request) => (await latest()).names(...request),
      namespace: async (...request) => (await latest()).namespace(...request),
      keys: async () => keys,
    },
    start: () => undefined,
    handOver: async () => undefined,
    whyUnready: () => undefined,
  };
}
