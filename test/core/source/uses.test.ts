import { describe, expect, test } from 'vitest';
import {
  APP,
  APP_STAMP,
  base64,
  config,
  configMap,
  DB,
  DB_STAMP,
  decide,
  env,
  envFrom,
  rolls,
  secret,
  volume,
  workload,
} from '../../support/builders.ts';

const DATA = { a: '1', b: '1', c: '1' };
const ALL = ['a', 'b', 'c', 'added'];
const items = { a: 'conf/a.ini', b: 'conf.d/b.ini' };

describe.each([
  [APP, configMap],
  [DB, secret],
])('%s', (source, build) => {
  const keysThatRoll = (resource) =>
    ALL.filter((name) => rolls(resource, { [source]: build(DATA) }, { [source]: build({ ...DATA, [name]: '2' }) }));

  test.each([
    ['a key reference', [env(source, 'a')], ['a']],
    ['envFrom', [envFrom(source)], ALL],
    ['a directory mount', [volume(source)], ALL],
    ['a directory mount with items', [volume(source, { items })], ['a', 'b']],
    ['a projected mount', [volume(source, { projected: true })], ALL],
    ['a projected mount with items', [volume(source, { projected: true, items })], ['a', 'b']],
    ['a subPath', [volume(source, { subPath: 'b' })], ['b']],
    ['a subPath that starts with ./', [volume(source, { subPath: './b' })], ['b']],
    ['a projected subPath', [volume(source, { projected: true, subPath: 'b' })], ['b']],
    ['a subPath to an item', [volume(source, { items, subPath: 'conf.d/b.ini' })], ['b']],
    ['a subPath to a folder of items', [volume(source, { items, subPath: 'conf/' })], ['a']],
    ['a subPathExpr', [volume(source, { subPathExpr: '$(POD)' })], ALL],
    ['a subPathExpr with items', [volume(source, { items, subPathExpr: '$(POD)' })], ['a', 'b']],
    ['two uses', [env(source, 'a'), volume(source, { subPath: 'c' })], ['a', 'c']],
    ['a volume that no container mounts', [{ volumes: volume(source).volumes }], []],
  ])('with %s, only the consumed keys roll', (_, uses, consumed) => {
    expect(keysThatRoll(workload(uses))).toEqual(consumed);
  });

  test.each([
    ['an init container', {}],
    ['a sidecar', { restartPolicy: 'Always' }],
  ])('%s counts like any other container', (_, init) => {
    expect(keysThatRoll(workload([env(source, 'b')], { init }))).toEqual(['b']);
  });

  test('labels, annotations and recreation roll nothing', () => {
    const metadata = { uid: 'new', resourceVersion: '9', labels: { a: 'b' }, annotations: { c: 'd' } };
    expect(rolls(workload([envFrom(source)]), { [source]: build(DATA) }, { [source]: build(DATA, { metadata }) })).toBe(
      false,
    );
  });
});

test('mounted binaryData counts by its bytes, as data does', () => {
  const binary = (bytes) => ({ [APP]: { binaryData: base64({ a: bytes }) } });
  const mounting = workload([volume(APP)]);
  expect(rolls(mounting, binary([0xff]), binary([0xfe]))).toBe(true);
  expect(rolls(mounting, config('1'), binary('1'))).toBe(false);
});

test('pull secrets and volume plugin credentials are not tracked', () => {
  const volumes = [{ name: 'disk', csi: { driver: 'd', nodePublishSecretRef: { name: 'db' } } }];
  const use = { volumes, volumeMounts: [{ name: 'disk', mountPath: '/disk' }] };
  expect(decide(workload([use], { pod: { imagePullSecrets: [{ name: 'db' }] } }))).toMatchObject({
    patch: [],
    warnings: [],
  });
});

test.each([
  ['configmap/kube-root-ca.crt', configMap(DATA)],
  ['configmap/istio-ca-root-cert', configMap(DATA)],
  ['secret/token', secret(DATA, { type: 'kubernetes.io/service-account-token' })],
])('%s is untracked unless named in extra', (source, content) => {
  const stamps = (set) => Object.keys(decide(workload([volume(source)], { set }), { [source]: content }).stamps);
  expect(stamps({})).toEqual([]);
  expect(stamps({ extra: source })).toEqual([source.replace('/', '.restamp.dev/')]);
});

test.each(['Deployment', 'StatefulSet', 'DaemonSet'])('a %s gets one stamp for each source', (kind) => {
  expect(Object.keys(decide(workload([envFrom(APP), volume(DB)], { kind })).stamps)).toEqual([APP_STAMP, DB_STAMP]);
});

test.each(['Job', 'CronJob'])('a %s is never patched, and hears only of what stops its pods', (kind) => {
  const resource = workload([volume(APP, { subPath: 'a' }), envFrom('secret/gone')], { kind });
  expect(decide(resource)).toMatchObject({ patch: [], codes: ['missing-source'] });
});
