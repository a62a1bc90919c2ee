import { describe, expect, test } from 'vitest';
import { backoff } from '../../../src/rollout/policies/backoff.ts';
import { config, NOW } from '../../support/builders.ts';
import { ask, baking, outcomes, SECOND } from '../../support/consumers.ts';

const rolledAt = new Date(NOW).toISOString();
const after = (count, set) => baking('web', { set, rollout: { changes: {}, streak: { count, echoes: 0, rolledAt } } });
const record = { drift: { signature: '', firstSeen: NOW, lastChange: NOW } };
const sources = config('3');

describe.for(['controller', 'admission'])('asked by %s', (at) => {
  test('the rollout after two in a row does not pause', () => {
    expect(backoff(...ask(after(2), [], { at, sources, record }))).toBeUndefined();
  });

  test.for([
    [3, 20],
    [4, 40],
    [5, 80],
    [12, 600],
  ])('after %i rollouts in a row, the pause is %i s', ([count, seconds]) => {
    const until = NOW + seconds * SECOND;
    const block = (now) => backoff(...ask(after(count), [], { at, sources, record, now }));
    expect(block(until - 1)).toEqual({ obstacle: 'hold', hold: { reason: 'backoff', until, streak: count }, until });
    expect(block(until)).toBeUndefined();
  });
});

test.for([
  ['roll', 'backoff'],
  ['on-apply', 'rolls'],
])('before the controller has seen the change, a write in the mode %s gives: %s', ([mode, expected]) => {
  expect(outcomes([after(3, { mode })], { at: 'admission', sources })).toEqual({ web: expected });
});
