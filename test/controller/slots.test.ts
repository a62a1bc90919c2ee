import { expect, test } from 'vitest';
import { Slots } from '../../src/controller/slots.ts';

/** The first letter of a key is its namespace. */
const claim = (key) => ({ key, namespace: key[0] });

function requested(cap, keys) {
  const granted = [];
  const slots = new Slots(
    cap,
    () => 0,
    (key) => slots.holds(key) && granted.push(key),
  );
  const request = (key) => {
    slots.set(claim(key), slots.freeAt(claim(key)) === 0 ? 'occupy' : 'wait');
    return slots.holds(key);
  };
  return { slots, granted, admitted: keys.filter(request) };
}

test('the cap admits that many, counts a repeated request once, and 0 admits all', () => {
  expect(requested(2, ['a1', 'a1', 'a2', 'a3']).admitted).toEqual(['a1', 'a1', 'a2']);
  expect(requested(0, ['a1', 'a2', 'a3']).admitted).toHaveLength(3);
});

test('namespaces take turns, however long the queue of one is', () => {
  const { slots, granted } = requested(1, ['a1', 'a2', 'a3', 'a4', 'b1', 'b2', 'c1']);
  slots.set(claim('a1'), 'none');
  for (const key of granted) slots.set(claim(key), 'none');
  expect(granted).toEqual(['a2', 'b1', 'c1', 'a3', 'b2', 'a4']);
  expect(slots.inUse).toBe(0);
});

test('a free slot goes to the namespace that holds the fewest', () => {
  const { slots, granted } = requested(2, ['a1', 'a2', 'a3', 'b1']);
  slots.set(claim('a1'), 'none');
  expect(granted).toEqual(['b1']);
});

test('asking again keeps the place in the queue, and withdrawing gives it up', () => {
  const { slots, granted } = requested(1, ['a1', 'a2', 'a3', 'a4', 'a3']);
  slots.set(claim('a2'), 'none');
  slots.set(claim('a1'), 'none');
  expect(granted).toEqual(['a3']);
});

test('a rollout begun elsewhere counts past the cap', () => {
  const { slots, granted } = requested(1, ['a1', 'a2']);
  slots.set(claim('b1'), 'occupy');
  slots.set(claim('a1'), 'none');
  expect(granted).toEqual([]);
  slots.set(claim('b1'), 'none');
  expect(granted).toEqual(['a2']);
});

test.each([
  ['the first in line stops waiting', 2, ['a1', 'a2', 'b1', 'c1'], 'b1', 'c1'],
  ['the only slot passes to another namespace', 1, ['a1', 'b1', 'a2'], 'a1', 'a2'],
])('the next that may get the extra slot is woken when %s', (_, cap, keys, leaving, next) => {
  const woken = [];
  const slots = new Slots(
    cap,
    () => 0,
    (key) => woken.push(key),
  );
  keys.forEach((key, index) => slots.set(claim(key), index < cap ? 'occupy' : 'wait'));
  woken.length = 0;
  slots.set(claim(leaving), 'none');
  expect(woken).toContain(next);
  expect(slots.freeAt(claim(next))).toBe(60_000);

  // A look that fails withdraws its claim, and must not be repeated before its pause.
  woken.length = 0;
  slots.set(claim(next), 'none');
  slots.set(claim(next), 'wait');
  expect(woken).toEqual([]);
});
