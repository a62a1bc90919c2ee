import { describe, expect, test } from 'vitest';
import { next } from '../../../src/rollout/next.ts';
import { window } from '../../../src/rollout/policies/window.ts';
import { APP_STAMP } from '../../support/builders.ts';
import { ask, failed, rolling, waiting } from '../../support/consumers.ts';

const NIGHTLY = '0 2 * * 1-5 for 2h';
const within = (windows, set) => waiting('web', { set: { window: windows, ...set } });

// 7 January 2030 is a Monday.
describe.for(['controller', 'admission'])('asked by %s', (at) => {
  test.for([
    [NIGHTLY, '2030-01-07T02:00:00Z'],
    [NIGHTLY, '2030-01-07T03:59:59Z'],
    [`${NIGHTLY} in Europe/Berlin`, '2030-01-07T01:00:00Z'],
    [`${NIGHTLY}; 0 9 * * * for 1h`, '2030-01-07T09:30:00Z'],
  ])('the window %s is open at %s', ([windows, time]) => {
    expect(window(...ask(within(windows), [], { at, now: Date.parse(time) }))).toBeUndefined();
  });

  test.for([
    [NIGHTLY, '2030-01-07T01:59:59Z', '2030-01-07T02:00:00Z'],
    [NIGHTLY, '2030-01-07T04:00:00Z', '2030-01-08T02:00:00Z'],
    [NIGHTLY, '2030-01-12T02:30:00Z', '2030-01-14T02:00:00Z'],
    [`${NIGHTLY} in Europe/Berlin`, '2030-07-01T02:00:00Z', '2030-07-02T00:00:00Z'],
  ])('the window %s holds from %s until %s', ([windows, time, opens]) => {
    const until = Date.parse(opens);
    const block = window(...ask(within(windows), [], { at, now: Date.parse(time) }));
    expect(block).toMatchObject({ obstacle: 'hold', hold: { reason: 'window', until }, until });
  });

  test('an unreadable window holds, with no end', () => {
    expect(window(...ask(within('at night'), [], { at })).hold).toMatchObject({ reason: 'window', until: undefined });
  });
});

test.for([
  ['a write that leaves the template alone keeps its stamps', within(NIGHTLY), undefined, []],
  [
    'a new image takes current config',
    waiting('web', { set: { window: NIGHTLY }, image: 'web:2' }),
    within(NIGHTLY),
    [APP_STAMP],
  ],
])('outside the window, %s', ([, resource, old, changed]) => {
  expect(next(...ask(resource, [], { at: 'admission', old })).decision.stampsChanged).toEqual(changed);
});

test('a write in the mode on-apply takes current config outside the window, unless a hold stops it', () => {
  expect(rolling([within(NIGHTLY, { mode: 'on-apply' })], { at: 'admission' })).toBe('web');
  expect(rolling([within(NIGHTLY, { mode: 'on-apply', hold: 'true' })], { at: 'admission' })).toBe('');
});

test('a rollback ignores the window', () => {
  const web = failed('web', { set: { window: NIGHTLY, pin: 'all', 'on-failure': 'rollback' } });
  expect(next(...ask(web)).decision.restart).toBe('rollback');
});
