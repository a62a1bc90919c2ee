import { retryPause } from '../core/retry.ts';
import { ApiError } from './client.ts';

const RETRIES = { firstMs: 200, longestMs: 10_000 };

/** An exponential pause with jitter, so that replicas do not return to a recovering server in step. */
export function retryDelay(failures: number, error?: unknown): number {
  const backoff = retryPause(RETRIES, failures) * (0.5 + Math.random() / 2);
  return Math.max(backoff, error instanceof ApiError ? Math.min(error.retryAfterMs, 60_000) : 0);
}

/** Ends early, and quietly, when the signal aborts. It uses the global timer, which a fake clock can replace. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal.addEventListener('abort', end);
  });
}
