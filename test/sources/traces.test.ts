import { expect, test } from 'vitest';
import { DEPLOYMENT } from '../../src/core/workload/kinds.ts';
import { parseWorkload } from '../../src/core/workload/workload.ts';
import { TraceReader } from '../../src/sources/traces.ts';
import { config, decide, NOW, workload } from '../support/builders.ts';

const minute = (count) => new Date(NOW + count * 60_000).toISOString();
const web = (uid) =>
  workload(undefined, {
    metadata: { uid, generation: 2, creationTimestamp: minute(5) },
    template: { labels: { app: 'web' } },
  });
const parsed = (resource) => parseWorkload(DEPLOYMENT, resource, 'shop');

test.for([
  ['was replaced with another template', 'first', 5, [[NOW]]],
  ['was created again over its orphans', 'second', 0, [[NOW]]],
  ['was created again with revisions of its own', 'second', 5, []],
])('what unmarked revisions tell of an adopted workload that %s unseen', async ([, uid, made, pods]) => {
  const resource = web(uid);
  const adopted = parsed(decide(web('first'), config(), { reconcile: {} }).stored);
  const index = { get: () => ({ uid: 'first', templateHash: 'earlier', workload: adopted }) };
  const revision = { ...resource, metadata: { name: 'web-abc', creationTimestamp: minute(made) } };
  const pod = { metadata: { labels: { 'pod-template-hash': 'abc' }, creationTimestamp: minute(0) } };
  const client = { list: async (path, _, visit) => visit(path.endsWith('/pods') ? pod : revision) };
  const traced = { type: 'old', workload: parsed(resource), resource };
  const { revisions } = await new TraceReader(client, index).find(traced, Date.now() + 60_000);
  expect(revisions.map((each) => each.pods)).toEqual(pods);
});
