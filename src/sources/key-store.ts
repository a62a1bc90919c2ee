import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { checksumKey, type ChecksumKey, type Keyring } from '../core/stamp/stamp.ts';
import type { KubeClient } from '../kube/client.ts';
import { SharedSecret } from '../kube/shared-secret.ts';
import type { WatchContext } from '../kube/watch.ts';
import { SharedReads } from './shared-reads.ts';

export const KEY_SECRET = 'restamp-key';
const KEY_BYTES = 32;
/** Anyone who may read a workload sees the key's id, and can try keys against it offline. */
const FEWEST_KEY_BYTES = 16;

/** What the Secret holds. Both are undefined if it has no key. */
export interface ParsedKeys {
  readonly keys?: Keyring | undefined;
  /** Why the key is refused, and what to do. */
  readonly problem?: string | undefined;
}

/** The checksum key, from the Secret `restamp-key`. Whenever its `key` is absent, a new one is made. */
export class KeyStore {
  readonly #secret: SharedSecret;
  readonly #reads = new SharedReads<void>();
  #parsed: ParsedKeys | undefined;

  constructor(client: KubeClient, namespace: string, log: Logger, onChange: () => void) {
    this.#secret = new SharedSecret({
      client,
      log,
      namespace,
      name: KEY_SECRET,
      complete: (data) => (data.key ? undefined : { ...data, key: randomBytes(KEY_BYTES).toString('base64') }),
      onData: (data) => {
        const before = this.#parsed;
        const { keys, problem } = (this.#parsed = parseKeyring(data));
        if (keys?.current.id === before?.keys?.current.id && problem === before?.problem) return;
        if (problem) log.error({ problem }, 'checksum key refused');
        else log.info({ keyId: keys?.current.id }, 'checksum key loaded');
        onChange();
      },
    });
  }

  /** Whether the Secret has been read. A refused key counts, since an unready webhook would stop pinned pods. */
  get loaded(): boolean {
    return this.#parsed !== undefined;
  }

  /** Undefined until it has been read, and while the key is refused. Secrets are unchecked then. */
  get keyring(): Keyring | undefined {
    return this.#parsed?.keys;
  }

  refresh(): Promise<void> {
    return this.#reads.read(KEY_SECRET, () => this.#secret.refresh());
  }

  follow(context: WatchContext): Promise<void> {
    return this.#secret.follow(context);
  }
}

/** The previous key may be short. It makes no new stamp, and it is the way from a short key to a long one. */
export function parseKeyring(data: Readonly<Record<string, string>>): ParsedKeys {
  const current = decode(data.key);
  if (!current) return {};
  const { length } = current.bytes;
  if (length >= FEWEST_KEY_BYTES) return { keys: { current, previous: decode(data.previous) } };
  return {
    problem:
      `The checksum key in the Secret ${KEY_SECRET} has ${length} ${length === 1 ? 'byte' : 'bytes'} and needs ` +
      `${FEWEST_KEY_BYTES}: whoever guesses it can test guesses of Secrets against their stamps. Restamp rolls no ` +
      'workload that uses a Secret until you move the entry "key" to "previous". It then makes a new key, and nothing restarts.',
  };
}

function decode(base64: string | undefined): ChecksumKey | undefined {
  return base64 ? checksumKey(Buffer.from(base64, 'base64')) : undefined;
}
