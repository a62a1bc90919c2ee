import type { ChildProcess } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { Agent, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { delimiter, isAbsolute, join } from 'node:path';
import { setImmediate as nextTurn, setTimeout as delay } from 'node:timers/promises';
import { parseJson } from '../core/json.ts';
import type { Connection, ConnectionOptions, Context, Session } from './connection.ts';
import { selectContext } from './kubeconfig.ts';
import { Supervisor } from './supervisor.ts';

/** Neither `config view` nor the start of the proxy asks the cluster, but a wrapper may first download kubectl. */
const START_MS = 60_000;
const TICK_MS = 1000;
/** The proxy logs each error that it also answers with, and Restamp reports that answer. */
const PROXY_LOG = /[IWE]\d{4} [\d:.]+ +\d+ (?:proxy|proxy_server|upgradeaware)\.go:\d+\] .*\n/g;

/** The kubectl on `PATH`. Relative entries do not count, so that no file in the working directory is run. */
export function findKubectl(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, 'kubectl')).find(isProgram);
}

/**
 * Sends requests through a child `kubectl proxy`, which then does all that the kubeconfig asks for: plugins, OIDC,
 * proxies and impersonation. It listens on a socket in a private folder, since any local user could use a TCP port.
 * Restamp gives kubectl no credentials, and gets none.
 */
export class KubectlProxy implements Connection {
  readonly context: Context;
  readonly #kubectl: string;
  readonly #flags: readonly string[];
  readonly #supervisor: Supervisor;
  readonly #socket: string;
  readonly #agent: Agent;
  #session: Promise<Session> | undefined;
  /** How many processes kubectl is while it runs no plugin. */
  #idleProcesses = 0;
  #lastCheck: { readonly at: number; readonly pluginRuns: Promise<boolean> } | undefined;

  /** Resolves once the proxy listens. Nothing has been sent to the cluster by then. */
  static async start(kubectl: string, { kubeconfig, context }: ConnectionOptions): Promise<KubectlProxy> {
    const supervisor = await Supervisor.start();
    try {
      const file = kubeconfig ? [`--kubeconfig=${kubeconfig}`] : [];
      // Its complaint about a file that is not YAML can quote a token, so that is not read.
      const view = supervisor.spawn(
        kubectl,
        ['config', 'view', '--output=json', ...file],
        ['ignore', 'pipe', 'ignore'],
      );
      const output = await outputOf(view, 'kubectl config view');
      const selected = selectContext([parseJson(output)], context);
      // Named even if it is the current one, since another terminal may switch that at any time.
      const proxy = new KubectlProxy(kubectl, [...file, `--context=${selected.name}`], selected.context, supervisor);
      await proxy.session();
      return proxy;
    } catch (error) {
      supervisor.close();
      throw error;
    }
  }

  private constructor(kubectl: string, flags: readonly string[], context: Context, supervisor: Supervisor) {
    this.context = context;
    this.#kubectl = kubectl;
    this.#flags = flags;
    this.#supervisor = supervisor;
    this.#socket = join(supervisor.folder, 'api');
    this.#agent = Object.assign(new Agent({ keepAlive: true }), { createConnection: () => connect(this.#socket) });
  }

  /** Starts the proxy again if it has ended. */
  session(): Promise<Session> {
    return (this.#session ??= this.#listen());
  }

  /** kubectl runs a plugin in the middle of a request, and a person may take long to answer it. That time is not counted. */
  limit(ms: number, expire: () => void): () => void {
    const answered = new AbortController();
    const { signal } = answered;
    const count = async (): Promise<void> => {
      for (let left = ms; left > 0;) {
        await delay(Math.min(left, TICK_MS), undefined, { signal });
        if (!(await this.#pluginRuns())) left -= TICK_MS;
      }
      signal.throwIfAborted();
    };
    count().then(expire, () => undefined);
    return () => answered.abort();
  }

  /** The proxy answers 500 in plain text when it has no credentials or cannot reach the server, which sets `Audit-Id`. */
  async failure({ statusCode, headers }: IncomingMessage, body: string): Promise<Error | undefined> {
    const own = statusCode === 500 && headers['content-type']?.startsWith('text/plain') && !headers['audit-id'];
    if (!own) return undefined;
    // What a failed plugin said is already in the pipe from kubectl, but Node may have read this answer first, and the
    // error ends the program. Two turns of the event loop include one whole poll, which passes those words on.
    await nextTurn();
    await nextTurn();
    return new Error(oneLine(body));
  }

  close(): void {
    this.#agent.destroy();
    this.#supervisor.close();
  }

  async #listen(): Promise<Session> {
    const { plugin, server } = this.context;
    // The filter guards a TCP port against web pages. It would refuse `/api/v1/namespaces/pods/secrets/exec-key`.
    const args = ['proxy', `--unix-socket=${this.#socket}`, '--disable-filter', ...this.#flags];
    // Only a plugin gets the terminal. For a user with no credentials, kubectl would ask for a name on stdout, unseen.
    const child = this.#supervisor.spawn(this.#kubectl, args, [plugin ? 'inherit' : 'ignore', 'pipe', 'pipe']);
    child.once('exit', () => (this.#session = undefined));
    await outputOf(child, 'kubectl proxy', this.#socket);
    // A kubectl in a sandbox has a temporary folder of its own.
    accessSync(this.#socket);
    if (plugin) {
      child.stderr?.on('data', (said: string) => process.stderr.write(said.replace(PROXY_LOG, '')));
      this.#idleProcesses = await this.#supervisor.countProcesses();
    }
    // The proxy does not add the server's path, as in `https://rancher/k8s/clusters/a`.
    return { url: new URL(`http://localhost${server.pathname}`), agent: this.#agent, headers: {} };
  }

  /** Requests that wait together share one check. */
  #pluginRuns(): Promise<boolean> {
    if (!this.context.plugin) return Promise.resolve(false);
    const at = performance.now();
    if (!this.#lastCheck || at - this.#lastCheck.at > TICK_MS / 2) {
      const pluginRuns = this.#supervisor.countProcesses().then((count) => count > this.#idleProcesses);
      this.#lastCheck = { at, pluginRuns };
    }
    return this.#lastCheck.pluginRuns;
  }
}

/** What a child has printed when it prints `marker` or, with no marker, when it succeeds. */
function outputOf(child: ChildProcess, name: string, marker?: string): Promise<string> {
  let output = '';
  let complaint = '';
  let timer: NodeJS.Timeout | undefined;
  const collect = (said: string): void => void (complaint += said);
  return new Promise<string>((resolve, reject) => {
    timer = setTimeout(() => reject(new Error(`${name} did not answer in time`)), START_MS);
    child.stderr?.setEncoding('utf8').on('data', collect);
    child.stdout?.setEncoding('utf8').on('data', (said: string) => {
      output += said;
      if (marker && output.includes(marker)) resolve(output);
    });
    child.on('error', reject);
    child.once('close', (code, signal) => {
      if (code === 0 && !marker) resolve(output);
      else
        reject(new Error(`${name} failed: ${oneLine(complaint.replace(PROXY_LOG, '')) || `exit ${signal ?? code}`}`));
    });
  }).finally(() => {
    clearTimeout(timer);
    child.stderr?.off('data', collect);
  });
}

/** A message of kubectl's, without the password that a proxy's address may hold. */
function oneLine(message: string): string {
  return message
    .replace(/^error: /i, '')
    .replace(/\/\/\S*@/g, '//')
    .replace(/\s+/g, ' ')
    .trim();
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
