import type { Logger } from 'pino';
import type { StringMap } from '../../core/json.ts';
import type { KubeClient } from '../../kube/client.ts';
import { SharedSecret } from '../../kube/shared-secret.ts';
import {
  bundleOf,
  decodeGenerations,
  encodeGenerations,
  nextStep,
  type Generation,
  type Generations,
} from './renewal.ts';
import type { Pair } from './x509.ts';

const CERTIFICATE_SECRET = 'restamp-certificate';
const DAYS = 365;

export interface OwnCertificateOptions {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly namespace: string;
  /** What the webhook configuration says; undefined until it has been read. */
  configured(): { readonly hosts: readonly string[]; readonly bundle: string } | undefined;
  onChange(pair: Pair): void;
}

/** The certificate of an installation without cert-manager: made, shared and renewed by the replicas themselves. */
export class OwnCertificate {
  readonly secret: SharedSecret;
  readonly #options: OwnCertificateOptions;
  #generations: Generations = {};

  constructor(options: OwnCertificateOptions) {
    this.#options = options;
    this.secret = new SharedSecret({
      ...options,
      name: CERTIFICATE_SECRET,
      complete: (data) => this.#advance(data),
      onData: (data) => {
        // Nothing has vouched for the data until the hosts are known.
        if (!options.configured()) return;
        const before = bundleOf(this.#generations) + (this.#generations.current?.cert ?? '');
        this.#generations = decodeGenerations(data);
        const { current } = this.#generations;
        if (current && before !== this.bundle + current.cert)
          options.onChange({ cert: current.cert, key: current.key });
      },
    });
  }

  get bundle(): string {
    return bundleOf(this.#generations);
  }

  /** When the Secret next needs a look. */
  dueAt(): number {
    const { hosts = [], bundle = '' } = this.#options.configured() ?? {};
    const step = nextStep(this.#generations, hosts, bundle, Date.now());
    return step.type === 'rest' ? step.until : Date.now();
  }

  async #advance(data: StringMap): Promise<StringMap | undefined> {
    const configured = this.#options.configured();
    if (!configured) return undefined;
    const { hosts, bundle } = configured;
    const stored = decodeGenerations(data);
    const { type } = nextStep(stored, hosts, bundle, Date.now());
    if (type === 'rest') return undefined;
    if (type === 'stage') return encodeGenerations({ ...stored, next: await issue(hosts), stagedAt: Date.now() });
    return encodeGenerations({
      previousCa: stored.current?.ca,
      current: type === 'promote' ? stored.next : await issue(hosts),
    });
  }
}

async function issue(hosts: readonly string[]): Promise<Generation> {
  const { createAuthority, issueCertificate } = await import('./x509.ts');
  const authority = await createAuthority({ commonName: `restamp CA ${new Date().toISOString()}`, days: DAYS + 1 });
  return { ...(await issueCertificate(authority, { hosts, days: DAYS })), ca: authority.cert };
}
