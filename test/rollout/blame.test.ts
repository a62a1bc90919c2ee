import { expect, test } from 'vitest';
import { needsSlot, suspectsFor, wasBrokenBefore } from '../../src/rollout/blame.ts';
import { next } from '../../src/rollout/next.ts';
import { takesSlot } from '../../src/rollout/progress.ts';
import { APP, config, DB, envFrom } from '../support/builders.ts';
import { ask, CHANGED, DOWN, HEALTHY, pods, SURGING, waiting } from '../support/consumers.ts';

const parsed = (options) => ask(waiting('web', options))[0].input.workload;
const earlier = (fields) => ({ generation: 1, sources: [APP], suspects: [APP], changes: {}, ...fields });

test.for([
  ['is healthy', HEALTHY, undefined, [DB]],
  ['is only scaling up', pods(3, 3, 2), undefined, [DB]],
  ['is down', DOWN, undefined, []],
  ['is stuck in a rollout of its own', SURGING, undefined, []],
  ['is still rolling out another change', SURGING, earlier(), [APP, DB]],
  ['still bakes another change', HEALTHY, earlier({ changes: { [APP]: 'stamp' } }), [APP, DB]],
  ['has completed another change that needs no bake', HEALTHY, earlier(), [DB]],
  ['was broken by another change', SURGING, earlier({ failure: 'crash-loop' }), [APP]],
  ['cannot start its new pods', SURGING, earlier({ inconclusive: true }), []],
  ['was broken before its last change too', DOWN, earlier({ suspects: [] }), []],
])(
  'a failure is blamed on the changes that may have caused it, when the Secret changes and the workload %s',
  ([, status, unfinished, suspects]) => {
    expect(suspectsFor(parsed({ status }), unfinished, [DB])).toEqual(suspects);
  },
);

test.for([
  ['crash-loops', DOWN, []],
  ['is healthy', HEALTHY, [DB]],
])('a rollout stored as only good and cause passes no blame on, where the workload %s', ([, status, suspects]) => {
  const options = { uses: [envFrom(APP), envFrom(DB)], status };
  const good = waiting('web', options).spec.template.metadata.annotations;
  const web = waiting('web', { ...options, on: CHANGED, state: { v: 1, good, cause: [APP] } });
  const { rollout } = next(...ask(web, [], { sources: config('2', '2') })).decision.state;
  expect(rollout).toMatchObject({ sources: [DB], suspects });
});

test.for([
  ['a rollback that does not blame it', earlier({ trigger: 'rollback', suspects: [] }), true],
  ['a rollback that blames it', earlier({ trigger: 'rollback' }), false],
  ['a rollback of another source', earlier({ trigger: 'rollback', sources: [DB], suspects: [] }), false],
  ['a rollout', earlier({ trigger: 'controller', suspects: [] }), false],
])('a source is excused only by a rollback of its own, given %s', ([, rollout, excused]) => {
  expect(wasBrokenBefore(rollout, APP)).toBe(excused);
});

test('a rollout for a change of pinning alone needs a slot', () => {
  expect(needsSlot(parsed(), { sources: [], suspects: [] })).toBe(true);
});

test('a restart that is about to start takes a slot, and a reload does not', () => {
  const takes = (trigger) => takesSlot(parsed(), earlier({ trigger }));
  expect([takes('controller'), takes('reload')]).toEqual([true, false]);
});
