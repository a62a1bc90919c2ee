import { expect, test } from 'vitest';
import { coverageHash, stampValue } from '../../../src/core/stamp/stamp.ts';
import {
  APP,
  config,
  configMap,
  DB,
  DB_STAMP,
  decide,
  env,
  envFrom,
  key,
  rolls,
  secret,
  volume,
  workload,
} from '../../support/builders.ts';

const DATA = { b: 'é', a: '1' };
const ANNOTATION_KEY = /^configmap\.restamp\.dev\/[a-z0-9]([-\w.]{0,61}[a-z0-9])?$/i;
const stampKeys = (...names) =>
  Object.keys(decide(workload(names.map((name) => envFrom(`configmap/${name}`, { optional: true })))).stamps);

// Computed with Python's hashlib and hmac. If one differs, an upgrade would restart pods: change the format version.
test.each([
  ['a whole ConfigMap', envFrom(APP), configMap(DATA), 'v1.sha256.5cf7504d.cfd4ecc38689186809b3106c0e95515c'],
  ['one key', env(APP, 'a'), configMap(DATA), 'v1.sha256.0eb5b8d6.7bb70fd1a78f6635ee365af8488b44d0'],
  ['binary data', volume(APP), { binaryData: { a: 'AP8=' } }, 'v1.sha256.5cf7504d.dcbe86ec76068d906cc3150f296e2d07'],
  ['an empty ConfigMap', envFrom(APP), {}, 'v1.sha256.5cf7504d.4f53cda18c2baa0c0354bb5f9a3ecbe5'],
  ['an absent ConfigMap', envFrom(APP, { optional: true }), undefined, 'v1.sha256.5cf7504d.absent'],
  ['a whole Secret', envFrom(DB), secret(DATA), 'v1.f9481a18.5cf7504d.00bfe2a4ddba96ebe140ef09b0fec9f3'],
  ['one key of a Secret', env(DB, 'a'), secret(DATA), 'v1.f9481a18.0eb5b8d6.73040997fc84e941e267acf80f80b113'],
])('the stamp of %s never changes', (_, use, content, value) => {
  expect(Object.values(decide(workload([use]), { [APP]: content, [DB]: content }).stamps)).toEqual([value]);
});

test.each([
  [{ files: [] }, '6df37ffd'],
  [{ files: ['a'] }, 'a373e32d'],
  [{ files: [], extent: { required: [], optional: [] } }, '5b890bb7'],
  [{ files: [], lineage: 1 }, 'c5ddee30'],
])('the coverage of all keys with %j never changes', (shape, hash) => {
  expect(coverageHash({ coverage: 'all', ...shape })).toBe(hash);
});

test("a Secret's digest is bound to the key, the namespace and the name", () => {
  const stamp = (options) => decide(workload([envFrom(DB)]), config(), options).stamps[DB_STAMP];
  const twin = decide(workload([envFrom('secret/twin')]), { 'secret/twin': config()[DB] }).stamps;
  const values = [
    stamp({}),
    stamp({ keys: { current: key(2) } }),
    stamp({ namespaceName: 'bank' }),
    ...Object.values(twin),
  ];
  expect(new Set(values.map((value) => value.split('.').at(-1))).size).toBe(4);
});

test('a name of 63 characters is kept, and a longer one is shortened with a hash', () => {
  expect(stampKeys('a'.repeat(63))).toEqual([`configmap.restamp.dev/${'a'.repeat(63)}`]);
  expect(stampKeys('a'.repeat(64))).toEqual([`configmap.restamp.dev/${'a'.repeat(50)}_ffe054fe7ae0`]);
});

test.each(['a'.repeat(252), 'a.b', 'UPPER', '-', '../x~', '設定', '__proto__'])(
  'odd name %# gets a valid annotation key of its own',
  (name) => {
    const valid = expect.stringMatching(ANNOTATION_KEY);
    expect(stampKeys(name, `${name}2`)).toEqual([valid, valid]);
  },
);

test.each(['__proto__', 'constructor', '.hidden', '10'])('the key %s counts like any other', (name) => {
  const holding = (value) => ({ [APP]: configMap({ [name]: value }) });
  expect(rolls(workload(), holding('1'), holding('2'))).toBe(true);
  expect(decide(workload([env(APP, name)])).codes).toEqual(['missing-key']);
});

test('bytes that move between a key and its value are a change', () => {
  expect(rolls(workload(), { [APP]: configMap({ ab: 'c' }) }, { [APP]: configMap({ a: 'bc' }) })).toBe(true);
});

test('the stamp of a large source does not depend on which of its stamps were made before', () => {
  const digests = new Map(Array.from({ length: 200 }, (_, index) => [`k${index}`, 'digest']));
  const subject = { namespace: 'shop', source: DB, coverage: 'all', digests };
  const variants = [[{}], [{}, key(1)], [{}, key(2)], [{ namespace: 'x' }, key(1)], [{ source: 'secret/x' }, key(1)]];
  for (const [change, checksumKey] of [...variants, [{ coverage: ['k1'] }], ...variants])
    expect(stampValue({ ...subject, ...change }, checksumKey)).toBe(
      stampValue({ ...subject, ...change, digests: new Map(digests) }, checksumKey),
    );
});
