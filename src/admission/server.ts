import fastify, { type FastifyReply, type FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { parseDuration } from '../core/duration.ts';
import { at, errorMessage, number, parseJson, text } from '../core/json.ts';
import { tokenIn, type CallerToken } from './caller-token.ts';
import type { Identity } from './certificates/files.ts';
import { OVERLOADED, RECEIVING, REVIEWING, Room } from './overload.ts';
import { failsClosed, formatReview, parseReview, type AdmissionRequest, type Answer } from './review.ts';

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface WebhookOptions {
  /** Undefined until `present` gives one. */
  readonly identity: Identity | undefined;
  /** When given, only `/mutate/<token>` is answered. */
  readonly token: Pick<CallerToken, 'standingOf'> | undefined;
  readonly log: Logger;
  /** A request that is `shed` must be answered with no read. None that fails closed comes so. */
  handle(request: AdmissionRequest, deadline: number, shed: boolean): Promise<Answer>;
  onShed(): void;
  observe(outcome: Answer['outcome'] | 'invalid' | 'forbidden', seconds: number): void;
}

export interface WebhookServer {
  /** Returns the base URL. */
  listen(address: Address): Promise<string>;
  /** New connections get this identity; open ones are left alone. */
  present(identity: Identity): void;
  /** Keeps answering, but asks callers to close their connections, so that they move to another replica. */
  beginDrain(): void;
  close(): Promise<void>;
}

/** A review holds two objects of up to 3 MiB each. */
const BODY_LIMIT = 7 * 1024 * 1024;
/** Longer than the API server's 90 s, so that it is never we who close a connection that it is about to use. */
const KEEP_ALIVE_MS = 120_000;
/**
 * After an answer of 16 KiB, Node pauses the connection until it has seen the write end. If it is busy and the next
 * request comes first, it drops that request with "Parse Error: Paused", although it may be another namespace's.
 */
const LARGEST_KEPT_ALIVE = 15_000;
const SWEEP_MS = 250;
/** Kubernetes' default and its maximum for a webhook's timeout. */
const DEFAULT_TIMEOUT_MS = 10_000;
const LONGEST_TIMEOUT_MS = 30_000;
/** The API server rounds the time that is left up to whole seconds, and the answer has yet to travel. */
const SHARE_OF_TIMEOUT = 0.5;

export function createWebhookServer(options: WebhookOptions): WebhookServer {
  const { identity, token, log } = options;
  const app = fastify({
    https: { ...identity, requestCert: identity?.ca !== undefined, rejectUnauthorized: identity?.ca !== undefined },
    bodyLimit: BODY_LIMIT,
    keepAliveTimeout: KEEP_ALIVE_MS,
    requestTimeout: LONGEST_TIMEOUT_MS,
    return503OnClosing: false,
  });
  let draining = false;

  // Fastify's own parser refuses `__proto__`, which is a valid key in Kubernetes.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) =>
    done(null, parseJson(body.toString())),
  );
  app.addHook('onSend', (_request, reply, payload, done) => {
    if (draining || text(payload).length > LARGEST_KEPT_ALIVE) void reply.header('connection', 'close');
    done(null, payload);
  });
  app.setNotFoundHandler((_request, reply) => reply.code(404).send({ error: 'only POST /mutate is served' }));
  app.setErrorHandler((error, _request, reply) => {
    const status = number(at(error, 'statusCode')) ?? 500;
    options.observe('invalid', 0);
    return reply.code(status).send({ error: status === 413 ? 'the body is larger than 7 MiB' : errorMessage(error) });
  });
  if (token) {
    app.addHook('onRequest', (request, reply, done) => {
      if (token.standingOf(tokenIn(request.url) ?? '')) return done();
      options.observe('forbidden', 0);
      void reply.code(403).header('connection', 'close').send({ error: 'only the API server may call this webhook' });
    });
  }
  // Users can learn the limited token, so its callers must not be able to crowd out the others.
  const [full, limited] = [newLane(), newLane()];
  const laneOf = (request: FastifyRequest): Lane => (isLimited(options, request) ? limited : full);
  app.addHook('onRequest', (request, reply, done) => {
    const release = laneOf(request).receiving.take(sizeOf(request));
    if (release) {
      reply.raw.once('close', release);
      return done();
    }
    options.onShed();
    void reply.code(503).send({ error: OVERLOADED });
  });
  app.post(token ? '/mutate/:token' : '/mutate', (request, reply) => review(options, laneOf(request), request, reply));
  let inFlight = 0;
  app.server.on('request', (_request, response) => {
    inFlight++;
    response.once('close', () => inFlight--);
  });
  app.server.on('tlsClientError', (error) => log.debug({ error: errorMessage(error) }, 'TLS handshake failed'));

  return {
    listen: (address) => app.listen(address),
    present: (next) => app.server.setSecureContext(next),
    beginDrain: () => (draining = true),
    async close() {
      // The API server dials ahead of need, and Node does not take a connection that was never used for an idle one.
      const sweep = setInterval(() => inFlight === 0 && app.server.closeAllConnections(), SWEEP_MS);
      await app.close().finally(() => clearInterval(sweep));
    },
  };
}

interface Lane {
  readonly receiving: Room;
  readonly reviewing: Room;
}

function newLane(): Lane {
  return { receiving: new Room(RECEIVING), reviewing: new Room(REVIEWING) };
}

function isLimited({ token }: WebhookOptions, { url }: FastifyRequest): boolean {
  return token?.standingOf(tokenIn(url) ?? '') === 'limited';
}

/** The API server always states a length. Any other body may reach the limit. */
function sizeOf({ headers }: FastifyRequest): number {
  return Math.min(Number(headers['content-length'] ?? BODY_LIMIT), BODY_LIMIT);
}

async function review(
  options: WebhookOptions,
  lane: Lane,
  http: FastifyRequest,
  reply: FastifyReply,
): Promise<unknown> {
  const started = performance.now();
  const request = parseReview(http.body);
  if (typeof request === 'string') {
    options.observe('invalid', 0);
    return reply.code(400).send({ error: `not an AdmissionReview v1: ${request}` });
  }
  if (isLimited(options, http) && !failsClosed(request)) {
    options.observe('forbidden', 0);
    return reply.code(403).send({ error: 'only the API server may call this webhook' });
  }
  const timeout = Math.min(parseDuration(text(at(http.query, 'timeout'))) || DEFAULT_TIMEOUT_MS, LONGEST_TIMEOUT_MS);
  const release = lane.reviewing.take(sizeOf(http), request.namespace);
  if (!release) options.onShed();
  const answer = await answerTo(options, request, Date.now() + timeout * SHARE_OF_TIMEOUT, !release);
  release?.();
  options.observe(answer.outcome, (performance.now() - started) / 1000);
  return formatReview(request.uid, answer);
}

/** Never throws. */
async function answerTo(
  options: WebhookOptions,
  request: AdmissionRequest,
  deadline: number,
  shed: boolean,
): Promise<Answer> {
  if (shed && failsClosed(request)) return { outcome: 'refused', refusal: `${OVERLOADED}; try again` };
  try {
    return await options.handle(request, deadline, shed);
  } catch (error) {
    options.log.error({ error: errorMessage(error) }, 'admitted unchecked after an internal error');
    if (failsClosed(request)) return { outcome: 'refused', refusal: 'Restamp failed on this object' };
    return { outcome: 'unchecked', warnings: ['[unchecked] Restamp failed on this object; tell your platform team'] };
  }
}
