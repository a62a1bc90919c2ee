import { describe, expect, it } from 'vitest';
import { formatState, parseState } from '../../src/core/stamp/state.ts';
import {
  APP,
  APP_STAMP,
  config,
  DB,
  DB_STAMP,
  decide,
  edited,
  envFrom,
  key,
  reapply,
  STATE,
  UNREADABLE,
  workload,
} from '../support/builders.ts';
import { releasedState } from '../support/released-state.ts';

// The stamps of `config()` at versions 1 and 2.
const APP_1 = 'v1.sha256.5cf7504d.7bb70fd1a78f6635ee365af8488b44d0';
const APP_2 = 'v1.sha256.5cf7504d.9489b1f866a6c1150c3978beb6a7e0ac';
const DB_1 = 'v1.f9481a18.5cf7504d.73040997fc84e941e267acf80f80b113';
const DB_2 = 'v1.f9481a18.5cf7504d.c91aa6a2d07b8c9bd6df221428a064d5';
const PINNED_APP_1 = 'v1p.sha256.f2a8a1b1.7bb70fd1a78f6635ee365af8488b44d0';
const PINNED_APP_2 = 'v1p.sha256.f2a8a1b1.9489b1f866a6c1150c3978beb6a7e0ac';
const PINNED_DB_1 = 'v1p.f9481a18.f2a8a1b1.73040997fc84e941e267acf80f80b113';

const SINCE = '"since":"2026-03-01T10:00:00.000Z"';
const HOLDS = [
  { name: 'setting, as admission writes it', hold: '{"reason":"setting"}', set: { hold: 'true' } },
  { name: 'setting, as the controller dates it', hold: `{"reason":"setting",${SINCE}}`, set: { hold: 'true' } },
  { name: 'queued', hold: `{"reason":"queued",${SINCE}}` },
  { name: 'backoff', hold: `{"reason":"backoff",${SINCE},"streak":3,"until":"2099-03-01T10:00:20.000Z"}` },
  {
    name: 'halted as broken',
    hold: `{"cause":"broken","reason":"halted",${SINCE},"source":"configmap/app","value":"${APP_2}"}`,
  },
  {
    name: 'halted as a loop',
    hold: `{"cause":"loop","reason":"halted",${SINCE},"source":"configmap/app","value":"${APP_2}"}`,
  },
  { name: 'canary', hold: '{"by":"release","reason":"canary"}', set: { pin: 'configmaps' } },
  { name: 'of an unknown reason', hold: `{"detail":{"z":[1,null],"a":true},"reason":"eclipse",${SINCE},"until":7}` },
];

describe('state that the release wrote', () => {
  it.for([
    ['a base', `{"v":1,"base":{"configmap/app":"${APP_1}","secret/db":"${DB_1}"}}`],
    ['a base that is absent', '{"v":1,"base":{"configmap/app":"v1.sha256.5cf7504d.absent"}}'],
    ['a base that is waiting', '{"v":1,"base":{"configmap/app":"waiting"}}'],
    ['a rejection', `{"v":1,"rejected":{"configmap/app":"${PINNED_APP_2}"}}`],
    ['an unknown rejection', '{"v":1,"rejected":{"configmap/app":"unknown"}}'],
    ['an accepted rejection', '{"v":1,"rejected":{"configmap/app":"accepted"}}'],
    [
      'a rollout',
      `{"v":1,"cause":["configmap/app","secret/db"],"good":{"configmap.restamp.dev/app":"${APP_1}","secret.restamp.dev/db":"${DB_1}"}}`,
    ],
    ['a rollout of an adopted workload', '{"v":1,"cause":["configmap/app"],"good":{}}'],
    ['a rollout for pinning alone', `{"v":1,"cause":[],"good":{"configmap.restamp.dev/app":"${APP_1}"}}`],
    [
      'a rollout from a nudged template',
      `{"v":1,"cause":["configmap/app"],"good":{"configmap.restamp.dev/app":"${APP_1}","restamp.dev/nudge":"0123abcd"}}`,
    ],
    ...HOLDS.map(({ name, hold }) => [`the hold ${name}`, `{"v":1,"hold":${hold}}`]),
    ['unknown fields in a known hold', `{"v":1,"hold":{"future":[1],"reason":"queued",${SINCE}}}`],
    ['values of a later stamp format', '{"v":1,"base":{"configmap/app":"v9.x"},"rejected":{"secret/db":"v9.y"}}'],
    ['a later kind of source', `{"v":1,"base":{"vault/app":"${APP_1}"}}`],
    ['a later version with fields of its own', '{"v":2,"future":{"z":1,"a":2}}'],
    [
      'every field, between unknown ones',
      `{"v":1,"addedLater":null,"base":{"secret/db":"${DB_2}"},"cause":["configmap/app"],"future":{"z":[1.5,"x"],"a":{}},"good":{"configmap.restamp.dev/app":"${PINNED_APP_1}"},"hold":{"reason":"queued",${SINCE}},"rejected":{"configmap/app":"${PINNED_APP_2}"},"yetToCome":false}`,
    ],
  ])('is written back byte for byte, with %s', ([, text]) => {
    expect(formatState(parseState(text))).toBe(text);
  });

  it('is written with the version first and the other fields sorted', () => {
    const text = `{"hold":{${SINCE},"reason":"queued"},"base":{"secret/db":"waiting","configmap/app":"waiting"},"v":1}`;
    expect(formatState(parseState(text))).toBe(
      `{"v":1,"base":{"configmap/app":"waiting","secret/db":"waiting"},"hold":{"reason":"queued",${SINCE}}}`,
    );
  });

  it.for([undefined, '{"v":1}', '{"v":1,"base":{},"rejected":{}}'])('is left out when it is %s', (text) => {
    expect(formatState(parseState(text))).toBeUndefined();
  });
});

const BOTH = [envFrom(APP), envFrom(DB)];
const PINNED = { pin: 'configmaps' };

const stateOf = ({ stored }) => releasedState(stored);
const created = (set = {}, uses = [envFrom(APP)]) => decide(workload(uses, { set }));
const look = ({ stored }, sources, reconcile = {}, options = {}) => decide(stored, sources, { reconcile, ...options });
const annotated = ({ stored }, annotations) =>
  edited(stored, ({ metadata }) => Object.assign(metadata.annotations, annotations));
const storing = (decision, text) => ({ stored: annotated(decision, { [STATE]: text }) });

/** A pinned workload that went from version 1 to 2, and then gets `kubectl rollout undo`. */
function undone(sources) {
  const first = created(PINNED);
  const { stored } = look(look(first, config('2')), config('2'), { finished: true });
  const sent = annotated(first, { 'deployment.kubernetes.io/revision': '2' });
  return decide(sent, sources, { old: stored, fieldManager: '' });
}

describe('a decision stores what the release did', () => {
  it('for a new workload, which is nothing', () => {
    expect([stateOf(created()), stateOf(created(PINNED))]).toEqual([undefined, undefined]);
  });

  it('for an adoption', () => {
    expect(stateOf(look({ stored: workload(BOTH) }, config()))).toBe(
      `{"v":1,"base":{"configmap/app":"${APP_1}","secret/db":"${DB_1}"}}`,
    );
  });

  it('for a restore onto other config', () => {
    expect(stateOf(decide(created().stored, config('2')))).toBe(`{"v":1,"base":{"configmap/app":"${APP_2}"}}`);
  });

  it('for a new checksum key', () => {
    expect(stateOf(look(created({}, BOTH), config(), {}, { keys: { current: key(2) } }))).toBe(
      '{"v":1,"base":{"secret/db":"v1.1a5dd47c.5cf7504d.8fcb894fca75b9856ce760b587d76ad2"}}',
    );
  });

  it('for a source that pods wait for', () => {
    expect(stateOf(decide(workload(), {}))).toBe('{"v":1,"base":{"configmap/app":"waiting"}}');
  });

  it('for a rollout, whether admission or the controller begins it', () => {
    const expected = `{"v":1,"cause":["configmap/app","secret/db"],"good":{"configmap.restamp.dev/app":"${APP_1}","secret.restamp.dev/db":"${DB_1}"}}`;
    expect(stateOf(reapply(created({}, BOTH), config('2', '2')))).toBe(expected);
    expect(stateOf(look(created({}, BOTH), config('2', '2')))).toBe(expected);
  });

  it('for a pinned rollout', () => {
    expect(stateOf(look(created({ pin: 'all' }, BOTH), config('2')))).toBe(
      `{"v":1,"cause":["configmap/app"],"good":{"configmap.restamp.dev/app":"${PINNED_APP_1}","secret.restamp.dev/db":"${PINNED_DB_1}"}}`,
    );
  });

  it('for the first rollout of an adopted workload', () => {
    expect(stateOf(look(look({ stored: workload() }, config()), config('2')))).toBe(
      '{"v":1,"cause":["configmap/app"],"good":{}}',
    );
  });

  it('for a rollout that turns pinning on', () => {
    const live = created();
    const sent = annotated(live, { 'restamp.dev/pin': 'configmaps' });
    expect(stateOf(decide(sent, config(), { old: live.stored }))).toBe(
      `{"v":1,"cause":[],"good":{"configmap.restamp.dev/app":"${APP_1}"}}`,
    );
  });

  it('for a rollout that has finished, which is nothing', () => {
    expect(stateOf(look(look(created(), config('2')), config('2'), { finished: true }))).toBeUndefined();
  });

  it('for a hold by setting', () => {
    expect(stateOf(reapply(created({ hold: 'true' }), config('2')))).toBe('{"v":1,"hold":{"reason":"setting"}}');
  });

  it.for(HOLDS)('for a re-apply under the hold $name', ({ hold, set }) => {
    const text = `{"v":1,"hold":${hold}}`;
    const held = reapply(storing(created(set), text), config('2'));
    expect([stateOf(held), held.stamps]).toEqual([text, created(set).stamps]);
  });

  it('for an automatic rollback', () => {
    const rolling = look(created({ ...PINNED, 'on-failure': 'rollback' }), config('2'));
    expect(stateOf(look(rolling, config('2'), { failed: true }))).toBe(
      `{"v":1,"rejected":{"configmap/app":"${PINNED_APP_2}"}}`,
    );
  });

  it('for an undo', () => {
    expect(stateOf(undone(config('2')))).toBe(`{"v":1,"rejected":{"configmap/app":"${PINNED_APP_2}"}}`);
  });

  it('for an undo while the source cannot be read', () => {
    expect(stateOf(undone({ [APP]: UNREADABLE }))).toBe('{"v":1,"rejected":{"configmap/app":"unknown"}}');
  });

  it('for a rejection that is accepted while the workload is on hold', () => {
    const rejected = undone(config('2'));
    const sent = annotated(rejected, { 'restamp.dev/accept': 'true', 'restamp.dev/hold': 'true' });
    expect(stateOf(decide(sent, config('2'), { old: rejected.stored }))).toBe(
      '{"v":1,"hold":{"reason":"setting"},"rejected":{"configmap/app":"accepted"}}',
    );
  });

  it('for a rollout of a workload with unknown fields', () => {
    const stored = storing(created(), '{"v":1,"addedLater":null,"future":{"z":1,"a":[2]},"yetToCome":"x"}');
    expect(stateOf(reapply(stored, config('2')))).toBe(
      `{"v":1,"addedLater":null,"cause":["configmap/app"],"future":{"z":1,"a":[2]},"good":{"configmap.restamp.dev/app":"${APP_1}"},"yetToCome":"x"}`,
    );
  });
});

describe('state that the release wrote keeps its meaning', () => {
  const pinnedWith = (rejection) => storing(created(PINNED), `{"v":1,"rejected":{"configmap/app":"${rejection}"}}`);

  it('in that a base overrules the stamp', () => {
    const based = storing(created({}, BOTH), `{"v":1,"base":{"secret/db":"${DB_2}"}}`);
    expect(look(based, config('1', '2')).stamps).toEqual({ [APP_STAMP]: APP_1, [DB_STAMP]: DB_1 });
  });

  it('in that a source that was waited for appears without a rollout', () => {
    const arrived = look(storing({ stored: workload() }, '{"v":1,"base":{"configmap/app":"waiting"}}'), config());
    expect([arrived.stamps, stateOf(arrived)]).toEqual([{}, `{"v":1,"base":{"configmap/app":"${APP_1}"}}`]);
  });

  it.for([PINNED_APP_2, 'unknown'])('in that the rejection %s keeps current content out', (rejection) => {
    const kept = look(pinnedWith(rejection), config('2'));
    expect(kept.stamps).toEqual({ [APP_STAMP]: PINNED_APP_1 });
    expect(stateOf(kept)).toBe(`{"v":1,"rejected":{"configmap/app":"${PINNED_APP_2}"}}`);
  });

  it('in that an accepted rejection rolls', () => {
    expect(look(pinnedWith('accepted'), config('2')).stamps).toEqual({ [APP_STAMP]: PINNED_APP_2 });
  });

  it('in that a failed rollout returns to the stamps in good', () => {
    const rolling = storing(
      decide(workload([envFrom(APP)], { set: { ...PINNED, 'on-failure': 'rollback' } }), config('2')),
      `{"v":1,"cause":["configmap/app"],"good":{"configmap.restamp.dev/app":"${PINNED_APP_1}"}}`,
    );
    expect(look(rolling, config('2'), { failed: true }).stamps).toEqual({ [APP_STAMP]: PINNED_APP_1 });
  });
});
