import { expect, onTestFinished, test } from 'vitest';
import { Writer } from '../../src/controller/writer.ts';
import { DEPLOYMENT } from '../../src/core/workload/kinds.ts';
import { parseWorkload } from '../../src/core/workload/workload.ts';
import { KubeClient } from '../../src/kube/client.ts';
import { Credentials } from '../../src/kube/credentials.ts';
import { appsResource } from '../../src/kube/resources.ts';
import { workload } from '../support/builders.ts';
import { answer, refuse, startApiServer } from '../support/serve/api-server.ts';

test('a restart that is throttled is not sent again, since its decision may no longer hold', async () => {
  const api = await startApiServer();
  const client = new KubeClient(new Credentials({ kubeconfig: api.kubeconfig }));
  onTestFinished(() => client.close());
  api.handle = (call) =>
    api.calls.length === 1 ? refuse(call, 429, 'TooManyRequests', { 'retry-after': 0 }) : answer(call, 200, {});
  const web = parseWorkload(DEPLOYMENT, workload(), 'shop');
  const stored = { resource: appsResource('deployments'), workload: web, resourceVersion: '1' };
  await expect(new Writer(client, { update() {} }).write(stored, web, true)).rejects.toMatchObject({ status: 429 });
});
