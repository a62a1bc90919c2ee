import { expect, test } from 'vitest';
import { DEPLOYMENT } from '../../src/core/workload/kinds.ts';
import { listPods, livePods } from '../../src/kube/live-pods.ts';
import { podOf, ROLLOUT } from '../support/argo.ts';

const PODS = [
  podOf('web', 'live'),
  podOf('web', 'leaving', { deletionTimestamp: '2030-01-01T00:00:00Z' }),
  podOf('web', 'evicted', {}, { phase: 'Failed' }),
  podOf('front', 'driven'),
];
const client = { list: async (_path, _options, visit) => PODS.forEach((pod) => visit(pod)) };
const workload = { kind: DEPLOYMENT, namespace: 'shop', name: 'web' };
const names = async (pods) => (await pods).map(({ name }) => name);

test('only listPods gives terminating pods, and neither gives finished ones', async () => {
  expect(await names(listPods(client, { workload, selector: 'app=web' }))).toEqual(['live', 'leaving']);
  expect(await names(livePods(client, workload, 'app=web'))).toEqual(['live']);
});

test("the pods of a driven Deployment are its Rollout's", async () => {
  const driven = { ...workload, driver: { kind: ROLLOUT, name: 'front' } };
  expect(await names(livePods(client, driven, 'app=web'))).toEqual(['driven']);
});
