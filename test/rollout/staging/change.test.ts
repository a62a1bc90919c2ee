import { describe, expect, test } from 'vitest';
import { changesIn } from '../../../src/rollout/staging/change.ts';
import { APP, config, DB, env, envFrom } from '../../support/builders.ts';
import {
  ask,
  baking,
  DOWN,
  failed,
  inconclusive,
  outcomes,
  passed,
  pods,
  rolling,
  several,
  sourceWith,
  trying,
  waiting,
} from '../../support/consumers.ts';

const RECREATE = { strategy: { type: 'Recreate' } };
const BOTH = [envFrom(APP), envFrom(DB)];
const order = (value) => ({ set: { order: String(value) } });

describe.for(['controller', 'admission'])('asked by %s', (at) => {
  test.for([
    ['three running workloads is not', several('abc'), {}, 'abc'],
    ['four running workloads is', several('abcd'), {}, 'a'],
    [
      'three running workloads and one at zero replicas is not',
      [...several('abc'), waiting('d', { spec: { replicas: 0 } })],
      {},
      'abcd',
    ],
    [
      'three workloads and one that ignores the source is not',
      [...several('abc'), waiting('d', { set: { ignore: APP } })],
      {},
      'abc',
    ],
    [
      'three workloads and one that reads another key is not',
      [...several('abc'), waiting('d', { uses: [env(APP, 'b', { optional: true })] })],
      {},
      'abc',
    ],
    ['two workloads, of which one sets an order, is', [waiting('a'), waiting('b', order(0))], {}, 'a'],
    ['two workloads in a namespace that sets an order is', several('ab'), { namespace: { order: '1' } }, 'a'],
    ['two workloads with --halt-after 1 is', several('ab'), { haltAfter: 1 }, 'a'],
    ['four workloads with --halt-after 0 is not', several('abcd'), { haltAfter: 0 }, 'abcd'],
    ['ordered workloads with --halt-after 0 is not', [waiting('a'), waiting('b', order(1))], { haltAfter: 0 }, 'ab'],
    [
      'four workloads by a source that opts out of halts is not',
      several('abcd'),
      { sources: sourceWith({ halt: 'false' }) },
      'abcd',
    ],
    ['four workloads, of which one has begun its trial, is still', [trying('a'), ...several('bcd')], {}, ''],
  ])('a change to %s staged', ([, all, options, expected]) => {
    expect(rolling(all, { ...options, at })).toBe(expected);
  });

  test.for([
    ['the first by name', waiting('a'), {}],
    [
      'the lowest order, though it has most to lose',
      waiting('z', { ...order(-1), kind: 'StatefulSet' }),
      { probe: true },
    ],
    ['one that the source has broken, before a healthy one', failed('z', { on: config('bad') }), { probe: true }],
    ['a healthy one, before one that something else broke', waiting('z', { spec: RECREATE }), { status: DOWN }],
    ['a Deployment, before a rolling update', waiting('z', { spec: RECREATE }), { kind: 'StatefulSet', probe: true }],
    ['a rolling update that keeps pods, before a probe', waiting('z'), { spec: RECREATE, probe: true }],
    ['one with a readiness probe', waiting('z', { probe: true }), {}],
    ['one that is not on hold', waiting('z'), { set: { hold: 'true' } }],
    ['one whose window is open', waiting('z'), { set: { window: '0 2 * * * for 1h' } }],
  ])('the trial is %s, whoever asks and however they are listed', ([, trial, options]) => {
    const [b, c, d] = several('bcd', options);
    const { name } = trial.metadata;
    for (const all of [
      [trial, b, c, d],
      [d, c, b, trial],
    ]) {
      expect(rolling(all, { at })).toBe(name);
      const named = all.map(
        (each) =>
          changesIn(
            ...ask(
              each,
              all.filter((other) => other !== each),
              { at },
            ),
          )[0].trial.name,
      );
      expect(named).toEqual([name, name, name, name]);
    }
  });

  test('a lower order goes before a workload that the source has broken', () => {
    const broken = failed('a', { on: config('bad'), ...order(1) });
    expect(rolling([broken, ...several('bcd')], { at })).toBe('b');
  });

  test.for([
    ['has zero replicas', { spec: { replicas: 0 }, status: {} }],
    ['is paused', { spec: { paused: true } }],
    ['was broken by something else', { status: DOWN }],
  ])('a workload that %s is not the trial while another can be', ([, options]) => {
    expect(rolling([waiting('a', options), ...several('bcde', { kind: 'StatefulSet' })], { at })).toBe('b');
  });

  test.for([
    ['is under way', [trying('a')], ''],
    ['has completed, and bakes', [baking('a')], ''],
    ['is inconclusive', [inconclusive('a')], 'w'],
    ['is inconclusive, and a second is under way', [inconclusive('a'), trying('b')], ''],
    ['and a second are inconclusive', [inconclusive('a'), inconclusive('b')], 'w'],
    ['and two more are inconclusive', [inconclusive('a'), inconclusive('b'), inconclusive('c')], ''],
    ['fails on a workload that was broken before', [failed('a', { rollout: { suspects: [] } })], 'w'],
  ])('another trial starts only where it is needed, when the first %s', ([, trials, expected]) => {
    const all = several('wxyz').concat(trials);
    expect(rolling(all, { at })).toBe(expected);
    expect(outcomes(all, { at }).z).toBe('staged');
  });

  test('a replica that has yet to list the workloads starts no trial', () => {
    expect(outcomes([waiting('a')], { at, complete: false })).toEqual({ a: 'staged' });
  });
});

test('a workload that is only scaling up counts as healthy in the choice of the trial', () => {
  const scaling = waiting('z', { spec: { replicas: 4 }, status: pods(4, 4, 3) });
  expect(rolling([scaling, ...several('bcd', { kind: 'StatefulSet' })])).toBe('z');
});

test('where every workload is broken already, one goes first', () => {
  expect(rolling(several('abcd', { status: DOWN }))).toBe('a');
});

describe('after a pass', () => {
  test.for([
    ['two roll', [], {}, 'st'],
    ['none joins two that are under way', [trying('b'), trying('c')], {}, ''],
    ['two more roll when one of those completes, before its bake ends', [baking('b'), trying('c')], {}, 'st'],
    ['four roll when both have completed', [baking('b'), baking('c')], {}, 'stuv'],
    ['the cap bounds the round', [baking('b'), baking('c')], { cap: 3 }, 'stu'],
    ['a cap of 0 does not', [baking('b'), baking('c')], { cap: 0 }, 'stuv'],
    ['an inconclusive rollout gives up its slot', [inconclusive('b'), trying('c')], {}, 's'],
    ['a rollout that is no evidence holds no slot', [trying('b', { rollout: { suspects: [] } })], {}, 'st'],
  ])('%s', ([, earlier, options, expected]) => {
    expect(rolling([passed('a')].concat(earlier, several('stuvw')), options)).toBe(expected);
  });

  test('workloads that are no evidence roll beside the round', () => {
    const idle = [waiting('b', { spec: { replicas: 0 }, status: {} }), waiting('c', { status: DOWN })];
    expect(rolling([passed('a'), ...idle, ...several('stu')])).toBe('bcst');
  });

  test('of earlier content, new content needs a trial of its own', () => {
    expect(rolling([passed('a'), ...several('bcd')], { sources: config('3') })).toBe('a');
  });
});

describe('two changes', () => {
  const sources = config('2', '2');
  const ofDb = (letters) => several(letters, { uses: [envFrom(DB)] });

  test('with no workload in common each get a trial', () => {
    expect(rolling([...several('abcd'), ...ofDb('wxyz')], { sources })).toBe('aw');
  });

  test('with the same workloads share one trial', () => {
    expect(rolling(several('abcd', { uses: BOTH }), { sources })).toBe('a');
  });

  test('are tried in turn, the wider first, if the trial of the other would take both', () => {
    expect(rolling([waiting('a'), ...several('wxyz', { uses: BOTH })], { sources })).toBe('a');
    expect(rolling([passed('a'), ...several('wxyz', { uses: BOTH })], { sources })).toBe('w');
  });
});
