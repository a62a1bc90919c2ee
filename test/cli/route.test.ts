// Routes that need no real kubectl. test/tools/kubeconfig.test.ts has the others.
import { chmod } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { Flags } from '../../src/cli/flags.ts';
import { connect } from '../../src/cli/live.ts';
import { findKubectl } from '../../src/kube/kubectl-proxy.ts';
import { startApiServer } from '../support/serve/api-server.ts';
import { scratch } from '../support/serve/scratch.ts';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  vi.useRealTimers();
});

async function folderWithKubectl(script: string) {
  const dir = await scratch({ kubectl: `#!/bin/sh\n${script}\n` });
  await chmod(join(dir, 'kubectl'), 0o700);
  return dir;
}

const failingPlugin = { exec: { command: '/bin/sh', args: ['-c', 'exit 1'] } };
const connectTo = ({ kubeconfig }) => connect(new Flags({ kubeconfig }));

test('kubectl is the first program of that name in an absolute entry of PATH', async () => {
  const dir = await folderWithKubectl('');
  const others = [relative('.', dir), '', await scratch({ kubectl: 'text' }), await scratch({ 'kubectl/a': '' })];
  vi.stubEnv('PATH', others.join(':'));
  expect(findKubectl()).toBeUndefined();
  vi.stubEnv('PATH', [...others, dir].join(':'));
  expect(findKubectl()).toBe(join(dir, 'kubectl'));
});

test('with a temporary folder that cannot be used, the connection is direct', async () => {
  const api = await startApiServer();
  vi.stubEnv('PATH', await folderWithKubectl(''));
  vi.stubEnv('TMPDIR', join(api.dir, 'absent'));
  const live = await connectTo(api);
  onTestFinished(() => live.client.close());
  expect(live.server).toBe('absent');
});

test("kubectl's complaint is passed on without the password of a proxy", async () => {
  const api = await startApiServer(failingPlugin);
  const view = JSON.stringify({
    clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1' } }],
    contexts: [{ name: 'a', context: { cluster: 'c' } }],
    'current-context': 'a',
  });
  const complain = `echo 'error: bad proxy ftp://me:sesame@proxy' >&2; exit 1`;
  vi.stubEnv('PATH', await folderWithKubectl(`[ "$1" = config ] && echo '${view}' && exit; ${complain}`));
  await expect(connectTo(api)).rejects.toThrow('(kubectl proxy failed: bad proxy ftp://proxy)');
});

test('a plugin that is not installed is not blamed on the lack of kubectl', async () => {
  const api = await startApiServer({ exec: { command: 'absent-plugin' } });
  vi.stubEnv('PATH', api.dir);
  await expect(connectTo(api)).rejects.toThrow(
    /absent-plugin cannot be started \(ENOENT\); check that it is installed$/,
  );
});

test('on Windows, a kubeconfig that needs kubectl points to WSL', async () => {
  const api = await startApiServer(failingPlugin);
  vi.stubEnv('PATH', await folderWithKubectl(''));
  vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
  await expect(connectTo(api)).rejects.toThrow(/the credential plugin .* install kubectl and Restamp in WSL/);
});

test('a plugin that keeps a pipeline waiting is named', async () => {
  const api = await startApiServer(failingPlugin);
  vi.stubEnv('PATH', '');
  const said = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const connecting = connectTo(api).catch(() => undefined);
  // This starts the plugin, whose exit would need a turn of the event loop to be noticed.
  for (let turn = 0; turn < 100; turn++) await Promise.resolve();
  vi.runAllTimers();
  expect(said).toHaveBeenCalledWith('restamp: still waiting for the credential plugin /bin/sh\n');
  await connecting;
});
