import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { at, object, parseJson, text, type Json } from '../core/json.ts';
import { ApiError, hasStatus } from './api-error.ts';
import { inTurn, readBody } from './body.ts';
import type { Connection } from './connection.ts';
import { exec, type Command, type Exit } from './exec.ts';
import { eachPage, parseObject, readPage, type Visit } from './paging.ts';
import { retryAfterMs, whileThrottled } from './retry.ts';

export { ApiError, hasStatus, isRefusal } from './api-error.ts';

export interface CallOptions {
  readonly query?: Readonly<Record<string, string | undefined>>;
  /** Asks for metadata alone. That still holds `last-applied-configuration`, with a Secret's values: never keep it. */
  readonly metadataOnly?: boolean | undefined;
  /** For the whole call, including its repeats while the API server answers 429. */
  readonly timeoutMs?: number | undefined;
  /** Fails on a 429 at once, for a caller that has another way to its answer, or must decide again. */
  readonly once?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

interface Call extends CallOptions {
  readonly method: string;
  readonly path: string;
  readonly accept?: string;
  readonly body?: unknown;
  readonly contentType?: string;
  /** The answer may take longer than the time-out, for as long as more of it keeps arriving. */
  readonly patient?: boolean;
}

/** A term of leadership. `check` throws once it is over. */
export interface Fence {
  readonly signal: AbortSignal;
  check(): void;
}

export const FIELD_MANAGER = 'restamp';
const DEFAULT_TIMEOUT_MS = 15_000;

function accepting(options: CallOptions, as: string): string | undefined {
  return options.metadataOnly ? `application/json;as=${as};g=meta.k8s.io;v=v1,application/json` : undefined;
}

/** JSON requests to the API server. Paths come from `resources.ts`, which escapes names. */
export class KubeClient {
  readonly #connection: Connection;

  readonly #fence: Fence | undefined;

  constructor(connection: Connection, fence?: Fence) {
    this.#connection = connection;
    this.#fence = fence;
  }

  /** A client on the same connections that sends nothing once the term is over, and drops what it has in flight. */
  within(fence: Fence): KubeClient {
    return new KubeClient(this.#connection, fence);
  }

  /** Throws once the term is over. For a caller that is about to act by some other way than this client. */
  checkFence(): void {
    this.#fence?.check();
  }

  /** Undefined only when the API server itself says that there is no such object. */
  async get(path: string, options: CallOptions = {}): Promise<Json | undefined> {
    try {
      return await this.#json({ ...options, method: 'GET', path, accept: accepting(options, 'PartialObjectMetadata') });
    } catch (error) {
      if (hasStatus(error, 404) && error.reason === 'NotFound') return undefined;
      throw error;
    }
  }

  /** With `visit`, the items go there one by one as they arrive, and the result has none. */
  page(path: string, options: CallOptions = {}, visit?: Visit): Promise<Json> {
    const call = { ...options, method: 'GET', path, accept: accepting(options, 'PartialObjectMetadataList') };
    return visit
      ? this.#json({ ...call, patient: true }, (response) => readPage(inTurn(response, path), visit))
      : this.#json(call);
  }

  /** Visits a whole collection, holding one item at a time, and returns its resourceVersion. */
  list(path: string, options: CallOptions, visit: Visit): Promise<string> {
    return eachPage((paging) => this.page(path, { ...options, query: { ...paging, ...options.query } }, visit));
  }

  create(path: string, body: Json, options: CallOptions = {}): Promise<Json> {
    return this.#write({ ...options, method: 'POST', path, body });
  }

  replace(path: string, body: Json, options: CallOptions = {}): Promise<Json> {
    return this.#write({ ...options, method: 'PUT', path, body });
  }

  /** An array is a JSON patch, an object a merge patch. */
  patch(path: string, body: Json | readonly object[], options: CallOptions = {}): Promise<Json> {
    const contentType = `application/${Array.isArray(body) ? 'json' : 'merge'}-patch+json`;
    return this.#write({ ...options, method: 'PATCH', path, body, contentType });
  }

  /** A server-side apply. Unlike `create`, it has the name in its path, so RBAC can limit it to that name. */
  apply(path: string, body: Json): Promise<Json> {
    return this.#write({ method: 'PATCH', path, body, contentType: 'application/apply-patch+yaml' });
  }

  /** Deletes the object with this UID. It is no error if that one is gone, or another has taken its name. */
  async delete(path: string, uid: string): Promise<void> {
    await this.#json({
      method: 'DELETE',
      path,
      body: { preconditions: { uid }, propagationPolicy: 'Background' },
    }).catch((error: unknown) => {
      if (!hasStatus(error, 404, 409)) throw error;
    });
  }

  /** Calls `onLine` for each line of a watch, until the server ends it. */
  async stream(path: string, options: CallOptions, onLine: (line: Json) => void): Promise<void> {
    const response = await this.#send({
      ...options,
      method: 'GET',
      path,
      accept: accepting(options, 'PartialObjectMetadata'),
    });
    let pending = '';
    for await (const chunk of response.setEncoding('utf8')) {
      const lines = text(chunk).split('\n');
      lines[0] = pending + (lines[0] ?? '');
      pending = lines.pop() ?? '';
      for (const line of lines) if (line !== '') onLine(parseObject(line));
    }
  }

  async exec(command: Command, signal: AbortSignal): Promise<Exit> {
    const session = await this.#connection.session();
    this.#fence?.check();
    return exec(session, command, signal);
  }

  close(): void {
    this.#connection.close();
  }

  #write(call: Call): Promise<Json> {
    return this.#json({ ...call, query: { fieldManager: FIELD_MANAGER, ...call.query } });
  }

  #json(
    call: Call,
    read = async (response: IncomingMessage): Promise<Json> => parseObject(await readBody(response, call.path)),
  ): Promise<Json> {
    const send = async (timeoutMs: number): Promise<Json> => read(await this.#send({ ...call, timeoutMs }));
    const timeoutMs = call.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    return call.once ? send(timeoutMs) : whileThrottled(send, timeoutMs, call.signal ?? this.#fence?.signal);
  }

  async #send(call: Call, retried = false): Promise<IncomingMessage> {
    let response: IncomingMessage;
    try {
      response = await this.#attempt(call);
    } catch (error) {
      // The server may have closed a kept-alive connection just as we took it.
      if (retried || call.method !== 'GET' || at(error, 'code') !== 'ECONNRESET') throw error;
      this.#connection.dropIdleConnections?.();
      return this.#send(call, true);
    }
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;
    const answer = await readBody(response, call.path);
    const failure = await this.#connection.failure?.(response, answer);
    if (failure) throw failure;
    const body = object(parseJson(answer));
    if (status !== 401 || retried) throw new ApiError(status, body, retryAfterMs(response.headers['retry-after']));
    this.#connection.rejected?.();
    return this.#send(call, true);
  }

  async #attempt(call: Call): Promise<IncomingMessage> {
    const { url: server, agent, headers } = await this.#connection.session();
    const timeoutMs = call.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    const body = call.body === undefined ? undefined : JSON.stringify(call.body);
    this.#fence?.check();
    call.signal?.throwIfAborted();
    return new Promise((resolve, reject) => {
      const request = (server.protocol === 'https:' ? httpsRequest : httpRequest)(server, {
        agent,
        method: call.method,
        path: server.pathname.replace(/\/$/, '') + call.path + queryString(call.query),
        signal: call.signal ?? this.#fence?.signal,
        headers: {
          ...headers,
          'user-agent': FIELD_MANAGER,
          accept: call.accept ?? 'application/json',
          ...(body && {
            'content-type': call.contentType ?? 'application/json',
            'content-length': Buffer.byteLength(body),
          }),
        },
      });
      let response: IncomingMessage | undefined;
      let received = 0;
      const expire = (): void => {
        const before = received;
        received = response?.socket?.bytesRead ?? 0;
        if (call.patient && received > before) return void (cancelLimit = this.#connection.limit(timeoutMs, expire));
        (response ?? request).destroy(new Error('no answer from the API server in time'));
        this.#connection.dropIdleConnections?.();
      };
      let cancelLimit = this.#connection.limit(timeoutMs, expire);
      request.on('close', () => cancelLimit());
      request.on('error', reject);
      // A socket has no listener on its way back to the pool, where an abort's error would end the process.
      request.on('socket', (socket) => socket.off('error', ignore).on('error', ignore));
      request.on('response', (incoming) => resolve((response = incoming)));
      request.end(body);
    });
  }
}

function ignore(): void {}

function queryString(query: CallOptions['query']): string {
  const entries = Object.entries(query ?? {}).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return entries.length > 0 ? `?${new URLSearchParams(entries).toString()}` : '';
}
