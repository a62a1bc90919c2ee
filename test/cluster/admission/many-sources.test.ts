import { afterAll, expect } from 'vitest';
import { configMap, deployment, envFrom, secret } from '../support/builders.ts';
import { eventually } from '../support/eventually.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { stampsOf } from '../support/readings.ts';
import { WEBHOOK_ONLY, withRestamp } from '../support/suite.ts';

const proxy = await startFaultProxy();
afterAll(() => proxy.close());
const it = withRestamp({ ...WEBHOOK_ONLY, via: proxy });

const NAMES = ['a', 'b', 'c', 'd', 'e', 'f'];
const SOURCES = NAMES.flatMap((name) => [`configmap/${name}`, `secret/${name}`]);
const APP = deployment({ uses: SOURCES.map((source) => envFrom(source)) });

function sourceOf(id, version) {
  const [kind, name] = id.split('/');
  return (kind === 'secret' ? secret : configMap)(name, { [`${kind}_${name}`]: version });
}

const readsIn = (ns) => proxy.calls.filter(({ url }) => url.includes(`/namespaces/${ns.name}/`));
const isList = ({ url }) => /\/(configmaps|secrets)\?/.test(url);

/** Edits each source in turn, straight before an apply, and expects that stamp alone to change. */
async function expectEveryEditSeen(ns) {
  let before = stampsOf((await ns.applyAll(...SOURCES.map((id) => sourceOf(id, 'old')), APP)).object);
  for (const id of SOURCES) {
    const after = stampsOf((await ns.applyAll(sourceOf(id, 'new'), APP)).object);
    expect(SOURCES.filter((source) => after[source] !== before[source])).toEqual([id]);
    before = after;
  }
}

it('many unchanged sources are confirmed by one list of metadata for each kind', async ({ ns }) => {
  await ns.applyAll(...SOURCES.map((id) => sourceOf(id, 'old')), APP);
  // On a busy machine a list may be slow, and is then left alone for a moment.
  await eventually(async () => {
    const earlier = readsIn(ns).length;
    await ns.apply(APP);
    const reads = readsIn(ns).slice(earlier);
    expect(reads.filter((read) => !isList(read) || !read.metadataOnly)).toEqual([]);
    expect(reads).not.toEqual([]);
  });
});

it('a list hides no edit and no deletion', async ({ ns }) => {
  await expectEveryEditSeen(ns);
  expect(readsIn(ns).some(isList)).toBe(true);
  await ns.delete(sourceOf('secret/c', 'new'));
  expect((await ns.apply(APP)).warnings).toEqual([expect.stringMatching(/^\[missing-source\].*secret\/c/)]);
});

it('sources beyond the end of a list are read one by one, and the list is given up', async ({ ns }) => {
  await Promise.all(Array.from({ length: 40 }, (_, index) => ns.create(configMap(`c${index}`, {}))));
  await expectEveryEditSeen(ns);
  const lists = () => readsIn(ns).filter(({ url }) => url.includes('/configmaps?')).length;
  const asked = lists();
  expect(asked).toBeGreaterThan(0);
  expect((await ns.apply(APP)).warnings).toEqual([]);
  expect(lists()).toBe(asked);
});

it('a refused list costs no freshness', async ({ ns }) => {
  proxy.fault = (call) => (isList(call) && call.url.includes(`/${ns.name}/`) ? 403 : undefined);
  await expectEveryEditSeen(ns);
  expect(readsIn(ns).some(({ refused }) => refused)).toBe(true);
});
