import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Logger } from 'pino';
import type { KubeClient } from '../kube/client.ts';
import { SharedSecret } from '../kube/shared-secret.ts';

const TOKEN_SECRET = 'restamp-token';

/** After a new token is made, the API server needs a moment to learn of it. */
const OVERLAP_MS = 60_000;
/** Before that, the other replicas need a moment, or they would refuse the API server. */
const HEAD_START_MS = 3000;

export type Standing = 'full' | 'limited';

/** The secret part of the webhook's path. Only the API server knows it, from the webhook configuration. */
export class CallerToken {
  readonly secret: SharedSecret;
  #current: string | undefined;
  #previous: { token: string; replacedAt: number } | undefined;

  constructor(client: KubeClient, namespace: string, log: Logger, onChange: () => void) {
    this.secret = new SharedSecret({
      client,
      log,
      namespace,
      name: TOKEN_SECRET,
      complete: (data) => (data.token ? undefined : { ...data, token: randomBytes(32).toString('base64') }),
      onData: (data) => {
        // Derived, so that whatever bytes the Secret holds give a valid path.
        const token = createHmac('sha256', Buffer.from(data.token ?? '', 'base64'))
          .update('workloads')
          .digest('hex');
        if (token === this.#current) return;
        if (this.#current) this.#previous = { token: this.#current, replacedAt: Date.now() };
        this.#current = token;
        onChange();
      },
    });
  }

  /** What the webhook configuration should hold in place of `published`, and when to ask again. */
  toPublish(published: string | undefined): { token: string | undefined; until: number } {
    const until = (this.#previous?.replacedAt ?? 0) + HEAD_START_MS;
    if (published === this.#previous?.token && Date.now() < until) return { token: published, until };
    return { token: this.#current, until: Infinity };
  }

  standingOf(candidate: string): Standing | undefined {
    const overlapping = Date.now() < (this.#previous?.replacedAt ?? 0) + OVERLAP_MS;
    const valid = [this.#current, overlapping ? this.#previous?.token : undefined].filter(
      (token) => token !== undefined,
    );
    const given = hash(candidate);
    if (valid.some((token) => timingSafeEqual(hash(token), given))) return 'full';
    return valid.some((token) => timingSafeEqual(hash(limitedToken(token)), given)) ? 'limited' : undefined;
  }
}

/**
 * The token of the webhooks that fail closed. When a call to one fails, the API server shows its URL to the user, so
 * this token opens nothing else, and the full one cannot be had from it.
 */
export function limitedToken(token: string): string {
  return hash(`limited ${token}`).toString('hex');
}

/** The token in a URL or path of the webhook. */
export function tokenIn(url: string): string | undefined {
  return /\/mutate\/(\w+)(\?|$)/.exec(url)?.[1];
}

function hash(value: string): Buffer {
  return createHash('sha256').update(value).digest();
}
