// These tests run the built program, so they see a snapshot exactly as the API server does.
import { describe, expect, it } from 'vitest';
import { APP, base64, DB, env, envFrom, volume, workload } from '../support/builders.ts';
import { answer } from '../support/serve/api-server.ts';
import { admit, startWithApiServer } from '../support/serve/program.ts';
import { recordWrites } from './writes.ts';

const LONG = 'settings.of.the.checkout.service.west.europe.production';
const OWN_METADATA = { labels: { team: 'shop' }, annotations: { note: 'mine' } };
const SOURCES = [
  {
    kind: 'ConfigMap',
    metadata: { name: 'app', ...OWN_METADATA },
    data: { a: '1', b: '2' },
    binaryData: { c: 'AP8=' },
  },
  { kind: 'ConfigMap', metadata: { name: LONG }, data: { a: '1' } },
  {
    kind: 'Secret',
    metadata: { name: 'db', ...OWN_METADATA },
    type: 'example.com/login',
    data: base64({ a: '1', b: '2', c: '3' }),
  },
];

function snapshot(kind, name, recipe, body) {
  const metadata = {
    name,
    labels: { 'restamp.dev/snapshot': 'true' },
    annotations: { 'restamp.dev/snapshot-of': recipe },
  };
  return { apiVersion: 'v1', kind, metadata, immutable: true, ...body };
}

// The stand-in's checksum key is 32 times `k`.
const CASES = [
  {
    of: 'a whole ConfigMap',
    uses: [volume(APP)],
    expected: snapshot(
      'ConfigMap',
      'restamp-app-2fff445f2b5259f4',
      '{"source":"configmap/app","stamp":"v1p.sha256.f2a8a1b1.f4fe4a682ef86e532997a852c7dfada6","coverage":"all","extent":{"required":[],"optional":[]}}',
      { data: { a: '1', b: '2' }, binaryData: { c: 'AP8=' } },
    ),
  },
  {
    of: 'listed keys of a ConfigMap',
    uses: [env(APP, 'b')],
    expected: snapshot(
      'ConfigMap',
      'restamp-app-89bb51e06878ba6f',
      '{"source":"configmap/app","stamp":"v1p.sha256.bd5f21a5.c1b18e3e816d0c864b6f84e2944f2e45","coverage":["b"],"extent":{"required":[],"optional":[]}}',
      { data: { b: '2' }, binaryData: {} },
    ),
  },
  {
    of: 'a ConfigMap with a long name',
    uses: [envFrom(`configmap/${LONG}`)],
    expected: snapshot(
      'ConfigMap',
      'restamp-settings-of-the-checkout-service-west-f4c4f7f156232d4f',
      '{"source":"configmap/settings.of.the.checkout.service.west.europe.production","stamp":"v1p.sha256.f2a8a1b1.7bb70fd1a78f6635ee365af8488b44d0","coverage":"all","extent":{"required":[],"optional":[]}}',
      { data: { a: '1' }, binaryData: {} },
    ),
  },
  {
    of: 'a whole Secret',
    uses: [envFrom(DB)],
    expected: snapshot(
      'Secret',
      'restamp-db-6f07102c06eb3684',
      '{"source":"secret/db","stamp":"v1p.418b5ca5.f2a8a1b1.c1c339829bba78cb87775639191d6121","coverage":"all","extent":{"required":[],"optional":[]}}',
      { type: 'Opaque', data: { a: 'MQ==', b: 'Mg==', c: 'Mw==' } },
    ),
  },
  {
    of: 'a Secret whose volume requires a key that nothing reads',
    uses: [volume(DB, { items: { a: 'a.txt', b: 'b.txt' }, subPath: 'a.txt' })],
    expected: snapshot(
      'Secret',
      'restamp-db-898f5405e02dd937',
      '{"source":"secret/db","stamp":"v1p.418b5ca5.56f8fa9f.9d5ef272b3cd31066f0b81a78debb4da","coverage":["a"],"extent":{"required":["b"],"optional":[]}}',
      { type: 'Opaque', data: { a: 'MQ==', b: 'Mg==' } },
    ),
  },
  {
    of: 'a Secret whose optional volume lists a key that nothing reads',
    uses: [volume(DB, { items: { a: 'a.txt', c: 'c.txt' }, subPath: 'a.txt', optional: true })],
    expected: snapshot(
      'Secret',
      'restamp-db-1d7edd5f947b5f00',
      '{"source":"secret/db","stamp":"v1p.418b5ca5.753a62af.9d5ef272b3cd31066f0b81a78debb4da","coverage":["a"],"extent":{"required":[],"optional":["c"]}}',
      { type: 'Opaque', data: { a: 'MQ==', c: 'Mw==' } },
    ),
  },
];

/** Restamp, in a cluster whose namespace `default` holds these objects. */
async function serving(objects) {
  const { api, serving: program } = await startWithApiServer();
  api.handle = (call) => {
    const found = objects.find(
      ({ kind, metadata }) => call.path === `/api/v1/namespaces/default/${kind.toLowerCase()}s/${metadata.name}`,
    );
    if (!found) return call.proceed();
    answer(call, 200, { ...found, metadata: { ...found.metadata, uid: found.metadata.name, resourceVersion: '1' } });
  };
  return { program, writes: recordWrites(api) };
}

const pinned = (uses) => ({ apiVersion: 'apps/v1', ...workload(uses, { set: { pin: 'all' } }) });

describe('a snapshot', () => {
  it('is made with the released name, label, recipe and body', async () => {
    const { program, writes } = await serving(SOURCES);
    for (const { of, uses, expected } of CASES) {
      await admit(program, pinned(uses));
      expect.soft(writes.splice(0), of).toEqual([expected]);
    }
  });

  it('that the release made is used as it is', async () => {
    const { program, writes } = await serving([...SOURCES, ...CASES.map(({ expected }) => expected)]);
    for (const { of, uses, expected } of CASES) {
      const { stamps } = await admit(program, pinned(uses));
      const { stamp } = JSON.parse(expected.metadata.annotations['restamp.dev/snapshot-of']);
      expect.soft(Object.values(stamps), of).toEqual([stamp]);
    }
    expect(writes).toEqual([]);
  });
});
