import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DEPLOYMENT } from '../../src/core/workload/kinds.ts';
import { parseWorkload } from '../../src/core/workload/workload.ts';
import { ApiError } from '../../src/kube/client.ts';
import { Resync } from '../../src/kube/resync.ts';
import { keyOf, WorkloadIndex } from '../../src/sources/workload-index.ts';
import { counts, parked, PAUSED, referring, ROLLOUT } from '../support/argo.ts';

const WEB = keyOf({ kind: DEPLOYMENT, namespace: 'shop', name: 'web' });
const refuse = (code) => () => Promise.reject(new ApiError(code, {}));

/** An index of an empty cluster. `send` delivers a watch event, and `heard` is what a listener was told. */
async function started(overrides = {}, clock = () => 0) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const watches = new Map();
  const client = {
    page: async () => ({ resources: [{ kind: 'Rollout', name: 'rollouts' }] }),
    list: async () => '1',
    stream: (path, { signal }, onEvent) => {
      watches.set(path.split('/').at(-1), onEvent);
      return once(signal, 'abort');
    },
    ...overrides,
  };
  const index = new WorkloadIndex({ kinds: [DEPLOYMENT, ROLLOUT], scope: {}, clock });
  index.follow({
    client,
    log: { warn() {} },
    observer: { watchHealth() {} },
    resync: new Resync({}),
    signal: stop.signal,
  });
  await index.catchUp();
  const heard = [];
  index.subscribe((_key, _before, after) => heard.push(after), stop.signal);
  let version = 1;
  const send = async (plural, object, type = 'MODIFIED') => {
    const deliver = await vi.waitUntil(() => watches.get(plural), { interval: 1 });
    deliver({ type, object: { ...object, metadata: { resourceVersion: String(++version), ...object.metadata } } });
  };
  return { index, heard, send };
}

async function withPair() {
  const cluster = await started();
  await cluster.send('deployments', parked());
  await cluster.send('rollouts', referring());
  cluster.heard.length = 0;
  return cluster;
}

test.each([
  ['every list succeeds', true, {}],
  ['a CRD is absent', true, { page: refuse(404) }],
  ['discovery fails', false, { page: refuse(500) }],
  ['one list is refused', false, { list: async (path) => (path.endsWith('rollouts') ? refuse(403)() : '1') }],
])('when %s, completeness is %s', async (_, complete, client) => {
  expect((await started(client)).index.complete).toBe(complete);
});

test('consumers are found in one namespace or in all', async () => {
  const { index, send } = await started();
  const found = (namespace) =>
    [...index.consumersOf(namespace, 'configmap/app')].map((each) => each.workload.namespace);
  await send('deployments', parked());
  await send('deployments', parked({ metadata: { namespace: 'blog' } }));
  expect([found('shop'), found('other'), found(undefined)]).toEqual([['shop'], [], ['shop', 'blog']]);
  await send('deployments', parked(), 'DELETED');
  expect(found(undefined)).toEqual(['blog']);
});

test.each([
  ['deployments', 'rollouts'],
  ['rollouts', 'deployments'],
])('a Deployment is driven when %s arrive before %s', async (...order) => {
  const { index, heard, send } = await started();
  for (const plural of order) await send(plural, plural === 'rollouts' ? referring() : parked());
  expect(index.get(WEB)).toMatchObject({ selector: 'app=web', workload: { progress: { desired: 3, observed: true } } });
  expect(heard.at(-1)).toBe(index.get(WEB));
  expect([...index.consumersOf('shop', 'configmap/app')]).toEqual([index.get(WEB)]);
});

test('a change to the Rollout is reported as one to the Deployment, which keeps its own version', async () => {
  const { index, heard, send } = await withPair();
  const { resourceVersion } = index.get(WEB);
  await send('rollouts', referring({ metadata: { labels: { makes: 'no-difference' } } }));
  await send('rollouts', referring({ spec: { selector: { matchLabels: { by: 'argo' } } }, status: PAUSED }));
  expect(heard).toMatchObject([{ resourceVersion, selector: 'by=argo', workload: { health: { atPause: true } } }]);
});

test('each object is compared only with its own earlier versions', async () => {
  const { index, send } = await withPair();
  await send('rollouts', referring({ metadata: { resourceVersion: '90' } }));
  await send('rollouts', referring({ metadata: { resourceVersion: '80' }, status: counts(3, 3, 0) }));
  index.update(index.get(WEB), parked({ metadata: { resourceVersion: '50', generation: 6 } }));
  expect(index.get(WEB).workload).toMatchObject({ generation: 6, progress: { available: 3, observed: false } });
});

test.each([
  ['is deleted', referring(), 'DELETED'],
  ['names another', referring({ to: 'other' }), 'MODIFIED'],
])('a Deployment stands for itself again when its Rollout %s', async (_, rollout, type) => {
  const { heard, send } = await withPair();
  await send('rollouts', rollout, type);
  expect(heard.map(({ workload }) => workload)).toEqual([parseWorkload(DEPLOYMENT, parked(), 'shop')]);
});

test('a Rollout does not bring a deleted Deployment back, and drives its successor', async () => {
  const { index, heard, send } = await withPair();
  await send('deployments', parked(), 'DELETED');
  await send('rollouts', referring({ status: PAUSED }));
  expect(heard).toEqual([undefined]);
  await send('deployments', parked({ metadata: { uid: 'new', generation: 1 } }));
  expect(index.get(WEB).workload.progress).toMatchObject({ desired: 3, observed: false });
});

test('of two Rollouts that name one Deployment, the first by name drives it', async () => {
  const { index, send } = await withPair();
  const back = referring({ metadata: { name: 'back' } });
  await send('rollouts', back);
  await send('rollouts', referring({ status: PAUSED }));
  expect(index.get(WEB).workload.driver.name).toBe('back');
  await send('rollouts', back, 'DELETED');
  expect(index.get(WEB).workload.driver.name).toBe('front');
});

test('a workload under review is driven only if it is the Deployment that the Rollout names', async () => {
  const { index } = await withPair();
  const reviewed = parseWorkload(DEPLOYMENT, parked(), 'shop');
  expect(index.driven(reviewed)).toEqual(index.get(WEB).workload);
  for (const other of [{ namespace: 'blog' }, { name: 'api' }, { kind: { ...DEPLOYMENT, kind: 'StatefulSet' } }])
    expect(index.driven({ ...reviewed, ...other }).driver).toBeUndefined();
});

test('a list does not take back a write that was answered while the list was under way', async () => {
  const version = (resourceVersion) => parked({ metadata: { resourceVersion } });
  let onList = (visit) => visit(version('5'));
  let now = 0;
  const list = async (path, _, visit) => (path.endsWith('deployments') && onList(visit), '5');
  const { index } = await started({ list }, () => now);
  onList = (visit) => {
    index.update(index.get(WEB), version('6'));
    visit(version('5'));
  };
  now = 10_000;
  await index.catchUp();
  expect(index.get(WEB).resourceVersion).toBe('6');
});
