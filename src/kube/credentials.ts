import { spawn, type ChildProcess, type SpawnOptionsWithoutStdio } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { Agent as HttpAgent } from 'node:http';
import type { RequestOptions } from 'node:https';
import { basename, isAbsolute } from 'node:path';
import { at, objects, stringMap, text } from '../core/json.ts';
import type { Connection, ConnectionOptions, Context, Session } from './connection.ts';
import { isPiped, KubeconfigError, loadKubeconfig, UnsupportedKubeconfig, type Loaded } from './kubeconfig.ts';

/** Tokens and certificates rotate on disk, well before they expire. */
const REFRESH_MS = 10_000;
/** Under the 60 s after which common load balancers drop an idle connection without a word. */
const IDLE_MS = 50_000;

/** Kept-alive, direct connections to one API server, with credentials that follow their files. */
export class Credentials implements Connection {
  readonly context: Context;
  readonly #options: ConnectionOptions;
  #loaded: Loaded;
  #session: Promise<Session> | undefined;
  #expires = 0;
  #rejectedAt = 0;
  #pool: { agent: HttpAgent; identity: string } | undefined;

  constructor(options: ConnectionOptions) {
    this.#options = options;
    this.#loaded = loadKubeconfig(options);
    this.context = this.#loaded.context;
  }

  /** The fields of the kubeconfig's user that kubectl would send, and this connection does not. */
  get ignoredFields(): readonly string[] {
    return this.#loaded.ignored;
  }

  /** How kubectl's way to the server differs, which may be why this connection finds none. */
  get otherRoute(): string | undefined {
    const proxy = this.#loaded.config.getCurrentCluster()?.proxyUrl;
    if (proxy?.startsWith('socks5:'))
      return 'a direct connection does not let a socks5 proxy resolve names, and needs tls-server-name for an IP address';
    if (proxy) return undefined;
    const variable = this.context.server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
    return process.env[variable] || process.env[variable.toLowerCase()]
      ? `a direct connection ignores ${variable}`
      : undefined;
  }

  session(): Promise<Session> {
    if (!this.#session || Date.now() > this.#expires) {
      this.#expires = Date.now() + REFRESH_MS;
      this.#session = this.#open();
      this.#session.catch(() => (this.#expires = 0));
    }
    return this.#session;
  }

  limit(ms: number, expire: () => void): () => void {
    const timer = setTimeout(expire, ms);
    return () => clearTimeout(timer);
  }

  /** Reads the kubeconfig again, at most once a second. */
  rejected(): void {
    if (Date.now() - this.#rejectedAt < 1000) return;
    this.#rejectedAt = Date.now();
    this.#expires = 0;
    if (!isPiped(this.#options)) this.#loaded = loadKubeconfig(this.#options);
  }

  dropIdleConnections(): void {
    for (const socket of Object.values(this.#pool?.agent.freeSockets ?? {}).flat()) socket?.destroy();
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  async #open(): Promise<Session> {
    const { tokenFile } = this.#loaded;
    const options = await requestOptions(this.#loaded);
    const identity = JSON.stringify([options.ca, options.cert, options.key]);
    if (this.#pool?.identity !== identity) {
      if (!(options.agent instanceof HttpAgent)) throw new KubeconfigError('the kubeconfig gives no way to connect');
      this.dropIdleConnections();
      // The library's agent knows the kubeconfig's TLS and proxy settings, but would connect anew for each request.
      // It has one server, so its pool needs no name that is made of the certificates afresh for each request.
      const pooling = { keepAlive: true, maxFreeSockets: 256, getName: () => 'api-server' };
      this.#pool = { agent: Object.assign(options.agent, pooling), identity };
    }
    const headers = { ...stringMap(options.headers) };
    if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString('base64')}`;
    if (tokenFile) headers.Authorization = `Bearer ${readFileSync(tokenFile, 'utf8')}`;
    if (headers.Authorization) headers.Authorization = headers.Authorization.trim();
    return { url: this.context.server, agent: this.#pool.agent, headers };
  }
}

async function requestOptions({ config, context }: Loaded): Promise<RequestOptions> {
  const cluster = config.getCurrentCluster();
  if (context.server.protocol === 'http:' && !cluster?.skipTLSVerify && !cluster?.proxyUrl)
    throw new UnsupportedKubeconfig('a direct connection to an http:// address needs insecure-skip-tls-verify');
  if (context.plugin) startPluginsWith(config, spawnPlugin);
  const options: RequestOptions = { headers: {}, timeout: IDLE_MS };
  const usesOidc = at(config.getCurrentUser(), 'authProvider', 'name') === 'oidc';
  const expired = 'the OIDC token has expired, and a direct connection cannot renew it';
  try {
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    if (at(error, 'syscall') === 'open') throw error;
    if (context.plugin) throw pluginError(context.plugin, error);
    throw usesOidc ? new UnsupportedKubeconfig(expired) : error;
  }
  if (usesOidc && !options.cert && !at(options.headers, 'Authorization')) throw new UnsupportedKubeconfig(expired);
  return options;
}

/** The library has no public way to say how a plugin is started. */
function startPluginsWith(config: Loaded['config'], execFn: typeof spawnPlugin): void {
  for (const authenticator of objects(at(config, 'authenticators')))
    if ('execFn' in authenticator) Object.assign(authenticator, { execFn });
}

/** Shows what the plugin says, and ends its input, so that a plugin that prompts fails and does not wait unseen. */
function spawnPlugin(command: string, args: string[] | undefined, options: SpawnOptionsWithoutStdio): ChildProcess {
  const child = spawn(command, args ?? [], options);
  child.stdin.destroy();
  child.stderr.on('data', (said: string) => process.stderr.write(said));
  return child;
}

/** Leaves out the library's message, which quotes the plugin's output if that is not JSON. */
function pluginError(command: string, error: unknown): KubeconfigError {
  const plugin = `the credential plugin ${command}`;
  if (!text(at(error, 'syscall')).startsWith('spawn'))
    return new UnsupportedKubeconfig(`${plugin} gave no credentials; it ran with no input and no KUBERNETES_EXEC_INFO`);
  return isAbsolute(command) || basename(command) === command
    ? new KubeconfigError(`${plugin} cannot be started (${text(at(error, 'code'))}); check that it is installed`)
    : new UnsupportedKubeconfig(`${plugin} cannot be started from the working directory`);
}
