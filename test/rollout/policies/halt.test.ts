import { describe, expect, test } from 'vitest';
import { halt } from '../../../src/rollout/policies/halt.ts';
import { APP, APP_STAMP, config, configMap, DB, env, envFrom, withState } from '../../support/builders.ts';
import {
  approvalFor,
  ask,
  CHANGED,
  changeOf,
  failed,
  HEALTHY,
  inconclusive,
  outcomes,
  passed,
  several,
  sourceWith,
  trying,
  waiting,
} from '../../support/consumers.ts';

const BOTH = [envFrom(APP), envFrom(DB)];
const web = waiting('web');
const halted = withState(web, {
  hold: { reason: 'halted', cause: 'broken', source: APP, value: changeOf(web, CHANGED) },
});
const casualties = (letters, options) => letters.split('').map((name) => failed(name, options));
const pinned = { set: { pin: 'all', 'on-failure': 'rollback' } };
const rejected = { [APP]: waiting('a', { ...pinned, on: CHANGED }).spec.template.metadata.annotations[APP_STAMP] };
const rolledBack = waiting('a', { ...pinned, state: { rejected } });

describe.for(['controller', 'admission'])('asked by %s', (at) => {
  test.for([
    ['its trial crash-loops', [failed('a')]],
    ['its trial misses the deadline', [failed('a', { rollout: { failure: 'deadline' } })]],
    ['its trial is aborted', [failed('a', { rollout: { failure: 'aborted' } })]],
    ['its trial has rolled it back', [rolledBack]],
    ['three fail after a pass', [passed('a'), ...casualties('bcd')]],
  ])('a change is halted when %s', ([, others]) => {
    expect(halt(...ask(web, others, { at })).hold).toMatchObject({ reason: 'halted', cause: 'broken', source: APP });
  });

  test.for([
    ['its trial is under way', [trying('a')], {}],
    ['its trial is inconclusive', [inconclusive('a')], {}],
    ['two fail after a pass', [passed('a'), ...casualties('bc')], {}],
    ['three fail that were broken before', casualties('abc', { rollout: { suspects: [] } }), {}],
    ['three have failed on earlier content', casualties('abc', { on: config('bad') }), {}],
    ['--halt-after is 0', casualties('abc'), { haltAfter: 0 }],
    ['its source opts out', casualties('abc'), { sources: sourceWith({ halt: 'false' }) }],
  ])('a change is not halted when %s', ([, others, options]) => {
    expect(halt(...ask(web, others, { ...options, at }))).toBeUndefined();
  });

  test('a workload that would take halted content does not roll for another source', () => {
    const all = [failed('a'), waiting('b', { uses: BOTH }), waiting('c', { uses: [envFrom(DB)] })];
    expect(outcomes(all, { at, sources: config('2', '2') })).toEqual({ b: 'halted', c: 'rolls' });
  });
});

test.for([
  ['ends when the failed workload recovers on the same content', [passed('a')], CHANGED, 'rolls'],
  [
    'lasts while the failed workload looks healthy, but has yet to pass',
    [failed('a', { status: HEALTHY })],
    CHANGED,
    'halted',
  ],
  ['lasts when the failed workload rolls back', [rolledBack], CHANGED, 'halted'],
  ['lasts when the failed workload is deleted', [], CHANGED, 'halted'],
  ['ends when the source is approved', [failed('a')], sourceWith({ approved: approvalFor(CHANGED) }), 'rolls'],
])('a halt %s', ([, others, sources, expected]) => {
  expect(outcomes([halted].concat(others), { sources }).web).toBe(expected);
});

test('a further edit gets a new trial, on the workload that is broken already', () => {
  const all = [halted, ...several('ab'), failed('z')];
  expect(outcomes(all, { sources: config('3') })).toEqual({ web: 'staged', a: 'staged', b: 'staged', z: 'rolls' });
});

test('a halt outlasts an edit of a key that the failed workload does not read', () => {
  const trial = failed('a', { uses: [env(APP, 'a')] });
  const sources = { [APP]: configMap({ a: '2', b: 'new' }) };
  expect(outcomes([trial, ...several('bcd')], { sources })).toEqual({ b: 'halted', c: 'halted', d: 'halted' });
});

test('the halt of a loop lasts until the source changes again', () => {
  const looping = withState(web, {
    hold: { reason: 'halted', cause: 'loop', source: APP, value: changeOf(web, CHANGED) },
  });
  expect(halt(...ask(looping)).hold).toMatchObject({ reason: 'halted', cause: 'loop' });
  expect(halt(...ask(looping, [], { sources: config('3') }))).toBeUndefined();
});
