// The expected values in this folder are what the release stored in users' clusters. Never update one to make a test
// pass: a build that computes another value restarts pods, or misses changes, when it is installed.
import { describe, expect, it } from 'vitest';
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
  key,
  reapply,
  secret,
  volume,
  withState,
  workload,
} from '../support/builders.ts';

const DATA = { b: '2', a: '1', C: 'größe\n' };
const SOURCES = { [APP]: configMap(DATA), [DB]: secret(DATA) };
const OPTIONAL = { optional: true };
const ITEMS = { a: 'a.txt', b: 'b.txt' };

const stampsFor = (uses, sources, set = {}) => decide(workload(uses, { set }), sources).stamps;

const CASES = [
  {
    reads: 'all keys',
    uses: (source) => [envFrom(source)],
    v1: [
      'v1.sha256.5cf7504d.a91d0bfcb15b73805f5717d2d64712f7',
      'v1.f9481a18.5cf7504d.1895cedf3ad3cb38b510de4fdb2009dd',
    ],
    v1p: [
      'v1p.sha256.f2a8a1b1.a91d0bfcb15b73805f5717d2d64712f7',
      'v1p.f9481a18.f2a8a1b1.1895cedf3ad3cb38b510de4fdb2009dd',
    ],
  },
  {
    reads: 'listed keys',
    uses: (source) => [env(source, 'b'), env(source, 'C')],
    v1: [
      'v1.sha256.ed3b8648.0b9c2a3c86ac25dd8f6b3770f222e6d4',
      'v1.f9481a18.ed3b8648.fe752eaa29d675d64a1c4014855b15a6',
    ],
    v1p: [
      'v1p.sha256.67c81987.0b9c2a3c86ac25dd8f6b3770f222e6d4',
      'v1p.f9481a18.67c81987.fe752eaa29d675d64a1c4014855b15a6',
    ],
  },
  {
    reads: 'listed keys of which an optional one is absent',
    uses: (source) => [env(source, 'a'), env(source, 'z', OPTIONAL)],
    v1: [
      'v1.sha256.1522b6ec.7bb70fd1a78f6635ee365af8488b44d0',
      'v1.f9481a18.1522b6ec.73040997fc84e941e267acf80f80b113',
    ],
    v1p: [
      'v1p.sha256.ddc21960.7bb70fd1a78f6635ee365af8488b44d0',
      'v1p.f9481a18.ddc21960.73040997fc84e941e267acf80f80b113',
    ],
  },
  {
    reads: 'only a key that is absent',
    uses: (source) => [env(source, 'z', OPTIONAL)],
    v1: ['v1.sha256.3dc3df41.absent', 'v1.f9481a18.3dc3df41.absent'],
    v1p: ['v1p.sha256.2a32eef7.absent', 'v1p.f9481a18.2a32eef7.absent'],
  },
  {
    reads: 'an optional source that is absent',
    uses: (source) => [envFrom(source, OPTIONAL)],
    sources: {},
    v1: ['v1.sha256.5cf7504d.absent', 'v1.f9481a18.5cf7504d.absent'],
    v1p: ['v1p.sha256.f2a8a1b1.absent', 'v1p.f9481a18.f2a8a1b1.absent'],
  },
  {
    reads: 'an empty source',
    uses: (source) => [envFrom(source)],
    sources: { [APP]: configMap({}), [DB]: secret({}) },
    v1: [
      'v1.sha256.5cf7504d.4f53cda18c2baa0c0354bb5f9a3ecbe5',
      'v1.f9481a18.5cf7504d.eb64c78649d54f795f675a362da2d697',
    ],
    v1p: [
      'v1p.sha256.f2a8a1b1.4f53cda18c2baa0c0354bb5f9a3ecbe5',
      'v1p.f9481a18.f2a8a1b1.eb64c78649d54f795f675a362da2d697',
    ],
  },
  {
    reads: 'one key of a volume that requires another',
    uses: (source) => [volume(source, { items: ITEMS, subPath: 'a.txt' })],
    v1: [
      'v1.sha256.0eb5b8d6.7bb70fd1a78f6635ee365af8488b44d0',
      'v1.f9481a18.0eb5b8d6.73040997fc84e941e267acf80f80b113',
    ],
    v1p: [
      'v1p.sha256.56f8fa9f.7bb70fd1a78f6635ee365af8488b44d0',
      'v1p.f9481a18.56f8fa9f.73040997fc84e941e267acf80f80b113',
    ],
  },
  {
    reads: 'one key of an optional volume that lists another',
    uses: (source) => [volume(source, { items: ITEMS, subPath: 'a.txt', ...OPTIONAL })],
    v1: [
      'v1.sha256.0eb5b8d6.7bb70fd1a78f6635ee365af8488b44d0',
      'v1.f9481a18.0eb5b8d6.73040997fc84e941e267acf80f80b113',
    ],
    v1p: [
      'v1p.sha256.df2dc4a8.7bb70fd1a78f6635ee365af8488b44d0',
      'v1p.f9481a18.df2dc4a8.73040997fc84e941e267acf80f80b113',
    ],
  },
];

describe.for(CASES)('a workload that reads $reads', ({ uses, sources = SOURCES, v1, v1p }) => {
  it.for([
    ['none', v1[0], v1[1]],
    ['configmaps', v1p[0], v1[1]],
    ['all', v1p[0], v1p[1]],
  ])('gets the released stamps with pin set to %s', ([pin, app, db]) => {
    expect(stampsFor([APP, DB].flatMap(uses), sources, { pin })).toEqual({ [APP_STAMP]: app, [DB_STAMP]: db });
  });
});

describe('a stamp', () => {
  it('hashes the bytes of binaryData together with data', () => {
    const source = configMap({ b: '2' }, { binaryData: base64({ a: [0, 255, 128] }) });
    expect(stampsFor([volume(APP)], { [APP]: source })).toEqual({
      [APP_STAMP]: 'v1.sha256.5cf7504d.c6d1b6cd97012c7461c84fc88a0ea036',
    });
  });

  it('sorts keys that look like numbers as text', () => {
    expect(stampsFor([volume(APP)], { [APP]: configMap({ 9: 'x', 10: 'y' }) })).toEqual({
      [APP_STAMP]: 'v1.sha256.5cf7504d.62780d16b54912f02c6acd638e246a6d',
    });
  });

  it('of an extra source covers all keys', () => {
    expect(stampsFor([], SOURCES, { extra: APP })).toEqual({
      [APP_STAMP]: 'v1.sha256.5cf7504d.a91d0bfcb15b73805f5717d2d64712f7',
    });
  });

  it("of a Secret depends on the namespace and the checksum key, and a ConfigMap's does not", () => {
    const stamps = (options) => decide(workload([envFrom(APP), envFrom(DB)]), SOURCES, options).stamps;
    const app = { [APP_STAMP]: 'v1.sha256.5cf7504d.a91d0bfcb15b73805f5717d2d64712f7' };
    expect(stamps({ namespaceName: 'bank' })).toEqual({
      ...app,
      [DB_STAMP]: 'v1.f9481a18.5cf7504d.b87702e59b3e3eb47981d9d95af3c23f',
    });
    expect(stamps({ keys: { current: key(2), previous: key(1) } })).toEqual({
      ...app,
      [DB_STAMP]: 'v1.1a5dd47c.5cf7504d.27c9c1119aa6182faa51b7cbbf550081',
    });
  });
});

describe("a stamp's annotation", () => {
  it.for([
    ['has dots', 'configmap/app.v1', 'configmap.restamp.dev/app.v1'],
    [
      'has 63 characters',
      `configmap/${'a'.repeat(63)}`,
      'configmap.restamp.dev/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa',
    ],
    [
      'has 64 characters',
      `configmap/${'a'.repeat(64)}`,
      'configmap.restamp.dev/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa_ffe054fe7ae0',
    ],
    [
      'has 253 characters',
      `secret/${'b'.repeat(253)}`,
      'secret.restamp.dev/bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb_af5a4872cb1f',
    ],
    ['has invalid characters', 'configmap/-My_app', 'configmap.restamp.dev/yapp_0c1707f67645'],
    ['has no valid character', 'configmap/APP', 'configmap.restamp.dev/x_b7179fe74411'],
  ])('has the released name for a source whose name %s', ([, source, annotation]) => {
    expect(Object.keys(stampsFor([envFrom(source, OPTIONAL)], {}))).toEqual([annotation]);
  });

  it("is shortened, while a Secret's digest takes the whole name", () => {
    const source = `secret/${'b'.repeat(253)}`;
    expect(Object.values(stampsFor([envFrom(source)], { [source]: secret(DATA) }))).toEqual([
      'v1.f9481a18.5cf7504d.30656745ddc38a08ee09bcc0cf82f59d',
    ]);
  });
});

describe('the pod template', () => {
  it.for([
    ['none', undefined],
    ['configmaps', { 'restamp.dev/pin': 'configmaps' }],
    ['all', { 'restamp.dev/pin': 'all' }],
  ])('has the released labels with pin set to %s', ([pin, labels]) => {
    const { stored } = decide(workload([envFrom(APP), envFrom(DB)], { set: { pin } }));
    expect(stored.spec.template.metadata.labels).toEqual(labels);
  });

  it('gets the released nudge when a source returns to a stamp that a base had overruled', () => {
    const stored = withState(decide(workload()).stored, {
      v: 1,
      base: { [APP]: 'v1.sha256.5cf7504d.9489b1f866a6c1150c3978beb6a7e0ac' },
    });
    expect(reapply({ stored }, config('1')).stamps).toEqual({
      [APP_STAMP]: 'v1.sha256.5cf7504d.7bb70fd1a78f6635ee365af8488b44d0',
      'restamp.dev/nudge': '99f68701',
    });
  });
});
