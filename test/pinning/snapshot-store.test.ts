import { describe, expect, it } from 'vitest';
import {
  extentOf,
  isSnapshotName,
  needsNoSnapshot,
  serves,
  SNAPSHOT_OF,
  snapshotName,
  snapshotsNamedBy,
} from '../../src/core/stamp/snapshot.ts';
import { isValidName, sourceKind } from '../../src/core/source/id.ts';
import { digestSource } from '../../src/core/source/reading.ts';
import { parseStamp, stampKey, stampValue } from '../../src/core/stamp/stamp.ts';
import { findUses } from '../../src/core/source/uses.ts';
import { verify } from '../../src/pinning/snapshot-store.ts';
import { APP, configMap, DB, env, envFrom, key, secret, volume, workload } from '../support/builders.ts';

const usesOf = (...uses) => findUses(workload(uses).spec.template.spec, []).uses;
const contentOf = (source, data, fields) =>
  digestSource(sourceKind(source), (source === DB ? secret : configMap)(data, fields));

/** For a pod that reads the key `a`, from a volume that also lists `b`. */
function recipeOf(source, data = { a: '1', b: '1' }) {
  const shape = { source, coverage: ['a'], extent: { required: ['b'], optional: [] } };
  const subject = { ...shape, namespace: 'shop', digests: contentOf(source, data).digests };
  return { ...shape, stamp: stampValue(subject, source === DB ? key(1) : undefined) };
}

describe("a snapshot's name", () => {
  const { stamp } = recipeOf(APP);

  it.for(['a', 'app.v1', `${'a'.repeat(37)}.b`, 'a'.repeat(253)])('is valid and short for the source %s', (name) => {
    const made = snapshotName(`configmap/${name}`, stamp);
    expect([isValidName(made), isSnapshotName(made), made.length <= 63]).toEqual([true, true, true]);
  });

  it('differs with the content, and between sources that shorten alike', () => {
    const long = `configmap/${'a'.repeat(100)}`;
    const names = [APP, 'configmap/a.b', 'configmap/a-b', `${long}1`, `${long}2`].flatMap((source) =>
      [stamp, recipeOf(APP, { a: '2' }).stamp].map((value) => snapshotName(source, value)),
    );
    expect(new Set(names).size).toBe(10);
  });

  it('follows from a pinned stamp alone', () => {
    const stamps = { [stampKey(APP)]: stamp, [stampKey(DB)]: stamp.replace('v1p', 'v1') };
    expect(snapshotsNamedBy(stamps)).toEqual([snapshotName(APP, stamp)]);
  });
});

describe("a snapshot's keys", () => {
  it('include every item of a volume, required where the volume is', () => {
    const items = { a: 'a', b: 'b' };
    const extent = (optional) => extentOf(usesOf(volume(APP, { items, subPath: 'a', optional })), ['a']);
    expect(extent(false)).toEqual({ required: ['b'], optional: [] });
    expect(extent(true)).toEqual({ required: [], optional: ['b'] });
  });

  it('serve only the uses that want no others', () => {
    const uses = [env(APP, 'a'), env(APP, 'b'), env(APP, 'c'), envFrom(APP), volume(APP)].flatMap((use) => usesOf(use));
    expect(uses.map((use) => serves(recipeOf(APP), use))).toEqual([true, true, false, false, false]);
  });

  it('are not needed for an absent source, unless a use requires it', () => {
    const absent = stampValue({ ...recipeOf(APP), namespace: 'shop', digests: undefined });
    const optional = usesOf(envFrom(APP, { optional: true }));
    expect(needsNoSnapshot(parseStamp(absent), optional)).toBe(true);
    expect(needsNoSnapshot(parseStamp(absent), [...optional, ...usesOf(volume(APP))])).toBe(false);
    expect(needsNoSnapshot(parseStamp(recipeOf(APP).stamp), optional)).toBe(false);
  });
});

describe.for([APP, DB])('an object under the name of a snapshot of %s', (source) => {
  const recipe = recipeOf(source);
  function check({ data = { a: '1', b: '1' }, immutable = true, claim = recipe, keys = { current: key(1) } }) {
    const metadata = { annotations: { [SNAPSHOT_OF]: JSON.stringify(claim) } };
    return verify(contentOf(source, data, { immutable, metadata }), 'shop', recipe, keys);
  }

  it('is accepted if it holds what the stamp stands for, also after the checksum key has changed', () => {
    for (const keys of [{ current: key(1) }, { current: key(2), previous: key(1) }, { current: key(3) }])
      expect(check({ keys })).toEqual(recipe);
  });

  it.for([
    ['other content', { data: { a: '2', b: '1' } }],
    ['other content under the previous key', { data: { a: '2', b: '1' }, keys: { current: key(2), previous: key(1) } }],
    ['a listed key missing', { data: { a: '1' } }],
    ['data that can change', { immutable: false }],
    ['no recipe', { claim: 'text' }],
    ["another stamp's recipe", { claim: recipeOf(source, { a: '2' }) }],
    ['a recipe that omits a listed key', { data: { a: '1' }, claim: { ...recipe, extent: {} } }],
  ])('is refused with %s', ([, object]) => {
    expect(check(object)).toBeUndefined();
  });
});
