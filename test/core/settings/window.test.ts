import { Cron } from 'croner';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseWindows, windowAt } from '../../../src/core/settings/window.ts';

/** Gives `open`, or the instant at which the next window opens. */
function stateAt(text, instant) {
  const state = windowAt(parseWindows(text), Date.parse(instant));
  return state.open ? 'open' : new Date(state.opensAt!).toISOString().replace(':00.000', '');
}

describe.each([
  [
    'a weekday window',
    '0 2 * * 1-5 for 2h in Europe/Berlin',
    [
      ['2030-01-07T00:59:59.999Z', '2030-01-07T01:00Z'],
      ['2030-01-07T01:00Z', 'open'],
      ['2030-01-07T02:59:59.999Z', 'open'],
      ['2030-01-07T03:00Z', '2030-01-08T01:00Z'],
      ['2030-01-11T03:00Z', '2030-01-14T01:00Z'],
      ['2030-07-01T02:00Z', '2030-07-02T00:00Z'],
    ],
  ],
  [
    'a window with no zone that spans the new year',
    '0 22 31 12 * for 4h',
    [
      ['2030-06-01T00:00Z', '2030-12-31T22:00Z'],
      ['2031-01-01T01:59Z', 'open'],
    ],
  ],
  [
    'a pair of windows',
    '0 20 * * * for 1h;\n  0 9 * * * for 30m in Asia/Kolkata',
    [
      ['2030-01-01T00:00Z', '2030-01-01T03:30Z'],
      ['2030-01-01T03:45Z', 'open'],
      ['2030-01-01T04:00Z', '2030-01-01T20:00Z'],
    ],
  ],
  [
    'a start in the skipped hour',
    '30 2 * * * for 1h in Europe/Berlin',
    [
      ['2030-03-31T00:59Z', '2030-03-31T01:00Z'],
      ['2030-03-31T01:00Z', 'open'],
      ['2030-03-31T01:59Z', 'open'],
      ['2030-03-31T02:00Z', '2030-04-01T00:30Z'],
    ],
  ],
  [
    'a start in the repeated hour',
    '30 2 * * * for 20m in Europe/Berlin',
    [
      ['2030-10-27T00:00Z', '2030-10-27T00:30Z'],
      ['2030-10-27T00:49Z', 'open'],
      ['2030-10-27T00:50Z', '2030-10-28T01:30Z'],
      ['2030-10-27T01:25Z', '2030-10-28T01:30Z'],
      ['2030-10-27T01:35Z', '2030-10-28T01:30Z'],
    ],
  ],
  [
    'a window across both changes of the clocks',
    '0 0 * * SUN for 4h in America/New_York',
    [
      ['2030-03-10T08:59Z', 'open'],
      ['2030-03-10T09:00Z', '2030-03-17T04:00Z'],
      ['2030-11-03T07:59Z', 'open'],
      ['2030-11-03T08:00Z', '2030-11-10T05:00Z'],
    ],
  ],
  [
    'a start at a skipped midnight',
    '0 0 * * SUN for 1h in America/Havana',
    [['2030-03-09T12:00Z', '2030-03-10T05:00Z']],
  ],
  [
    'a start in a skipped half hour',
    '15 2 * * * for 1h in Australia/Lord_Howe',
    [['2030-10-05T12:00Z', '2030-10-05T15:30Z']],
  ],
  ['the rarest start', '0 0 * 2 MON#5 for 1h', [['2072-03-01T00:00Z', '2112-02-29T00:00Z']]],
  ['a window that never closes', '* * * * * for 1h', [['2030-10-27T01:59:59.999Z', 'open']]],
])('%s', (_, text, cases) => {
  test.each(cases)('at %s gives %s', (instant, expected) => {
    expect(stateAt(text, instant)).toBe(expected);
  });

  test('gives the same answers when the clock goes back', () => {
    for (const [instant, expected] of cases.toReversed()) expect(stateAt(text, instant)).toBe(expected);
  });
});

test("in UTC, the next start is the one that croner's own search finds", () => {
  const expression = fc
    .tuple(
      fc.constantFrom('*', '0', '59', '*/7', '10-20,45'),
      fc.constantFrom('*', '0', '23', '*/5', '9-17'),
      fc.constantFrom('*', '?', '1', '29', '*/10', 'L', '1,L', '*,L', '13-15'),
      fc.constantFrom('*', '2', 'DEC', '*/3', '4-6'),
      fc.constantFrom('*', '?', '0', '7', 'MON-FRI', 'FRI-SUN', '2#2', '1#5', '5L', '*/2', '1#1,3'),
    )
    .map((fields) => fields.join(' '));
  const instant = fc.integer({ min: 1_800_000_000, max: 2_200_000_000 }).map((seconds) => seconds * 1000 + 500);
  fc.assert(
    fc.property(expression, instant, (start, now) => {
      const opensAt = new Cron(start, { mode: '5-part', utcOffset: 0 }).nextRun(new Date(now))?.getTime();
      expect(windowAt(parseWindows(`${start} for 1ms`), now)).toEqual({ open: false, opensAt });
    }),
    { numRuns: 1000 },
  );
});

test.each([
  ['', 'it is empty'],
  ['0 2 * * *', 'is no window'],
  ['0 2 * * * for 2h in', 'is no window'],
  ['0 2 * * * for 0s', '"0s" is no duration above zero'],
  ['0 2 * * * for 169h', 'up to a week'],
  ['0 2 * * * for 2h in Europe/Berlim', '"Europe/Berlim" is no time zone'],
  ['0 2 * * * for 2h in +01:00', 'is no time zone'],
  ['0 0 2 * * * for 2h', 'five cron fields'],
  ['2030-01-01T00:00:00 for 2h', 'five cron fields'],
  ['0 24 * * * for 2h', 'has a bad hour'],
  ['0 2 * * 8 for 2h', 'has a bad day of the week'],
  ['0 2 15W * * for 2h', 'not supported'],
  ['0 2 1 * +MON for 2h', 'not supported'],
  ['0 0 31 2,4 * for 2h', 'never opens'],
  ['* * * * * for 1h; soon', '"soon" is no window'],
  ['* * * * * for 1h;', 'one of its windows is empty'],
  [Array(9).fill('* * * * * for 1h').join(';'), 'more than 8 windows'],
  [`${'0,'.repeat(250)}0 * * * * for 1h`, 'longer than 512 characters'],
])('the unreadable window %j is never open, and says "%s"', (text, cause) => {
  const windows = parseWindows(text);
  expect(windows).toMatchObject({ problem: expect.stringContaining(cause) });
  expect(windowAt(windows, Date.parse('2030-01-01T02:00Z'))).toEqual({ open: false, opensAt: undefined });
});

test('any cron fields either are unreadable or open some day', () => {
  const unit = fc.constantFrom('*', '*', '0', '2', '5', '7', '31', ',', '-', '/', '#', 'L', '?', '.', 'SUN');
  const field = fc.string({ unit, minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(field, fc.constantFrom('*', '2'), field, (day, month, weekday) => {
      expect(() => windowAt(parseWindows(`0 0 ${day} ${month} ${weekday} for 1h`), 1.9e12)).not.toThrow();
    }),
    { numRuns: 5000 },
  );
});

test('a repeated value is parsed once, until many others have pushed it out', () => {
  const first = parseWindows('0 5 * * * for 1h');
  expect(parseWindows('0 5 * * * for 1h')).toBe(first);
  for (let index = 0; index < 2000; index++) parseWindows(`other ${index}`);
  expect(parseWindows('0 5 * * * for 1h')).not.toBe(first);
});
