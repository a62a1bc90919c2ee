import { describe, expect, it } from 'vitest';
import { SNAPSHOT_OF, snapshotName } from '../../src/core/stamp/snapshot.ts';
import { digestSource, MISSING } from '../../src/core/source/reading.ts';
import { parsePod } from '../../src/kube/pod.ts';
import { pinPod } from '../../src/pinning/pin-pod.ts';
import {
  APP,
  APP_STAMP,
  config,
  configMap,
  decide,
  envFrom,
  key,
  settings,
  UNREADABLE,
  workload,
} from '../support/builders.ts';

const first = decide(workload([envFrom(APP)], { kind: 'StatefulSet', set: { pin: 'all' } }));
const second = decide(first.stored, config('2'), { reconcile: {} });
const undone = decide(first.stored, config('2'), { old: second.stored, fieldManager: '' });
const stamp = first.stamps[APP_STAMP];
const SNAPSHOT = snapshotName(APP, stamp);

/** The names that a new pod of this StatefulSet is pointed at, in a namespace with this mode. */
async function rewritten({ stored }, source, mode, snapshot) {
  const recipe = { source: APP, stamp, coverage: 'all', extent: {} };
  const metadata = { annotations: { [SNAPSHOT_OF]: JSON.stringify(recipe) } };
  const readings = new Map([
    [APP, source.status ? source : digestSource('configmap', source)],
    [
      `configmap/${SNAPSHOT}`,
      snapshot ?? digestSource('configmap', configMap({ a: '1' }, { immutable: true, metadata })),
    ],
  ]);
  const provider = {
    read: async (_namespace, ids) => new Map(ids.map((id) => [id, readings.get(id) ?? MISSING])),
    keys: async () => ({ current: key(1) }),
    namespace: async (name) => ({ annotations: name === 'shop' ? settings({ mode }) : {} }),
  };
  const pod = structuredClone(stored.spec.template);
  pod.metadata.ownerReferences = [{ kind: 'StatefulSet', name: 'web', controller: true }];
  const context = { provider, flags: {}, systemNamespace: 'restamp-system', client: { get: async () => stored } };
  const { patch } = await pinPod(context, { pod: parsePod(pod), namespace: 'shop', dryRun: true, deadline: Infinity });
  return patch.map(({ value }) => value);
}

it('a pod whose snapshot is past a limit starts on the live source', async () => {
  expect(await rewritten(first, config()[APP], 'roll', { ...UNREADABLE, overLimit: true })).toEqual([]);
});

describe.for(['warn', 'disabled', 'rol'])("a pinned pod whose namespace's mode became %s", (mode) => {
  it('starts on the live source', async () => {
    expect(await rewritten(first, config('2')[APP], 'roll')).toEqual([SNAPSHOT]);
    expect(await rewritten(first, config('2')[APP], mode)).toEqual([]);
  });

  it('stays on its snapshot while the source may hold rejected content', async () => {
    expect(await rewritten(undone, config('2')[APP], mode)).toEqual([SNAPSHOT]);
    expect(await rewritten(undone, UNREADABLE, mode)).toEqual([SNAPSHOT]);
    expect(await rewritten(undone, config('3')[APP], mode)).toEqual([]);
  });
});
