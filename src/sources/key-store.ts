import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { checksumKey, type ChecksumKey, type Keyring } from '../core/stamp/stamp.ts';
import type { KubeClient } from '../kube/client.ts';
import { SharedSecret } from '../kube/shared-secret.ts';
import type { WatchContext } from '../kube/watch.ts';
import { SharedReads } from './shared-reads.ts';

export const KEY_SECRET = 'restamp-key';
const KEY_BYTES = 32;

/** The checksum key, from the Secret `restamp-key`. Whenever its `key` is absent, a new one is made. */
export class KeyStore {
  readonly #secret: SharedSecret;
  readonly #reads = new SharedReads<void>();
  #keyring: Keyring | undefined;

  constructor(client: KubeClient, namespace: string, log: Logger, onChange: () => void) {
    this.#secret = new SharedSecret({
      client,
      log,
      namespace,
      name: KEY_SECRET,
      complete: (data) => (data.key ? undefined : { ...data, key: randomBytes(KEY_BYTES).toString('base64') }),
      onData: (data) => {
        const keyring = parseKeyring(data);
        const changed = keyring?.current.id !== this.#keyring?.current.id;
        this.#keyring = keyring;
        if (!changed) return;
        log.info({ keyId: keyring?.current.id }, 'checksum key loaded');
        onChange();
      },
    });
  }

  /** Undefined until it has been read once. */
  get keyring(): Keyring | undefined {
    return this.#keyring;
  }

  refresh(): Promise<void> {
    return this.#reads.read(KEY_SECRET, () => this.#secret.refresh());
  }

  follow(context: WatchContext): Promise<void> {
    return this.#secret.follow(context);
  }
}

export function parseKeyring(data: Readonly<Record<string, string>>): Keyring | undefined {
  const current = decode(data.key);
  return current && { current, previous: decode(data.previous) };
}

function decode(base64: string | undefined): ChecksumKey | undefined {
  return base64 ? checksumKey(Buffer.from(base64, 'base64')) : undefined;
}
