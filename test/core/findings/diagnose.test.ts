import { describe, expect, test } from 'vitest';
import {
  APP,
  config,
  configMap,
  DB,
  decide,
  env,
  envFrom,
  reapply,
  secret,
  settings,
  UNREADABLE,
  volume,
  workload,
} from '../../support/builders.ts';

const GONE = 'configmap/gone';
const sources = {
  ...config(),
  'configmap/fixed': configMap({ a: '1' }, { immutable: true }),
  'secret/slow': UNREADABLE,
};
const shaped = (kind, spec) => workload([envFrom(APP)], { kind, spec });
const rolling = (rollingUpdate) => ({ type: 'RollingUpdate', rollingUpdate });
const found = (resource) => decide(resource, sources).findings.map(({ code, level }) => `${level} ${code}`);
const range = (length) => Array.from({ length }, (_, index) => index);

test.each([
  ['an absent source', 'missing-source', workload([envFrom(GONE)])],
  ['an absent key', 'missing-key', workload([env(APP, 'z')])],
  ['an absent item', 'missing-key', workload([volume(DB, { items: { z: 'z' } })])],
  ['a subPath', 'subpath-mount', workload([volume(APP, { subPath: 'a' })])],
  ['a subPathExpr', 'subpath-mount', workload([volume(APP, { subPathExpr: '$(POD)' })])],
  ['a subPath to a renamed key', 'subpath-no-such-key', workload([volume(APP, { items: { a: 'b' }, subPath: 'a' })])],
  ['env in mode warn', 'frozen-env', workload([envFrom(APP)], { set: { mode: 'warn' } })],
  ['env from an ignored source', 'frozen-env', workload([env(DB, 'a')], { set: { ignore: DB } })],
  ['OnDelete', 'no-auto-rollout', shaped('DaemonSet', { updateStrategy: { type: 'OnDelete' } })],
  ['a partition', 'no-auto-rollout', shaped('StatefulSet', { updateStrategy: rolling({ partition: 1 }) })],
  ['a pause', 'no-auto-rollout', shaped('Deployment', { paused: true })],
  ['Recreate', 'rollout-downtime', shaped('Deployment', { strategy: { type: 'Recreate' } })],
  [
    'three of three unavailable',
    'rollout-downtime',
    shaped('Deployment', { strategy: rolling({ maxUnavailable: 3 }) }),
  ],
  [
    '100% unavailable',
    'rollout-downtime',
    shaped('DaemonSet', { updateStrategy: rolling({ maxUnavailable: '100%' }) }),
  ],
  [
    'a one-off setting on the template',
    'bad-setting',
    workload([], { template: { annotations: settings({ accept: 'true' }) } }),
  ],
  ['a failed read', 'unchecked', workload([envFrom('secret/slow')])],
])('%s gives the warning %s and no other finding', (_, code, resource) => {
  expect(found(resource)).toEqual([`warning ${code}`]);
  expect(decide(resource, sources).warnings).toEqual([expect.stringMatching(`^\\[${code}\\] [^;]+; .+$`)]);
});

test.each([
  ['a one-replica StatefulSet', 'rollout-downtime', shaped('StatefulSet', { replicas: 1 })],
  ['ignored but immutable env', 'immutable-source', workload([envFrom('configmap/fixed')], { set: { mode: 'warn' } })],
  ['an unused volume', 'unmounted-volume', workload([{ volumes: volume(APP).volumes }])],
  ['a variable defined twice', 'shadowed-env', workload([envFrom(APP), env(DB, 'a')])],
  ['an ignored directory', 'file-needs-reload', workload([volume(APP)], { set: { ignore: APP } })],
])('%s gives the note %s, which is no warning', (_, code, resource) => {
  expect(found(resource)).toEqual([`note ${code}`]);
  expect(decide(resource, sources).warnings).toEqual([]);
});

test.each([
  ['an absent optional source', workload([envFrom(GONE, { optional: true })])],
  ['an absent optional key', workload([env(APP, 'z', { optional: true })])],
  ['an absent optional item', workload([volume(APP, { optional: true, items: { z: 'z' } })])],
  ['a directory that rolls', workload([volume(APP)])],
  ['partition 0', shaped('StatefulSet', { updateStrategy: rolling({ partition: 0 }) })],
  ['two of three unavailable', shaped('Deployment', { strategy: rolling({ maxUnavailable: 2 }) })],
  ['Recreate with no config', workload([], { spec: { strategy: { type: 'Recreate' } } })],
])('%s gives no finding', (_, resource) => {
  expect(found(resource)).toEqual([]);
});

test('a subPath that names no key is reported with its source and container', () => {
  expect(decide(workload([volume(APP, { subPath: 'z' })])).findings).toContainEqual(
    expect.objectContaining({ code: 'subpath-no-such-key', source: APP, container: 'web' }),
  );
});

test.each([
  [{}, 'Restamp rolls the pods'],
  [{ mode: 'warn' }, 'Restamp will not roll'],
  [{ ignore: APP }, 'Restamp will not roll'],
])('with %j, subpath-mount says "%s"', (set, verdict) => {
  expect(decide(workload([volume(APP, { subPath: 'a' })], { set })).warnings).toEqual([
    expect.stringContaining(verdict),
  ]);
});

test.each([
  [{ namespace: { hold: 'true' } }, 'the namespace is on hold'],
  [{ system: { hold: 'true' } }, 'the cluster is on hold'],
  [{ flags: { mode: 'warn' } }, 'the mode is warn'],
])('with %j, config-held says that %s', (around, why) => {
  const { warnings } = reapply(decide(workload([volume(APP)])), config('2'), around);
  expect(warnings).toEqual([expect.stringMatching(`^\\[config-held\\] ${APP}: .*${why}`)]);
});

test('mode disabled stays silent', () => {
  expect(decide(workload([envFrom(GONE)], { set: { mode: 'disabled' } }))).toMatchObject({ patch: [], warnings: [] });
});

test('without the checksum key, a Secret is unchecked and gets no stamp', () => {
  expect(decide(workload([envFrom(DB)]), config(), { keys: null })).toMatchObject({ patch: [], codes: ['unchecked'] });
});

test('sources past the thousandth are unchecked', () => {
  const result = decide(workload(range(1001).map((n) => envFrom(`configmap/c${n}`, { optional: true }))));
  expect([Object.keys(result.stamps).length, result.codes]).toEqual([1000, ['unchecked']]);
});

test('stamps that would not fit into the annotations are left out, with a warning', () => {
  const template = { annotations: { big: 'x'.repeat(256 * 1024 - 10) } };
  expect(decide(workload([envFrom(APP)], { template }))).toMatchObject({ patch: [], codes: ['unchecked'] });
});

test("a Secret's value appears in no patch or finding", () => {
  const value = 'correct-horse';
  const result = decide(workload([envFrom(DB), env(DB, 'z'), volume(DB, { subPath: 'a' })]), {
    [DB]: secret({ a: value }),
  });
  expect(result.codes).toEqual(['missing-key', 'subpath-mount']);
  for (const form of [value, btoa(value)]) expect(JSON.stringify(result)).not.toContain(form);
});

describe('warnings', () => {
  test('the gravest comes first, and each usual one fits 120 characters', () => {
    const resource = workload([volume(APP, { subPath: 'a' }), envFrom(GONE)], { spec: { paused: true } });
    const { codes, warnings } = decide(resource);
    expect(codes).toEqual(['missing-source', 'no-auto-rollout', 'subpath-mount']);
    expect(warnings.filter(({ length }) => length > 120)).toEqual([]);
  });

  test('repeats become one warning, which counts what it cannot name', () => {
    const { warnings } = decide(workload(range(100).map((n) => envFrom(`configmap/c${n}`))));
    const [warning] = warnings;
    expect(warnings).toHaveLength(1);
    expect(warning.length).toBeLessThanOrEqual(256);
    expect(warning.match(/configmap\//g).length + Number(/and (\d+) more/.exec(warning)[1])).toBe(100);
  });

  test('past 4,096 characters, the last warning counts the rest', () => {
    const { warnings } = decide(workload([], { set: { ignore: range(200).join() } }));
    expect(warnings.join('').length).toBeLessThanOrEqual(4096);
    expect(warnings.at(-1)).toContain(`${200 - (warnings.length - 1)} more`);
  });

  test.each(['a\r\nb', '\u001b[31m', '設定'.repeat(200), 'x'.repeat(5000)])(
    'odd text %# stays printable and short',
    (odd) => {
      const uses = [envFrom(`configmap/${odd}`), env(APP, odd), volume(APP, { subPath: odd })];
      const { warnings, codes } = decide(workload(uses, { set: { [odd]: 'x', suppress: odd } }));
      expect(codes).toEqual(
        expect.arrayContaining(['missing-source', 'missing-key', 'subpath-no-such-key', 'bad-setting']),
      );
      for (const warning of warnings) expect(warning).toMatch(/^[ -~]{1,256}$/);
    },
  );
});
