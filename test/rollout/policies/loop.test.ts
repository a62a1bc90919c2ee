import { expect, test } from 'vitest';
import { loop } from '../../../src/rollout/policies/loop.ts';
import { NOW } from '../../support/builders.ts';
import { ask, SECOND, sourceWith, waiting } from '../../support/consumers.ts';

// The last rollout took 10 s and the source changed as it ended, so a cycle with its settle takes 15 s.
const drift = { signature: '', firstSeen: NOW, lastChange: NOW };
const streak = { count: 5, echoes: 2, rolledAt: NOW - 10 * SECOND, finishedAt: NOW };

test.for([
  ['is halted once the source has rested for two cycles', {}, {}, 'halted'],
  ['backs off until then', {}, { now: NOW + 29 * SECOND }, 'backoff'],
  ['goes on after only four rollouts', { count: 4 }, {}, undefined],
  ['goes on if only two changes came with a rollout', { echoes: 1 }, {}, undefined],
  ['goes on if the source opts out of halts', {}, { sources: sourceWith({ halt: 'false' }) }, undefined],
])('a workload whose source changes with its rollouts %s', ([, differences, options, reason]) => {
  const record = { drift, streak: { ...streak, ...differences } };
  expect(loop(...ask(waiting('web'), [], { record, now: NOW + 30 * SECOND, ...options }))?.hold.reason).toBe(reason);
});
