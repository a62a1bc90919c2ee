import { expect, test } from 'vitest';
import { backoff } from '../../src/rollout/policies/backoff.ts';
import { loop } from '../../src/rollout/policies/loop.ts';
import { settle } from '../../src/rollout/policies/settle.ts';
import { streakAfterRollout } from '../../src/rollout/streak.ts';
import { config, decide, observe, workload } from '../support/builders.ts';
import { asController } from '../support/controller-view.ts';

const [drifting] = asController(observe(decide(workload()).stored, config('2'), { reconcile: {} }));

const every = (gap, count) => Array.from({ length: count }, (_, index) => index * gap);
const gaps = (times) => times.slice(1).map((time, index) => time - times[index]);

/** Plays two hours in steps of a second, with a settle of 5 s. With `echo`, each rollout edits the source that much later. */
function play(edits, { takes = 3, echo = Infinity } = {}) {
  const changes = new Set(edits);
  const rollouts = [];
  let drift, history;
  for (let second = 0; second < 7200; second++) {
    const now = 1e12 + second * 1000;
    if (changes.has(second)) drift = { signature: String(second), firstSeen: drift?.firstSeen ?? now, lastChange: now };
    if (second === rollouts.at(-1) + takes) history = { ...history, finishedAt: now };
    if (!drift) continue;
    const [seen, record] = [
      { ...drifting, now },
      { drift, streak: history },
    ];
    const block = [backoff, settle, loop].map((policy) => policy(seen, record)).find(Boolean);
    if (block?.hold?.reason === 'halted') return { rollouts, end: 'halted' };
    if (block) continue;
    rollouts.push(second);
    changes.add(second + echo);
    history = streakAfterRollout(record, 5000, now);
    drift = undefined;
  }
  return { rollouts, end: drift ? 'stale' : 'current' };
}

test('edits in quick succession give one rollout, a settle after the last', () => {
  expect(play([0, 2, 6]).rollouts).toEqual([11]);
});

test('a source that never rests still rolls after ten times settle', () => {
  expect(play(every(1, 200)).rollouts[0]).toBe(50);
});

test('a person who tries three values waits only for settle, and again after a break', () => {
  expect(play([0, 10, 20, 600, 610, 620]).rollouts).toEqual([5, 15, 25, 605, 615, 625]);
});

test('a change every ten minutes is never held', () => {
  expect(play(every(600, 10)).rollouts).toEqual(every(600, 10).map((time) => time + 5));
});

test.each([1, 7, 10, 30, 60])('a source that flaps every %i s backs off, and its last value lands', (gap) => {
  const { rollouts, end } = play(every(gap, Math.floor(3600 / gap)));
  expect(end).toBe('current');
  expect(gaps(rollouts).at(-2)).toBeGreaterThanOrEqual(600);
  expect(Math.max(...gaps(rollouts))).toBeLessThanOrEqual(650);
});

test.each([
  [10, 90],
  [30, 90],
  [45, 30],
  [60, 60],
  [100, 90],
])('a source that flaps every %i s is no loop when rollouts take %i s', (gap, takes) => {
  expect(play(every(gap, 3600 / gap), { takes }).end).toBe('current');
});

test.each([
  { takes: 3, echo: 1 },
  { takes: 3, echo: 8 },
  { takes: 60, echo: 20 },
  { takes: 300, echo: 295 },
])('a workload that edits its own source $echo s into a rollout of $takes s is halted', (options) => {
  const { rollouts, end } = play([0], options);
  expect(end).toBe('halted');
  expect(rollouts.length).toBeLessThan(10);
});
