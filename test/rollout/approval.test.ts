import { describe, expect, test } from 'vitest';
import { next } from '../../src/rollout/next.ts';
import { config, withState } from '../support/builders.ts';
import { annotated, approvalFor, ask, CHANGED, failed, several, sourceWith, waiting } from '../support/consumers.ts';

const decided = (...args) => next(...ask(...args)).decision;

describe.for([
  ['stage', 'staged', {}, several('abc')],
  ['order', 'staged', { order: '1' }, several('a')],
  ['window', 'window', { window: '0 2 * * * for 1h' }, []],
  ['halt', 'halted', {}, [failed('a'), ...several('bc')]],
])('at its %s', ([, reason, set, others]) => {
  const web = waiting('web', { set });
  const { change } = decided(web, others).state.hold;
  const held = withState(web, { hold: { reason, change } });
  const approved = annotated(held, { approved: change });

  test.for(['controller', 'admission'])('%s lets an approved workload roll, and keeps no approval', (at) => {
    expect(decided(held, others, { at }).state.hold.reason).toBe(reason);
    const { restart, state } = decided(approved, others, { at });
    expect([restart, state.hold, state.approved]).toEqual(['rollout', undefined, undefined]);
  });

  test('the state keeps an approval while the workload waits for a slot', () => {
    expect(decided(approved, others, { view: { slotAt: undefined } }).state.approved).toBe(change);
    expect(decided(withState(web, { approved: change }), others).restart).toBe('rollout');
  });

  test("a workload's approval lapses with its content", () => {
    const { restart, state } = decided(withState(approved, { approved: change }), others, { sources: config('3') });
    expect([restart, state.approved]).toEqual([undefined, undefined]);
  });

  test("a source's approval lets its content roll, and lapses with it", () => {
    const approval = { approved: approvalFor(CHANGED) };
    expect(decided(held, others, { sources: sourceWith(approval) }).restart).toBe('rollout');
    expect(decided(held, others, { sources: sourceWith(approval, config('3')) }).restart).toBeUndefined();
  });

  test('an approval does not lift restamp.dev/hold', () => {
    expect(decided(annotated(approved, { hold: 'true' }), others).restart).toBeUndefined();
  });
});
