import { expect, test } from 'vitest';
import { APP, config, decide, NOW, reapply, settings, workload } from '../support/builders.ts';

const created = decide(workload());
const changed = config('2');
const current = decide(workload(), changed).stamps;
const look = ({ stored }, sources, reconcile = {}, options = {}) => decide(stored, sources, { reconcile, ...options });

test('a workload on current config needs no write', () => {
  expect(look(created, config()).patch).toEqual([]);
});

test('drift rolls, and the old stamps and the cause are kept until the rollout has finished', () => {
  const rolled = look(created, changed);
  expect(rolled.stamps).toEqual(current);
  expect(rolled.state).toMatchObject({ good: created.stamps, cause: [APP] });
  expect(look(rolled, changed).patch).toEqual([]);
  expect(look(rolled, changed, { finished: true })).toMatchObject({ stamps: current, state: undefined });
});

test('the good stamps are those of the last rollout that finished', () => {
  const rolled = look(created, changed);
  expect(look(rolled, config('3')).state.good).toEqual(created.stamps);
  expect(look(rolled, config('3'), { finished: true }).state.good).toEqual(current);
});

test("settling writes and says nothing, and does not delay a client's write", () => {
  const waiting = look(created, changed, { wait: true });
  expect(waiting).toMatchObject({ patch: [], codes: [] });
  expect(reapply(waiting, changed).stamps).toEqual(current);
});

test.each(['queued', 'backoff', 'halted'])(
  'the hold %s outlasts a re-apply, until the controller lifts it',
  (reason) => {
    const held = reapply(look(created, changed, { hold: { reason } }), changed);
    expect(held).toMatchObject({ stamps: created.stamps, state: { hold: { reason } }, codes: ['config-held'] });
    const overridden = { [APP]: { ...changed[APP], metadata: { annotations: settings({ halt: 'false' }) } } };
    const lifted = look(held, overridden, {}, { now: NOW + 3_600_000 });
    expect(lifted.stamps).toEqual(current);
    expect(lifted.state.hold).toBeUndefined();
  },
);

test('a hold ends with no rollout when the source is reverted', () => {
  const held = look(created, changed, { hold: { reason: 'halted' } });
  expect(look(held, config())).toMatchObject({ stamps: created.stamps, state: undefined });
});

test('setting and removing a hold does not let a client roll halted content', () => {
  const halted = look(created, changed, { hold: { reason: 'halted' } });
  expect(reapply(reapply(halted, changed, { namespace: { hold: 'true' } }), changed).stamps).toEqual(created.stamps);
});

test.each([{ hold: 'true' }, { mode: 'on-apply' }, { mode: 'warn' }])(
  'the controller does not roll under %j',
  (namespace) => {
    expect(look(created, changed, {}, { namespace }).stamps).toEqual(created.stamps);
  },
);
