// The life of the child `kubectl proxy`. Processes are read from /proc.
import { execFileSync } from 'node:child_process';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { KubeClient } from '../../src/kube/client.ts';
import { KubectlProxy } from '../../src/kube/kubectl-proxy.ts';
import { Supervisor } from '../../src/kube/supervisor.ts';
import { cluster } from '../cluster/support/api.ts';
import { eventually } from '../cluster/support/eventually.ts';
import { answer, startApiServer } from '../support/serve/api-server.ts';
import { credential, KUBECTL, restampLine, Workstation } from './support/workstation.ts';

/** Empty once the process has ended. */
const commandLine = (pid) => readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '');

/** A user whose plugin waits for `release()`. `signingIn()` waits until it runs, and gives kubectl's id and its own. */
async function slowLogin(afterwards = '') {
  const station = await Workstation.create('default');
  const wait = `echo $PPID $$ >${station.home}/ids; until [ -e ${station.home}/go ]; do /bin/sleep 0.1; done`;
  const kubeconfig = await station.configure({
    user: await station.plugin(`${wait}\n${afterwards}\n${credential()}`),
  });
  const ids = async () => /^(\d+) (\d+)\n/.exec(await readFile(join(station.home, 'ids'), 'utf8')).slice(1);
  return { station, kubeconfig, signingIn: () => eventually(ids), release: () => station.write('go', '') };
}

function expectNothingLeft(station: Workstation, ids: string[]) {
  return eventually(async () => {
    expect(await Promise.all(ids.map(commandLine))).toEqual(['', '']);
    expect(await readdir(station.env.TMPDIR)).toEqual([]);
  });
}

async function clientOf(kubeconfig: string) {
  const proxy = await KubectlProxy.start(KUBECTL, { kubeconfig });
  onTestFinished(() => proxy.close());
  return { proxy, client: new KubeClient(proxy) };
}

describe.runIf(process.platform === 'linux')('the proxy', () => {
  test.concurrent.for([
    ['SIGINT', 'Restamp'],
    ['SIGTERM', 'Restamp'],
    ['SIGKILL', 'Restamp'],
    ['SIGKILL', 'its process group'],
  ])('and its plugin end after %s to %s, even behind a wrapper script', async ([signal, target]) => {
    const { station, signingIn } = await slowLogin();
    await rm(join(station.home, 'bin/kubectl'));
    await station.script('bin/kubectl', `${KUBECTL} "$@"; exit $?`);
    const { child, done } = station.start(restampLine('audit'), {}, { detached: true });
    const ids = await signingIn();
    process.kill(target === 'Restamp' ? child.pid : -Number(child.pid), signal);
    expect((await done).code).toBe(signal);
    await expectNothingLeft(station, ids);
  });

  test.concurrent.for([
    ['succeeds', 'audit', 0],
    ['fails', 'status deploy/absent', 2],
  ])('is private, and ends with a command that %s after its reader has left', async ([, args, code]) => {
    const { station, signingIn, release } = await slowLogin('echo Welcome >&2');
    const { child, done } = station.start(restampLine(...args.split(' ')));
    const ids = await signingIn();
    const folder = join(station.env.TMPDIR, ...(await readdir(station.env.TMPDIR)));
    expect((await stat(folder)).mode & 0o777).toBe(0o700);
    expect(await commandLine(ids[0])).toContain(`--unix-socket=${folder}/`);
    child.stdout.destroy();
    child.stderr.destroy();
    await release();
    expect((await done).code).toBe(code);
    await expectNothingLeft(station, ids);
  });

  test('does not count the time that a plugin takes, and counts again once it has ended', async () => {
    const { kubeconfig, signingIn, release } = await slowLogin();
    const { proxy, client } = await clientOf(kubeconfig);
    const version = client.get('/version');
    await signingIn();
    const checks = vi.spyOn(Supervisor.prototype, 'countProcesses');
    onTestFinished(() => checks.mockRestore());
    const expire = vi.fn();
    proxy.limit(1, expire);
    await eventually(() => expect(checks.mock.calls.length).toBeGreaterThan(1));
    expect(expire).not.toHaveBeenCalled();
    await release();
    expect(await version).toMatchObject({ major: '1' });
    await eventually(() => expect(expire).toHaveBeenCalledOnce());
  });

  test("passes on a plugin's unread words before it gives the error that ends the program", async () => {
    const { station, kubeconfig, signingIn } = await slowLogin('echo Session ended >&2; : >"$0.said"; exit 3');
    const { proxy, client } = await clientOf(kubeconfig);
    const refused = expect(client.get('/version')).rejects.toThrow('exit code 3');
    await signingIn();
    const shown = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    onTestFinished(() => shown.mockRestore());
    // Node reads nothing during this call, so the words are still in the pipe afterwards.
    execFileSync('/bin/sh', ['-c', ': >go; until [ -e .kube/login.said ]; do /bin/sleep 0.1; done'], {
      cwd: station.home,
      timeout: 30_000,
    });
    await proxy.failure({ statusCode: 500, headers: { 'content-type': 'text/plain' } }, 'no credentials');
    expect(shown.mock.calls.join()).toContain('Session ended');
    await refused;
  });

  test('is started again if it ends, on the context that the command began with', async () => {
    const { station, kubeconfig, signingIn, release } = await slowLogin();
    await release();
    const { client } = await clientOf(kubeconfig);
    await client.get('/version');
    const switched = { ...JSON.parse(await readFile(kubeconfig, 'utf8')), 'current-context': 'another' };
    await station.write('.kube/config', JSON.stringify(switched));
    const [pid] = await signingIn();
    process.kill(Number(pid));
    await eventually(async () => expect(await commandLine(pid)).toBe(''));
    expect(await eventually(() => client.get('/version'))).toMatchObject({ major: '1' });
  });

  test("keeps the server's path, any object's name, an answer's status and the time limit", async () => {
    const api = await startApiServer({ token: cluster.token });
    const config = await readFile(api.kubeconfig, 'utf8');
    const station = await Workstation.create('default');
    const { client } = await clientOf(await station.write('config', config.replace(/server: .*/, '$&/clusters/a/')));
    // kubectl's own filter takes this for an exec into a pod.
    const path = '/api/v1/namespaces/pods/configmaps/exec-hooks';
    api.handle = (call) => answer(call, 200, { path: call.path });
    expect(await client.get(path)).toEqual({ path: `/clusters/a${path}` });
    api.handle = ({ response }) => response.writeHead(500, { 'content-type': 'text/plain', 'audit-id': 'a' }).end('no');
    await expect(client.get(path)).rejects.toMatchObject({ status: 500 });
    api.handle = () => undefined;
    await expect(client.get(path, { timeoutMs: 50 })).rejects.toThrow('no answer from the API server in time');
  });
});
