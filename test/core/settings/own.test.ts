import { describe, expect, test } from 'vitest';
import { auditAnnotations } from '../../../src/admission/audit-annotations.ts';
import { decided } from '../../../src/sources/assess.ts';
import {
  APP,
  APP_STAMP,
  config,
  configMap,
  DB,
  decide,
  edited,
  observe,
  reapply,
  rolls,
  settings,
  volume,
  workload,
} from '../../support/builders.ts';

const web = (onTemplate, options = {}, uses?) =>
  workload(uses, { template: { annotations: settings(onTemplate) }, ...options });
const ROLLS_BACK = { pin: 'all', 'on-failure': 'rollback' };

test.each(
  Object.entries({
    mode: 'on-apply',
    ignore: APP,
    extra: DB,
    'hot-reload': 'true',
    suppress: 'frozen-env',
    settle: '1m',
    bake: '2m',
    order: '3',
    hold: 'true',
    pin: 'all',
  }),
)('%s: %s means the same on the template as on the workload', (name, value) => {
  const read = (resource) => ({ ...decide(resource).settings, selects: undefined, templateCounts: undefined });
  expect(read(web({ [name]: value }))).toEqual(read(web({}, { set: { [name]: value } })));
  expect(read(web({ [name]: value }))).not.toEqual(read(web({})));
});

test("the workload's annotation wins over the template's, which wins over the namespace's", () => {
  const namespace = { settle: '1s', bake: '1s' };
  const resource = web({ settle: '2s', bake: '2s', hold: 'true' }, { set: { settle: '3s', hold: 'false' } });
  expect(decide(resource, config(), { namespace }).settings).toMatchObject({
    settleMs: 3000,
    bakeMs: 2000,
    hold: undefined,
  });
});

test('a mode on the template lets an owned workload roll', () => {
  const owned = { metadata: { ownerReferences: [{ kind: 'Database' }] } };
  expect(rolls(web({ mode: 'roll' }, owned), config('1'), config('2'))).toBe(true);
});

test.each([
  [{ mdoe: 'warn' }, 'restamp.dev/mdoe'],
  [{ 'on-failure': 'rollback' }, 'restamp.dev/on-failure'],
  [{ pin: 'all', mode: 'warn' }, 'restamp.dev/pin'],
  [{ approved: 'abc' }, 'restamp.dev/approved'],
])('a finding about %j points at the template', (onTemplate, key) => {
  const { findings } = decide(web(onTemplate));
  expect(findings.find(({ subject }) => subject === key).path).toEqual([
    'spec',
    'template',
    'metadata',
    'annotations',
    key,
  ]);
});

test('the audit log shows an opt-out on the template', () => {
  const assessment = decided(observe(web({ mode: 'disabled' })));
  expect(JSON.parse(auditAnnotations([], assessment).findings)).toEqual([{ code: 'opt-out', mode: 'disabled' }]);
});

test('changing a setting on the template is one rollout, which takes current config even under a new hold', () => {
  const changed = decide(web({ hold: 'true', pin: 'all' }), config('2'), { old: decide(web({})).stored });
  expect(changed.stamps[APP_STAMP]).toBe(decide(web({ pin: 'all' }), config('2')).stamps[APP_STAMP]);
  expect(reapply(changed, config('3'))).toMatchObject({ stampsChanged: [], state: { hold: { reason: 'setting' } } });
});

describe('an undo', () => {
  const undo = (revision, { stored: old }, sources) => {
    const sent = edited(revision.stored, ({ metadata }) => {
      metadata.annotations['deployment.kubernetes.io/revision'] = '2';
      metadata.managedFields = [{ manager: 'kubectl', operation: 'Update', time: '2030-01-01T00:00:00Z' }];
    });
    return decide(sent, sources, { old, fieldManager: '' });
  };

  test("brings back the old template's settings, and copies none to the workload", () => {
    const first = decide(web({ ignore: DB }));
    const second = decide(web({ hold: 'true' }), config(), { old: first.stored });
    const undone = undo(first, second, config());
    expect(undone.stored.spec.template).toEqual(first.stored.spec.template);
    expect(undone.settings.hold).toBeUndefined();
  });

  test('of a config rollout returns to the snapshot, even if the old revision had overruled the pin', () => {
    const first = decide(web(ROLLS_BACK));
    const overruled = {
      stored: edited(first.stored, ({ metadata }) => (metadata.annotations['restamp.dev/pin'] = 'none')),
    };
    const undone = undo(overruled, reapply(first, config('2')), config('2'));
    expect(undone.stored.spec.template).toEqual(first.stored.spec.template);
    expect(Object.keys(undone.state.rejected)).toEqual([APP]);
  });
});

describe('after an upgrade from a version that ignored settings on the template', () => {
  const ignored = ({ stored }, onTemplate) => ({
    stored: edited(stored, ({ spec }) =>
      Object.assign((spec.template.metadata.annotations ??= {}), settings(onTemplate)),
    ),
  });
  const look = ({ stored }, sources, options = {}) => decide(stored, sources, { reconcile: {}, ...options });
  const mounted = (set) => web({}, { set }, [volume(APP)]);
  const tried = reapply(decide(mounted({ pin: 'all' })), config('2'));
  const rolledBack = look(reapply(decide(mounted(ROLLS_BACK)), config('2')), config('2'), {
    reconcile: { failed: true },
  });
  const optedOut = {
    stored: edited(
      decide(web({})).stored,
      ({ metadata }) => (metadata.annotations['reloader.stakater.com/auto'] = 'false'),
    ),
  };
  const hot = { namespace: { 'hot-reload': 'true' } };
  const [warn, onApply] = ['warn', 'on-apply'].map((mode) => ({ namespace: { mode } }));

  test.each([
    ['pin', { pin: 'all' }, decide(web({})), config(), {}],
    ['pin and mode, unstamped', { pin: 'all', mode: 'roll' }, decide(web({}), config(), warn), config('2'), warn],
    ['extra', { extra: `${APP}, ${DB}` }, decide(web({})), config('1', '2'), {}],
    ['mode warn, pinned', { mode: 'warn' }, tried, config('2'), {}],
    ['mode roll, with a change that the mode warn kept back', { mode: 'roll' }, decide(web({})), config('2'), warn],
    [
      'on-failure, in a failed rollout',
      { 'on-failure': 'rollback' },
      tried,
      config('2'),
      { reconcile: { failed: true } },
    ],
    ['hot-reload, after a rollback', { 'hot-reload': 'true' }, rolledBack, config('2'), {}],
    ["hot-reload off, over the namespace's", { 'hot-reload': 'false' }, decide(mounted({})), config('2'), hot],
    ["mode roll, over Reloader's opt-out", { mode: 'roll' }, optedOut, config('2'), {}],
    ["extra, over Reloader's opt-out", { extra: APP }, optedOut, config('2'), {}],
  ])('%s restarts nothing', (_, onTemplate, before, sources, options) => {
    const old = ignored(before, onTemplate);
    const first = look(old, sources, options);
    const applied = reapply(first, sources, { ...options, reconcile: undefined });
    for (const { stored } of [first, applied, look(applied, sources, options)])
      expect(stored.spec.template).toEqual(old.stored.spec.template);
  });

  test('a more eager mode says that it waits, and counts from the next template change on', () => {
    const waiting = look(ignored(decide(web({})), { mode: 'roll' }), config('2'), onApply);
    expect([waiting.stampsChanged, waiting.codes]).toEqual([[], expect.arrayContaining(['bad-setting'])]);
    const deployed = decide(web({ mode: 'roll' }, { image: 'web:2' }), config('2'), {
      old: waiting.stored,
      ...onApply,
    });
    expect(look(deployed, config('3'), onApply).stampsChanged).toEqual([APP_STAMP]);
  });

  test('pinning comes with the next rollout', () => {
    const waiting = look(ignored(decide(web({})), { pin: 'all' }), config());
    expect(waiting.warnings.join()).toContain('stays live until the next rollout');
    expect(look(waiting, config('2')).stamps[APP_STAMP]).toMatch(/^v1p\./);
  });

  test('on-failure guards the next rollout', () => {
    const idle = look(ignored(decide(mounted({ pin: 'all' })), { 'on-failure': 'rollback' }), config());
    const failed = look(look(idle, config('2')), config('2'), { reconcile: { failed: true } });
    expect(failed.stamps).toEqual(idle.stamps);
    expect(Object.keys(failed.state.rejected)).toEqual([APP]);
  });

  test('an extra source rolls from its next change on', () => {
    const sources = (a) => ({ ...config(), 'configmap/more': configMap({ a }) });
    const adopted = look(ignored(decide(web({})), { extra: 'configmap/more' }), sources('1'));
    expect(look(adopted, sources('2')).stampsChanged).toEqual(['configmap.restamp.dev/more']);
  });
});
