import { vi } from 'vitest';

/** Repeats `check` until it stops throwing, and returns its result. Past the time-out, its last error is thrown. */
export function eventually<T>(check: () => T | Promise<T>, timeout = 30_000): Promise<T> {
  return vi.waitFor(check, { timeout, interval: 80 });
}

/**
 * The message that `attempt` fails with, for use in `eventually`. Do not use `expect().rejects` there: vitest files that
 * promise under the test that started last, so a try that comes too early can fail another, concurrent test.
 */
export function failureOf(attempt: Promise<unknown>): Promise<string> {
  return attempt.then(
    () => 'it succeeded',
    (error) => error.message,
  );
}
