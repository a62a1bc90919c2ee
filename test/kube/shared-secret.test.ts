import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { KubeClient } from '../../src/kube/client.ts';
import { Credentials } from '../../src/kube/credentials.ts';
import { SharedSecret } from '../../src/kube/shared-secret.ts';
import { startApiServer } from '../support/serve/api-server.ts';
import { PATIENTLY } from '../support/serve/program.ts';

test('refreshes that wait for a slow one share the next read', async () => {
  const api = await startApiServer();
  const client = new KubeClient(new Credentials({ kubeconfig: api.kubeconfig }));
  onTestFinished(() => client.close());
  const log = pino({ level: 'silent' });
  const seen = [];
  const onData = (data) => seen.push(data.key);
  const secret = new SharedSecret({ client, log, namespace: 'default', name: 'a', complete: () => undefined, onData });
  api.put('secrets', 'a', { key: 'old' });
  api.handle = () => undefined;
  const first = secret.refresh();
  await vi.waitFor(() => expect(api.calls).toHaveLength(1), PATIENTLY);

  const waiting = Array.from({ length: 50 }, () => secret.refresh());
  api.calls[0].proceed();
  api.put('secrets', 'a', { key: 'new' });
  api.handle = (call) => call.proceed();
  await Promise.all([first, ...waiting]);
  expect(seen).toEqual(['old', 'new']);
});
