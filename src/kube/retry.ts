import { retryPause } from '../core/retry.ts';
import { ApiError, hasStatus } from './api-error.ts';

const RETRIES = { firstMs: 200, longestMs: 10_000 };
/** A request is not sent again unless this much time is left for its answer. */
const ANSWER_MS = 1000;

/** An exponential pause with jitter, so that replicas do not return to a recovering server in step. */
export function retryDelay(failures: number, error?: unknown): number {
  const backoff = retryPause(RETRIES, failures) * (0.5 + Math.random() / 2);
  return Math.max(backoff, error instanceof ApiError ? Math.min(error.retryAfterMs ?? 0, 60_000) : 0);
}

/** The API server gives `Retry-After` in seconds. A proxy may give a date. */
export function retryAfterMs(header: string | undefined): number | undefined {
  const ms = /^\d+$/.test(header ?? '') ? Number(header) * 1000 : Date.parse(header ?? '') - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(ms, 0);
}

/**
 * Sends a request again for as long as the API server answers 429 with `Retry-After`, and `timeoutMs` allows. Such a
 * request was not carried out, so a write is safe to repeat too. `send` is given the time that is left.
 */
export async function whileThrottled<T>(
  send: (timeoutMs: number) => Promise<T>,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (let failures = 0; ; failures++) {
    try {
      return await send(deadline - Date.now());
    } catch (error) {
      if (!hasStatus(error, 429) || error.retryAfterMs === undefined) throw error;
      const delay = Math.max(error.retryAfterMs, retryDelay(failures));
      if (Date.now() + delay + ANSWER_MS > deadline) throw error;
      await pause(delay, signal);
      signal?.throwIfAborted();
    }
  }
}

/** Ends early, and quietly, when the signal aborts. It uses the global timer, which a fake clock can replace. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal?.addEventListener('abort', end);
  });
}
