import { at, errorMessage, list, object, objects, text, type Json } from '../core/json.ts';
import { hasStatus } from '../kube/client.ts';
import { meta, pathOf, precondition, WEBHOOK_CONFIGURATIONS } from '../kube/resources.ts';
import { retryDelay } from '../kube/retry.ts';
import { watch, type WatchContext } from '../kube/watch.ts';
import { CallerToken, limitedToken, tokenIn } from './caller-token.ts';
import { OwnCertificate } from './certificates/own.ts';
import type { Pair } from './certificates/x509.ts';

export interface RegistrationOptions extends Pick<WatchContext, 'client' | 'log'> {
  /** The MutatingWebhookConfiguration. */
  readonly name: string;
  readonly namespace: string;
  /** Given when Restamp makes its own certificate. */
  readonly onCertificate: ((pair: Pair) => void) | undefined;
}

/** Set when the bundle is someone else's. It stops the outgoing pods of a self-signed installation from undoing that. */
const EXTERNAL_CA = 'restamp.dev/external-ca';
/** A timer longer than this would overflow, or drift far from the clock. */
const LONGEST_REST_MS = 3_600_000;

/**
 * Keeps the fields of Restamp's webhook configuration that manifests leave out: the secret path, and the CA bundle
 * where the certificate is Restamp's own. Every replica does so, from the same Secrets.
 */
export class Registration {
  readonly token: CallerToken;
  readonly #options: RegistrationOptions;
  readonly #certificate: OwnCertificate | undefined;
  #configuration: Json | undefined;
  #problem: string | undefined = 'waiting for the webhook configuration';
  #timer: NodeJS.Timeout | undefined;
  #turn: Promise<void> = Promise.resolve();
  #failures = 0;

  constructor(options: RegistrationOptions) {
    const { client, log, namespace, onCertificate } = options;
    this.#options = options;
    this.token = new CallerToken(client, namespace, log, () => this.#schedule(0));
    this.#certificate =
      onCertificate &&
      new OwnCertificate({
        client,
        log,
        namespace,
        configured: () => this.#configuration && describe(this.#configuration),
        onChange: (pair) => {
          onCertificate(pair);
          this.#schedule(0);
        },
      });
  }

  /** Undefined once the API server has been told how to call. Later trouble does not stop a replica from answering. */
  whyUnready(): string | undefined {
    return this.#problem;
  }

  follow(context: WatchContext): void {
    const path = pathOf(WEBHOOK_CONFIGURATIONS);
    const options = { query: { fieldSelector: `metadata.name=${this.#options.name}` } };
    const sync = async (signal: AbortSignal): Promise<string> => {
      const version = meta(await context.client.page(path, { ...options, signal }), 'resourceVersion');
      this.#schedule(0);
      return version;
    };
    void watch(
      { name: WEBHOOK_CONFIGURATIONS.plural, path, options, sync, onChange: () => this.#schedule(0) },
      context,
    );
    void this.token.secret.follow(context);
    void this.#certificate?.secret.follow(context);
  }

  #schedule(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void (this.#turn = this.#turn.then(() => this.#attempt())), ms).unref();
  }

  async #attempt(): Promise<void> {
    const timer = this.#timer;
    let restMs = LONGEST_REST_MS;
    try {
      const tokenDueAt = await this.#register();
      this.#failures = 0;
      restMs = Math.min(restMs, Math.min(tokenDueAt, this.#certificate?.dueAt() ?? Infinity) - Date.now());
    } catch (error) {
      // The API server quotes a field that it refuses.
      const message = errorMessage(error).replace(/\/mutate\/[\w-]+/g, '/mutate/<token>');
      if (!hasStatus(error, 409)) this.#options.log.warn({ error: message }, 'cannot update the webhook configuration');
      restMs = retryDelay(this.#failures++, error);
    }
    if (this.#timer === timer) this.#schedule(Math.max(restMs, 0));
  }

  /** Returns when the token next needs a look. */
  async #register(): Promise<number> {
    const { client, log, name } = this.#options;
    const path = pathOf(WEBHOOK_CONFIGURATIONS, undefined, name);
    const configuration = await client.get(path);
    if (!configuration) throw new Error(`there is no MutatingWebhookConfiguration ${name}`);
    this.#configuration = configuration;
    // Read after the configuration, so that a replica with older Secrets cannot undo what another has written.
    await Promise.all([this.token.secret.refresh(), this.#certificate?.secret.refresh()]);
    const configs = clientConfigs(configuration);
    const failsClosed = objects(configuration.webhooks).map(({ rules }) => objects(rules).some(isForGuardedKind));
    const open = configs[failsClosed.indexOf(false)];
    const { token = '', until } = this.token.toPublish(tokenIn(text(at(open, 'service', 'path') ?? open?.url)));
    const patch = configs.flatMap((config, index) =>
      this.#changes(
        config,
        `/mutate/${failsClosed[index] ? limitedToken(token) : token}`,
        `/webhooks/${index}/clientConfig`,
      ),
    );
    if (patch.length > 0) {
      this.#configuration = await client.patch(path, [precondition(configuration), ...patch]);
      log.info({ name }, 'updated the webhook configuration');
    }
    this.#problem = undefined;
    return until;
  }

  #changes(config: Json, path: string, pointer: string): object[] {
    const own = at(this.#configuration, 'metadata', 'annotations', EXTERNAL_CA) ? undefined : this.#certificate;
    const wanted: [string[], string | undefined][] = [
      config.service ? [['service', 'path'], path] : [['url'], new URL(path, text(config.url)).href],
      [['caBundle'], own && Buffer.from(own.bundle).toString('base64')],
    ];
    return wanted
      .filter(([field, value]) => value !== undefined && at(config, ...field) !== value)
      .map(([field, value]) => ({ op: 'add', path: `${pointer}/${field.join('/')}`, value }));
  }
}

function isForGuardedKind({ resources }: Json): boolean {
  return list(resources).some((resource) => resource === 'pods' || resource === 'canarydeployments');
}

function clientConfigs(configuration: Json): Json[] {
  return objects(configuration.webhooks).map(({ clientConfig }) => object(clientConfig));
}

function describe(configuration: Json): { hosts: string[]; bundle: string } {
  const configs = clientConfigs(configuration);
  const hosts = configs.map(({ service, url }) =>
    service
      ? `${text(at(service, 'name'))}.${text(at(service, 'namespace'))}.svc`
      : new URL(text(url)).hostname.replace(/^\[|\]$/g, ''),
  );
  const bundles = new Set(configs.map(({ caBundle }) => Buffer.from(text(caBundle), 'base64').toString()));
  return { hosts: [...new Set(hosts)], bundle: bundles.size === 1 ? [...bundles].join('') : '' };
}
