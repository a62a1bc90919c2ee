import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { readBody } from '../../src/kube/body.ts';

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
