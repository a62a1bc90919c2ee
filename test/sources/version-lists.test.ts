import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { SECRETS } from '../../src/kube/resources.ts';
import { VersionLists } from '../../src/sources/version-lists.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const ITEMS = [{ metadata: { name: 'db', uid: 'u', resourceVersion: '7' } }];
const VERSIONS = new Map([['db', 'u/7']]);

function listing(answer) {
  const queries = [];
  const lists = new VersionLists({
    page: async (_path, { query }, visit) => {
      queries.push(query);
      const { items, ...rest } = await answer();
      for (const item of items) visit(item);
      return rest;
    },
  });
  const read = async (namespace = 'shop') => {
    const versions = lists.read(SECRETS, namespace, 10);
    await vi.advanceTimersByTimeAsync(30);
    return versions;
  };
  return { lists, queries, read };
}

test('each call gets a bounded list of its own, with no resourceVersion that would allow an old one', async () => {
  const { queries, read } = listing(async () => ({ items: ITEMS }));
  expect([await read(), await read()]).toEqual([VERSIONS, VERSIONS]);
  expect(queries).toEqual([{ limit: '50' }, { limit: '50' }]);
});

test.each([
  ['too long', async () => ({ items: ITEMS, metadata: { continue: 'more' } }), VERSIONS],
  ['refused', () => Promise.reject(new Error('forbidden')), new Map()],
])('a list that is %s is not asked for again for a while, in that namespace', async (_, answer, versions) => {
  const { queries, read } = listing(answer);
  expect(await read()).toEqual(versions);
  await vi.advanceTimersByTimeAsync(599_800);
  expect(await read()).toEqual(new Map());
  expect(queries).toHaveLength(1);
  await read('other');
  expect(queries).toHaveLength(2);
  await vi.advanceTimersByTimeAsync(400);
  await read();
  expect(queries).toHaveLength(3);
});

test.each([
  [25, VERSIONS],
  [35, new Map()],
])('a list of %i ms is waited for only up to 30 ms', async (ms, expected) => {
  const { lists } = listing(() => new Promise((resolve) => setTimeout(resolve, ms, { items: ITEMS })));
  const versions = lists.read(SECRETS, 'shop', 10);
  await vi.runAllTimersAsync();
  expect(await versions).toEqual(expected);
});

test('slow lists are not waited for, and are left alone for a while after two in a row', async () => {
  const delays = [100, 1, 100, 100, 1];
  const { queries, read } = listing(() => new Promise((done) => setTimeout(done, delays.shift(), { items: ITEMS })));
  const sizes = [];
  for (const pause of [100, 100, 100, 100, 3000, 0]) {
    sizes.push((await read()).size);
    await vi.advanceTimersByTimeAsync(pause);
  }
  expect(sizes).toEqual([0, 1, 0, 0, 0, 1]);
  expect(queries).toHaveLength(5);
});
