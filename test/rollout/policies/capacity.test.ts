import { expect, test } from 'vitest';
import { capacity } from '../../../src/rollout/policies/capacity.ts';
import { config } from '../../support/builders.ts';
import { ask, DOWN, failed, pods, waiting } from '../../support/consumers.ts';

const view = { slotAt: undefined };

test.for([
  ['is healthy', waiting('web')],
  ['is only scaling up', waiting('web', { status: pods(3, 3, 2) })],
  ['the same source has broken', failed('web', { on: config('bad') })],
])('a workload that %s needs a free slot', ([, web]) => {
  expect(capacity(...ask(web))).toBeUndefined();
  expect(capacity(...ask(web, [], { view }))).toEqual({
    obstacle: 'hold',
    hold: { reason: 'queued' },
    awaitsSlot: true,
  });
});

test.for([
  ['has zero replicas', { spec: { replicas: 0 }, status: {} }],
  ['never rolls by itself', { spec: { paused: true } }],
  ['was broken by something else', { status: DOWN }],
])('a workload that %s needs no slot', ([, options]) => {
  expect(capacity(...ask(waiting('web', options), [], { view }))).toBeUndefined();
});
