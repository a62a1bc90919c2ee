import { beforeEach, expect, test, vi } from 'vitest';
import { ApiError } from '../../src/kube/api-error.ts';
import { retryAfterMs, whileThrottled } from '../../src/kube/retry.ts';

beforeEach(() => {
  vi.useFakeTimers({ now: Date.parse('2030-01-01T00:00:00Z') });
  return () => vi.useRealTimers();
});

/** The time that each attempt was given, when every attempt fails with `error`. */
async function attempts(error: ApiError, timeoutMs: number) {
  const given: number[] = [];
  const send = (left: number) => {
    given.push(left);
    return Promise.reject(error);
  };
  await Promise.all([expect(whileThrottled(send, timeoutMs)).rejects.toBe(error), vi.runAllTimersAsync()]);
  return given;
}

test('repeats wait as long as the server asks, and end with its 429 before the deadline', async () => {
  expect(await attempts(new ApiError(429, {}, 2000), 6500)).toEqual([6500, 4500, 2500]);
});

test.each([
  ['a 429 with no Retry-After', new ApiError(429, {})],
  ['a 504, which may have been carried out', new ApiError(504, {}, 1000)],
])('%s is not repeated', async (_, error) => {
  expect(await attempts(error, 6500)).toEqual([6500]);
});

test('the end of a term ends the wait, and nothing more is sent', async () => {
  const term = new AbortController();
  const send = vi.fn(() => Promise.reject(new ApiError(429, {}, 2000)));
  const sent = whileThrottled(send, 6500, term.signal);
  await vi.advanceTimersByTimeAsync(1000);
  term.abort(new Error('no longer leading'));
  await expect(sent).rejects.toThrow('no longer leading');
  expect(send).toHaveBeenCalledOnce();
});

test.each([
  ['3', 3000],
  ['Tue, 01 Jan 2030 00:00:05 GMT', 5000],
  ['soon', undefined],
  [undefined, undefined],
])('Retry-After %s means %s ms', (header, ms) => {
  expect(retryAfterMs(header)).toBe(ms);
});
