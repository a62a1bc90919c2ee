import { parseStamp } from '../../../src/core/stamp/stamp.ts';
import { describe, expect, it } from 'vitest';
import { guardOf, withGuard, withRejected } from '../../../src/core/stamp/canary-hold.ts';
import { NO_STATE } from '../../../src/core/stamp/state.ts';
import {
  APP,
  APP_STAMP,
  config,
  DB,
  decide,
  envFrom,
  reapply,
  UNREADABLE,
  withState,
  workload,
} from '../../support/builders.ts';

const HOLD = { reason: 'canary', by: 'release' };
const manifest = (set = {}, options = {}) =>
  workload([envFrom(APP)], { set: { pin: 'configmaps', ...set }, spec: { minReadySeconds: 10 }, ...options });
const created = decide(manifest());
const guardedWith = (state = {}) => ({ stored: withState(created.stored, { v: 1, hold: HOLD, ...state }) });
const guarded = guardedWith();
const replace = (next, sources, { stored } = guarded) => decide(next, sources, { old: stored });
const look = (sources, reconcile = {}, { stored } = guarded) => decide(stored, sources, { reconcile });

describe('the canary hold', () => {
  const WRITES = [
    ['a re-apply', (sources) => reapply(guarded, sources)],
    ['a replace, which drops the state', (sources) => replace(manifest(), sources)],
    ['scaling', (sources) => replace(manifest({}, { spec: { replicas: 9 } }), sources)],
    ['a change of mode', (sources) => replace(manifest({ mode: 'on-apply' }), sources)],
    ['a hold by setting', (sources) => replace(manifest({ hold: 'true' }), sources)],
    ["the controller's look", (sources) => look(sources)],
    ['pacing', (sources) => look(sources, { hold: { reason: 'queued' } })],
  ];

  describe.for([
    ['without drift', config()],
    ['with drift', config('2')],
    ['while the source is missing', {}],
    ['while the source cannot be read', { [APP]: UNREADABLE }],
  ])('%s', ([, sources]) => {
    it.for(WRITES)('survives %s, and nothing rolls', ([, write]) => {
      const { stamps, state } = write(sources);
      expect([stamps, state.hold]).toEqual([created.stamps, HOLD]);
    });
  });

  it('is all that keeps the drift back, and says so', () => {
    expect(reapply(created, config('2')).stampsChanged).toEqual([APP_STAMP]);
    expect(reapply(guarded, config('2')).warnings).toEqual([expect.stringMatching(/config-held.*canary.*"release"/)]);
  });

  it('costs no patch and no warning without drift', () => {
    const settled = reapply(guarded, config());
    expect(look(config(), {}, settled)).toMatchObject({ patch: [], warnings: [] });
  });

  it("lets the user's template change take current config, and stands afterwards", () => {
    const { stamps, state } = replace(manifest({}, { image: 'web:2' }), config('2'));
    expect([stamps, state.hold]).toEqual([decide(manifest(), config('2')).stamps, HOLD]);
  });

  it('keeps drift back through a change to another level of pinning', () => {
    const { stamps, state } = replace(manifest({ pin: 'all' }), config('2'));
    expect([stamps, state.hold]).toEqual([created.stamps, HOLD]);
  });

  it.for(['1', '2'])('lapses when the workload is unpinned, with the source at %s', (version) => {
    const unpinned = replace(manifest({ pin: 'none' }), config(version));
    expect(unpinned.state?.hold).toBeUndefined();
    expect(unpinned.stamps).toEqual(decide(manifest({ pin: 'none' }), config(version)).stamps);
    expect(reapply(unpinned, config('3')).stampsChanged).toEqual([APP_STAMP]);
  });

  it('is placed and lifted without touching another kind of hold', () => {
    const halted = { ...NO_STATE, hold: { reason: 'halted' } };
    expect(guardOf(withGuard(NO_STATE, 'release'))).toBe('release');
    expect(withGuard({ ...NO_STATE, hold: HOLD }, undefined)).toEqual(NO_STATE);
    expect([guardOf(halted), withGuard(halted, undefined)]).toEqual([undefined, halted]);
  });
});

describe('content that a canary failed on', () => {
  const tried = decide(manifest(), config('2')).stamps[APP_STAMP];
  const marks = { stamps: created.stamps, state: { ...NO_STATE, rejected: { [DB]: parseStamp('earlier') } } };

  it('is rejected, unless the stable pods run it', () => {
    expect(withRejected(marks, { [APP]: tried }).rejected).toEqual({
      [APP]: parseStamp(tried),
      [DB]: parseStamp('earlier'),
    });
    expect(withRejected(marks, { [APP]: created.stamps[APP_STAMP] })).toEqual(marks.state);
  });

  it('stays out of a template change, and after the hold is lifted', () => {
    const rejected = { [APP]: tried };
    expect(replace(manifest({}, { image: 'web:2' }), config('2'), guardedWith({ rejected })).stamps).toEqual(
      created.stamps,
    );
    const lifted = guardedWith({ rejected, hold: undefined });
    expect(look(config('2'), {}, lifted).stampsChanged).toEqual([]);
    expect(look(config('3'), {}, lifted).stampsChanged).toEqual([APP_STAMP]);
  });
});
