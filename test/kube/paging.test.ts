import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readPage } from '../../src/kube/paging.ts';

async function* chunks(text, size, onSent = (_bytes) => undefined) {
  const bytes = Buffer.from(text);
  for (let start = 0; start < bytes.length; start += size) {
    onSent(start + size);
    yield bytes.subarray(start, start + size);
  }
}

test('a page gives the same items as parsing it whole, wherever its chunks end', async () => {
  const awkward = fc.string({ unit: fc.constantFrom('"', '\\', '{', '}', '[', ']', 'é', '😀', 'a') });
  const item = fc.dictionary(awkward, fc.oneof(awkward, fc.jsonValue({ maxDepth: 2 })), { maxKeys: 3 });
  const sizes = fc.integer({ min: 1, max: 40 });
  await fc.assert(
    fc.asyncProperty(fc.array(item), awkward, sizes, fc.nat(2), async (items, token, size, indent) => {
      const rest = { kind: 'List', metadata: { continue: token, nested: { list: [{}] } } };
      const text = JSON.stringify({ kind: 'List', items, ...rest }, undefined, indent);
      const seen: unknown[] = [];
      expect(await readPage(chunks(text, size), (each) => seen.push(each))).toEqual(rest);
      expect(seen).toEqual(JSON.parse(text).items);
    }),
  );
});

test('each item is visited before the next one has arrived', async () => {
  const items = Array.from({ length: 5 }, () => ({ data: 'x'.repeat(10_000) }));
  let sent = 0;
  const arrived: number[] = [];
  const body = chunks(JSON.stringify({ items }), 100, (bytes) => void (sent = bytes));
  await readPage(body, () => arrived.push(Math.floor(sent / 10_000)));
  expect(arrived).toEqual([1, 2, 3, 4, 5]);
});

test.each(['{"items":[{"a":1},{"a":', '{"items":[{"a":1}', '{"items":[{"a":x}]}', '<html>', ''])(
  'the page %j is an error, and never a shorter list',
  async (text) => {
    await expect(readPage(chunks(text, 4), () => undefined)).rejects.toThrow('other than a JSON object');
  },
);
