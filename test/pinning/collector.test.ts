import { expect, test } from 'vitest';
import { SNAPSHOT_OF, snapshotName } from '../../src/core/stamp/snapshot.ts';
import { Collector } from '../../src/pinning/collector.ts';
import { APP, envFrom, workload } from '../support/builders.ts';

const name = snapshotName(APP, 'stamp');
const annotations = { [SNAPSHOT_OF]: JSON.stringify({ source: APP, stamp: 'stamp' }) };

test.for([
  ['deletes a snapshot that no pod names', APP, 1, 1],
  ['keeps one that a pod names', `configmap/${name}`, 1, 0],
  ['keeps one that a pod past the limit of uses names', `configmap/${name}`, 5001, 0],
])('a sweep %s', async ([, source, uses, deletions]) => {
  const pod = workload(Array.from({ length: uses }, () => envFrom(source))).spec.template;
  const stored = { configmaps: [{ metadata: { name, uid: 'uid', annotations } }], pods: [pod] };
  const deleted: string[] = [];
  const client = {
    list: async (path, _options, visit) => stored[path.split('/').at(-1)]?.forEach(visit),
    delete: async (path) => void deleted.push(path),
  };
  const collector = new Collector({ client, log: { info() {} }, kinds: ['configmap'], graceMs: 0, clock: () => 0 });
  await collector.sweep('shop');
  await collector.sweep('shop');
  expect(deleted).toHaveLength(deletions);
});
