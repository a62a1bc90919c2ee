import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { inTurn, readBody } from '../../src/kube/body.ts';

const CHUNK = Buffer.alloc(100_000, 'x');
const pathIn = (namespace) => `/api/v1/namespaces/${namespace}/configmaps/app`;

async function* body(first, rest = async () => undefined) {
  yield first;
  await rest();
  yield Buffer.from('!');
}

test('four large answers of a namespace are read at once, and hold up no small one and no other namespace', async () => {
  const reading: ((failure: Error) => void)[] = [];
  const stall = () => new Promise((_, fail) => reading.push(fail));
  const large = Promise.allSettled(Array.from({ length: 6 }, () => readBody(body(CHUNK, stall), pathIn('shop'))));
  expect(await readBody(body(Buffer.from('small')), pathIn('shop'))).toBe('small!');
  expect(await readBody(body(CHUNK), pathIn('other'))).toHaveLength(CHUNK.length + 1);
  await turn();
  expect(reading).toHaveLength(4);

  for (const fail of reading.splice(0)) fail(new Error('reset'));
  await turn();
  expect(reading).toHaveLength(2);
  for (const fail of reading) fail(new Error('reset'));
  await large;
});

test('two large pages of a namespace are read at once, and a reader that gives up makes room', async () => {
  const pages = Array.from({ length: 3 }, () => inTurn(body(CHUNK), pathIn('shop')));
  const others = [inTurn(body(Buffer.from('small')), pathIn('shop')), inTurn(body(CHUNK), pathIn('other'))];
  const clusterWide = Array.from({ length: 3 }, () => inTurn(body(CHUNK), '/api/v1/configmaps'));
  const begun = new Set();
  for (const page of pages) void page.next().then(() => begun.add(page));
  await Promise.all([...others, ...clusterWide].map((page) => page.next()));
  await turn();
  expect(pages.map((page) => begun.has(page))).toEqual([true, true, false]);

  await pages[0].return(undefined);
  await turn();
  expect(begun.size).toBe(3);
});
