import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { WorkQueue } from '../../src/kube/work-queue.ts';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

const slowly = () => new Promise((resolve) => setTimeout(resolve, 1000));

function started(keys, work, workers = 1) {
  const term = new AbortController();
  const runs = [];
  const errors = [];
  const queue = new WorkQueue({
    workers,
    signal: term.signal,
    work: async (key) => {
      runs.push({ key, at: Date.now() });
      return work(key, runs.length);
    },
    onError: (key) => errors.push(key),
  });
  for (const key of keys) queue.add(key);
  queue.start();
  return { queue, term, runs, errors, order: () => runs.map(({ key }) => key) };
}

test('a key waits once however often it is added, and an urgent one goes first', async () => {
  const { queue, order } = started(['a', 'b', 'c', 'b'], slowly);
  queue.add('c', true);
  expect(queue.depth).toBe(2);
  await vi.runAllTimersAsync();
  expect(order()).toEqual(['a', 'c', 'b']);
});

test('namespaces take turns, however many keys one of them has', async () => {
  const { queue, order } = started(['big/1', 'big/2', 'big/3', 'big/4'], slowly);
  for (const key of ['small/1', 'small/2', 'tiny/1']) queue.add(key);
  expect(queue.depth).toBe(6);
  await vi.runAllTimersAsync();
  expect(order()).toEqual(['big/1', 'big/2', 'small/1', 'tiny/1', 'big/3', 'small/2', 'big/4']);
});

test('a key that is added during its work runs again afterwards, and blocks no other', async () => {
  const { queue, order } = started(['a'], slowly, 4);
  for (const key of ['a', 'b']) queue.add(key);
  await vi.advanceTimersByTimeAsync(500);
  expect(order()).toEqual(['a', 'b']);
  await vi.runAllTimersAsync();
  expect(order()).toEqual(['a', 'b', 'a']);
});

test('a key returns at the time it asked for, and takes no worker meanwhile', async () => {
  const { runs, order } = started(['a', 'b'], (_, run) => (run === 1 ? 5000 : undefined));
  await vi.runAllTimersAsync();
  expect(order()).toEqual(['a', 'b', 'a']);
  expect(runs[2].at).toBe(5000);
});

test('failed work is reported, and retried after growing pauses until it succeeds', async () => {
  const { runs, errors } = started(['a'], (_, run) => (run <= 5 ? Promise.reject(new Error('down')) : undefined));
  await vi.runAllTimersAsync();
  expect(errors).toHaveLength(5);
  expect(runs[5].at - runs[4].at).toBeGreaterThan(4 * runs[1].at);
});

test('nothing starts once the term has ended', async () => {
  const { term, order } = started(['a', 'b', 'c'], (key) => (key === 'a' ? 5000 : slowly()));
  await vi.advanceTimersByTimeAsync(500);
  term.abort();
  await vi.runAllTimersAsync();
  expect(order()).toEqual(['a', 'b']);
});
