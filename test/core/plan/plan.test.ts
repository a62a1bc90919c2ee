import { describe, expect, test } from 'vitest';
import {
  APP,
  APP_STAMP,
  config,
  configMap,
  DB,
  DB_STAMP,
  decide,
  edited,
  env,
  envFrom,
  key,
  reapply,
  rolls,
  STATE,
  UNREADABLE,
  withState,
  workload,
} from '../../support/builders.ts';

const MODES = ['roll', 'on-apply', 'warn', 'disabled'];
const web = (options) => workload([envFrom(APP), envFrom(DB)], options);
const created = decide(web());
const old = created.stored;
const changed = config('2');
const current = decide(web(), changed).stamps;

describe('create', () => {
  test.each([
    ['no field manager owns are our own, and follow the config', {}, current],
    ['the client owns are a restore', { [`f:${APP_STAMP}`]: {} }, created.stamps],
  ])('stamps that %s', (_, annotations, stamps) => {
    const fieldsV1 = { 'f:spec': { 'f:template': { 'f:metadata': { 'f:annotations': annotations } } } };
    const resource = edited(old, ({ metadata }) => (metadata.managedFields = [{ manager: 'kubectl', fieldsV1 }]));
    expect(decide(resource, changed).stamps).toEqual(stamps);
  });

  test('every present source is stamped, and an empty state is left out', () => {
    expect(Object.keys(created.stamps)).toEqual([APP_STAMP, DB_STAMP]);
    expect(created).toMatchObject({ state: undefined, warnings: [] });
  });

  test.each([
    ['stamps', old],
    ['state', withState(web(), { v: 1 })],
    ['a Velero label', web({ metadata: { labels: { 'velero.io/restore-name': 'r' } } })],
  ])('a workload restored with %s is adopted as it is, and rolls for the next change', (_, resource) => {
    const restored = decide(resource, changed);
    expect(restored.stored.spec).toEqual(resource.spec);
    expect(reapply(restored, changed).patch).toEqual([]);
    expect(reapply(restored, config('3')).stamps).toEqual(decide(web(), config('3')).stamps);
  });
});

describe('the user changed the template', () => {
  test.each([{ mode: 'roll' }, { mode: 'on-apply' }, { hold: 'true' }])('with %j it gets current stamps', (set) => {
    expect(decide(web({ image: 'web:2', set }), changed, { old }).stamps).toEqual(current);
  });

  test.each(['warn', 'disabled'])('in mode %s stamps and state are dropped', (mode) => {
    const before = withState(old, { v: 1, base: { [APP]: 'waiting' } });
    const next = edited(before, ({ spec }) => (spec.template.spec.containers[0].image = 'web:2'));
    const result = decide(next, changed, { old: before, flags: { mode } });
    expect([result.stamps, result.state]).toEqual([{}, undefined]);
  });

  test('a source that is no longer used loses its stamp', () => {
    const next = edited(old, ({ spec }) => spec.template.spec.containers[0].envFrom.pop());
    expect(Object.keys(decide(next, config(), { old }).stamps)).toEqual([APP_STAMP]);
  });

  test('a source that cannot be read keeps its old stamp', () => {
    const result = decide(web({ image: 'web:2' }), { ...changed, [DB]: UNREADABLE }, { old });
    expect([result.stamps, result.codes]).toEqual([current, ['unchecked']]);
  });
});

describe('same template, baseline equals current', () => {
  test.each(MODES)('in mode %s a replace gets the old stamps back', (mode) => {
    expect(decide(web({ set: { mode } }), config(), { old }).stamps).toEqual(created.stamps);
  });

  test('scaling needs no patch', () => {
    expect(
      decide(
        edited(old, ({ spec }) => (spec.replicas = 9)),
        config(),
        { old },
      ).patch,
    ).toEqual([]);
  });
});

describe('same template, no comparable baseline', () => {
  test('adoption records a base and leaves the template, and the next change rolls', () => {
    const adopted = reapply({ stored: web() }, config());
    expect(adopted.stored.spec).toEqual(web().spec);
    expect(adopted.state.base).toEqual({ [APP]: created.stamps[APP_STAMP], [DB]: created.stamps[DB_STAMP] });
    expect(decide(web(), config(), { old: adopted.stored }).stored).toEqual(adopted.stored);
    expect(reapply(adopted, changed).stamps).toEqual(current);
  });

  test.each([
    ['lost', { current: key(2) }],
    ['rotated', { current: key(2), previous: key(1) }],
  ])('a %s key rolls nothing, and the next change rolls', (_, keys) => {
    const rebased = reapply(created, config(), { keys });
    expect(rebased.stamps).toEqual(created.stamps);
    expect(reapply(rebased, config('1', '2'), { keys }).stampsChanged).toEqual([DB_STAMP]);
  });

  test('a change that comes with a key rotation is not missed', () => {
    const keys = { current: key(2), previous: key(1) };
    expect(reapply(created, config('1', '2'), { keys }).stampsChanged).toEqual([DB_STAMP]);
  });

  test.each([{ extra: APP }, { extra: DB }, { ignore: APP }, { 'hot-reload': 'true' }, { mode: 'warn' }])(
    'setting and then removing %j leaves the template',
    (set) => {
      const uses = [env(APP, 'a')];
      const first = decide(workload(uses));
      const second = decide(workload(uses, { set }), config(), { old: first.stored });
      const third = decide(workload(uses), config(), { old: second.stored });
      expect([second.stored.spec, third.stored.spec]).toEqual([first.stored.spec, first.stored.spec]);
    },
  );

  test('a return to the content of an overruled stamp still changes the template', () => {
    expect(reapply(decide(old, changed), config()).stored.spec).not.toEqual(old.spec);
  });
});

describe('same template, drift', () => {
  test.each([
    ['roll', 'a client', true],
    ['roll', 'a comparison alone', true],
    ['on-apply', 'a client', true],
    ['on-apply', 'a comparison alone', false],
    ['warn', 'a client', false],
    ['disabled', 'a client', false],
  ])('in mode %s, %s brings new stamps: %s', (mode, writer, rolled) => {
    const result = reapply(created, changed, { flags: { mode }, reconcile: writer !== 'a client' });
    expect(result.stamps).toEqual(rolled ? current : created.stamps);
  });

  test('the state keeps the stamps from before a config-only rollout, until the user changes the template', () => {
    const rolled = reapply(created, changed);
    expect([rolled.stampsChanged, rolled.state.good]).toEqual([[APP_STAMP], created.stamps]);
    expect(decide(web({ image: 'web:2' }), changed, { old: rolled.stored }).state).toBeUndefined();
  });

  test.each(['queued', 'backoff', 'halted'])('the stored hold %s survives a replace', (reason) => {
    const result = decide(web(), changed, { old: withState(old, { v: 1, hold: { reason } }) });
    expect(result).toMatchObject({ stamps: created.stamps, codes: ['config-held'], state: { hold: { reason } } });
  });

  test.each([
    ['a missing source', undefined, 'missing-source'],
    ['a failed read', UNREADABLE, 'unchecked'],
  ])('%s keeps other changes from rolling until it is over', (_, db, code) => {
    const blocked = reapply(created, { ...changed, [DB]: db });
    expect([blocked.stamps, blocked.codes]).toEqual([created.stamps, [code, 'config-held']]);
    expect(reapply(blocked, changed).stamps).toEqual(current);
  });

  test.each([
    ['source', {}],
    ['key', { [APP]: configMap({ b: '1' }) }],
  ])('a required %s rolls nothing when it first appears, or when it goes', (_, lacking) => {
    const waiting = decide(workload([env(APP, 'a')]), lacking);
    expect(waiting.state.base).toEqual({ [APP]: 'waiting' });
    const started = reapply(waiting, config());
    const gone = reapply(started, lacking);
    expect([started.stamps, gone.stamps]).toEqual([waiting.stamps, waiting.stamps]);
    expect(reapply(gone, changed).stampsChanged).toEqual([APP_STAMP]);
  });

  test.each([
    ['source', envFrom(APP, { optional: true }), {}],
    ['key', env(APP, 'a', { optional: true }), { [APP]: configMap({}) }],
  ])('an optional %s that appears or disappears is a change, but a failed read is not', (_, use, absent) => {
    expect(rolls(workload([use]), absent, config())).toBe(true);
    expect(rolls(workload([use]), config(), absent)).toBe(true);
    expect(rolls(workload([use]), config(), { [APP]: UNREADABLE })).toBe(false);
  });
});

describe('undo', () => {
  const rolled = reapply(created, changed).stored;

  test('older stamps give way to current ones, with a warning', () => {
    const result = decide(old, changed, { old: rolled, fieldManager: '' });
    expect([result.stamps, result.codes]).toEqual([current, ['undo-keeps-config']]);
  });

  test('an undo does not lift a hold', () => {
    const held = edited(rolled, ({ metadata }) => (metadata.annotations['restamp.dev/hold'] = 'true'));
    const result = decide(old, config('3'), { old: held, fieldManager: '' });
    expect([result.stamps, result.stored.metadata.annotations['restamp.dev/hold']]).toEqual([current, 'true']);
  });

  test('a reinvocation is no undo', () => {
    expect(decide(rolled, changed, { old })).toMatchObject({ patch: [], warnings: [] });
  });
});

describe('state', () => {
  test.each([
    ['an unchanged write', web(), config()],
    ['a config rollout', web(), changed],
    ['a template change', web({ image: 'web:2' }), config()],
  ])('unknown fields and a later version survive %s', (_, resource, sources) => {
    const later = { v: 2, future: { list: [1, null] } };
    expect(decide(resource, sources, { old: withState(old, later) }).state).toMatchObject(later);
  });

  test.each(['{', '[]', 'null', '{"base":7,"hold":[],"good":"x"}'])(
    'the unreadable state %s counts as none',
    (text) => {
      const stored = edited(old, ({ metadata }) => (metadata.annotations[STATE] = text));
      expect(reapply({ stored }, config()).stored).toEqual(old);
    },
  );

  test('state that a client brings is replaced by the stored one', () => {
    expect(decide(withState(old, { v: 1, hold: { reason: 'halted' } }), changed, { old }).stamps).toEqual(current);
  });
});
