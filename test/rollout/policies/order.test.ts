import { expect, test } from 'vitest';
import { order } from '../../../src/rollout/policies/order.ts';
import { ask, baking, DOWN, failed, inconclusive, passed, rolling, trying, waiting } from '../../support/consumers.ts';

const at = (value) => ({ set: { order: String(value) } });

test.for([
  ['has yet to roll', [waiting('a')], true],
  ['is rolling', [trying('a')], true],
  ['bakes', [baking('a')], true],
  ['is inconclusive', [inconclusive('a')], true],
  ['has passed', [passed('a')], false],
  ['has passed, and another of them bakes', [passed('a'), baking('b')], true],
  ['has passed, and another of them has failed', [passed('a'), failed('b')], true],
  ['has passed, and another of them is on hold', [passed('a'), waiting('b', { set: { hold: 'true' } })], true],
  ['has zero replicas', [waiting('a', { spec: { replicas: 0 }, status: {} })], false],
  ['was broken by something else', [waiting('a', { status: DOWN })], false],
])('a higher order waits for a pass of every lower one, of which one %s', ([, lower, waits]) => {
  for (const asker of ['controller', 'admission'])
    expect(order(...ask(waiting('z', at(1)), lower, { at: asker }))?.hold.cause).toBe(waits ? 'order' : undefined);
});

test('orders compare as numbers, and the default is 0', () => {
  const [nine, ten] = [waiting('b', at(9)), waiting('a', at(10))];
  expect(rolling([ten, nine, waiting('c'), waiting('d', at(-1))])).toBe('d');
  expect(rolling([ten, nine, waiting('c'), passed('d', at(-1))])).toBe('c');
  expect(rolling([ten, nine, passed('c'), passed('d', at(-1))])).toBe('b');
});
