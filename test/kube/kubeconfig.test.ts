import { join } from 'node:path';
import { expect, test } from 'vitest';
import { defaultNamespace, loadKubeconfig, selectContext } from '../../src/kube/kubeconfig.ts';
import { scratch } from '../support/serve/scratch.ts';

const IN_POD = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: '443' };
const MOUNTED = { token: 'x', namespace: 'runners\n' };
const KUBECONFIG = `
clusters:
  - { name: unfinished, cluster: {} }
  - { name: c, cluster: { server: 'https://127.0.0.1:6443' } }
users:
  - { name: me, user: { tokenFile: token, as: you, as-groups: [], as-uid: '7' } }
contexts:
  - { name: base, context: &base { cluster: c, user: me } }
  - { name: shop, context: { <<: *base, namespace: shop } }
current-context: shop
`;

test.each([
  ['outside a pod', { POD_NAMESPACE: 'ci' }, MOUNTED, 'default'],
  ['in a pod', IN_POD, MOUNTED, 'runners'],
  ['in a pod that sets POD_NAMESPACE', { ...IN_POD, POD_NAMESPACE: 'ci' }, MOUNTED, 'ci'],
  ['in a pod with no token', { ...IN_POD, POD_NAMESPACE: 'ci' }, {}, 'default'],
])("the default namespace %s is kubectl's", async (_, env, files, namespace) => {
  expect(defaultNamespace(env, await scratch(files))).toBe(namespace);
});

test.each(['\n', '\r\n', '\r'])('a kubeconfig with merge keys, unfinished entries and %j is read', async (lineEnd) => {
  const dir = await scratch({ config: KUBECONFIG.replaceAll('\n', lineEnd) });
  expect(loadKubeconfig({ kubeconfig: join(dir, 'config') })).toMatchObject({
    context: { server: new URL('https://127.0.0.1:6443'), namespace: 'shop' },
    tokenFile: join(dir, 'token'),
    ignored: ['as-uid'],
  });
});

test.each(['', '# nothing yet\n'])('the kubeconfig %j has no current context', async (config) => {
  const kubeconfig = join(await scratch({ config }), 'config');
  expect(() => loadKubeconfig({ kubeconfig })).toThrow('the kubeconfig has no current context');
});

test("a context with no cluster hides a later file's context of the same name", () => {
  const later = {
    clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1' } }],
    contexts: [{ name: 'a', context: { cluster: 'c' } }],
  };
  expect(selectContext([later], 'a').context.server.host).toBe('127.0.0.1');
  expect(() => selectContext([{ contexts: [{ name: 'a' }] }, later], 'a')).toThrow('no cluster for the context "a"');
});

test.each(['localhost:8001', '127.0.0.1:8001'])('the server %s is plain HTTP, as it is for kubectl', (server) => {
  const content = {
    clusters: [{ name: 'c', cluster: { server } }],
    contexts: [{ name: 'a', context: { cluster: 'c' } }],
  };
  expect(selectContext([content], 'a').context.server.origin).toBe(`http://${server}`);
});
