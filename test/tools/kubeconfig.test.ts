// Each kubeconfig is used by kubectl, by Restamp with kubectl installed, and by Restamp without it.
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cluster } from '../cluster/support/api.ts';
import { configMap, deployment, envFrom, resource } from '../cluster/support/builders.ts';
import { eventually } from '../cluster/support/eventually.ts';
import { Sandbox } from '../cluster/support/sandbox.ts';
import { API_PORT, blockedPort, httpProxy, oidcIssuer, socksProxy } from './support/network.ts';
import { credential, KUBECTL, restampLine, Workstation } from './support/workstation.ts';

const STATUS = ['status', 'deploy/app', '-o', 'json'];
const GET = ['get', 'deploy/app', '-o', 'jsonpath={.metadata.namespace}'];
const ADVICE = 'install kubectl on the PATH';
/** It means this machine, but unlike `127.0.0.1`, kubectl sends it to the proxy of its environment. */
const PROXIED_HOST = '0.0.0.0';

let ns: Sandbox;
/** What a direct connection with a plain token gives. */
let reference;
/** A JWT that the API server accepts. */
let idToken: string;

beforeAll(async () => {
  ns = await Sandbox.create();
  await ns.deploy(configMap('config', { level: 'info' }), deployment({ uses: [envFrom('configmap/config')] }));
  const account = resource('v1', 'ServiceAccount', 'person');
  const rbac = 'rbac.authorization.k8s.io';
  const binding = resource(`${rbac}/v1`, 'RoleBinding', 'person', {
    subjects: [{ kind: 'ServiceAccount', name: 'person' }],
    roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'cluster-admin' },
  });
  await ns.applyAll(account, binding);
  idToken = (await ns.send('POST', `${ns.path(account)}/token`, { spec: {} })).object.status.token;
  const station = await Workstation.create(ns.name);
  await station.configure();
  reference = await station.restampWithoutKubectl(...STATUS);
  expect(JSON.parse(reference.stdout).workload).toMatchObject({ name: 'app', namespace: ns.name });
});

afterAll(() => ns.empty());

// oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
const it = test.extend({ station: async ({}, use) => use(await Workstation.create(ns.name)) });

async function expectBothWork(station: Workstation, ...flags: string[]) {
  expect(await station.kubectl(...GET, ...flags)).toMatchObject({ code: 0, stdout: ns.name });
  expect(await station.restamp(...STATUS, ...flags)).toEqual(reference);
}

function expectOneLine({ code, stdout, stderr }, ...parts: string[]) {
  expect([code, stdout, stderr]).toEqual([2, '', expect.stringMatching(/^restamp: .*\n$/)]);
  for (const part of parts) expect(stderr).toContain(part);
}

describe.concurrent('a kubeconfig that only kubectl can use', () => {
  it.for([
    [
      'a plugin that needs KUBERNETES_EXEC_INFO',
      'no KUBERNETES_EXEC_INFO',
      async (station) => {
        const check = `case $KUBERNETES_EXEC_INFO in *${cluster.server}*) ;; *) exit 1 ;; esac`;
        return { user: await station.plugin(`${check}\n${credential()}`, { provideClusterInfo: true }) };
      },
    ],
    [
      'a plugin at a path relative to the kubeconfig',
      'the credential plugin ./login cannot be started',
      async (station) => ({ user: await station.plugin(credential(), { command: './login' }) }),
    ],
    [
      'HTTPS_PROXY',
      'ignores HTTPS_PROXY',
      async (station, cleanup) => {
        station.env.HTTPS_PROXY = await httpProxy(cleanup);
        const server = `https://${PROXIED_HOST}:${await blockedPort(cleanup)}`;
        return { server: { server, 'tls-server-name': 'localhost' } };
      },
    ],
    [
      'a socks5 proxy that must resolve the name',
      'does not let a socks5 proxy resolve names',
      async (_, cleanup) => ({
        server: { server: `https://localhost:${API_PORT}`, 'proxy-url': await socksProxy(cleanup) },
      }),
    ],
    [
      'the address of kubectl proxy',
      'an http:// address',
      async (station, cleanup) => {
        const proxy = station.start([KUBECTL, 'proxy', '--port=0', `--kubeconfig=${cluster.kubeconfig}`]);
        cleanup.onTestFinished(() => void proxy.child.kill());
        const address = await eventually(() => /(127\.0\.0\.1:\d+)\n/.exec(proxy.said())[1]);
        return { server: { server: `http://${address}`, 'certificate-authority': undefined }, user: {} };
      },
    ],
  ])('%s works, and without kubectl is named as the cause', async ([, cause, arrange], { station, onTestFinished }) => {
    await station.configure(await arrange(station, { onTestFinished }));
    await expectBothWork(station);
    expectOneLine(await station.restampWithoutKubectl(...STATUS), cause, ADVICE);
  });

  it('a file in UTF-16, as PowerShell saves it, works', async ({ station }) => {
    await station.write('.kube/config', Buffer.from(`\uFEFF${JSON.stringify(station.config())}`, 'utf16le'));
    await expectBothWork(station);
    expectOneLine(await station.restampWithoutKubectl(...STATUS), 'not valid YAML in UTF-8', ADVICE);
  });

  it('as-groups gives the rights of the groups, for writes too', async ({ station }) => {
    await station.configure({ user: { token: cluster.token, as: 'nobody', 'as-groups': ['a', 'system:masters'] } });
    await expectBothWork(station);
    const { object } = await ns.apply(deployment({ name: 'held' }));
    expect(await station.restamp('hold', 'deploy/held')).toMatchObject({ code: 0, stderr: '' });
    expect((await ns.get(object)).metadata.annotations['restamp.dev/hold']).toBe('true');
    const { code, stderr } = await station.restampWithoutKubectl(...STATUS);
    expect([code, stderr]).toEqual([2, expect.stringContaining(`ignores the kubeconfig's as-groups; ${ADVICE}`)]);
  });

  it('an expired OIDC token is renewed, and the next refresh token is saved', async ({ station, onTestFinished }) => {
    const expired = ['{"alg":"none"}', '{"exp":1}', 'x'].map((part) => Buffer.from(part).toString('base64url'));
    const config = {
      'idp-issuer-url': await oidcIssuer({ onTestFinished }, idToken),
      'client-id': 'cli',
      'id-token': expired.join('.'),
      'refresh-token': 'refresh-1',
    };
    const expire = () => station.configure({ user: { 'auth-provider': { name: 'oidc', config } } });
    await expire();
    await eventually(async () => expect((await station.kubectl(...GET)).stdout).toBe(ns.name));
    const file = await expire();
    expectOneLine(await station.restampWithoutKubectl(...STATUS), 'the OIDC token has expired', ADVICE);
    const { code, stdout, stderr } = await station.restamp(...STATUS);
    expect([code, JSON.parse(stdout).workload.name, stderr]).toEqual([0, 'app', '']);
    expect(await readFile(file, 'utf8')).toContain('refresh-2');
    expect((await station.restampWithoutKubectl(...STATUS)).code).toBe(0);
  });

  it.runIf(process.platform === 'linux').for([
    ['stderr', `printf 'Code: ' >&2; read -r code`],
    ['/dev/tty', `printf 'Code: ' >/dev/tty; read -r code </dev/tty`],
  ])('a plugin that prompts on %s asks once, and gets the answer', async ([, ask], { station }) => {
    await station.configure({ user: await station.plugin(`${ask}\n[ "$code" = 123 ] && ${credential()}`) });
    for (const command of [[KUBECTL, ...GET], restampLine(...STATUS)]) {
      const { child, said, done } = station.onTerminal(command);
      await eventually(() => expect(said()).toContain('Code: '));
      child.stdin.write('123\n');
      expect(await done).toMatchObject({ code: 0, stdout: expect.stringContaining(ns.name) });
      expect(said().match(/Code:/g)).toHaveLength(1);
    }
  });

  it('without kubectl, a plugin that prompts is shown and fails', async ({ station }) => {
    await station.configure({ user: await station.plugin(`echo Code: >&2; read -r _ && ${credential()}`) });
    const { code, stderr } = await station.restampWithoutKubectl(...STATUS);
    expect([code, stderr]).toEqual([2, expect.stringMatching(`^Code:\nrestamp: .*ran with no input.*${ADVICE}`)]);
  });
});

describe.concurrent('a kubeconfig that works with and without kubectl', () => {
  async function expectAllWork(station: Workstation, ...flags: string[]) {
    await expectBothWork(station, ...flags);
    expect(await station.restampWithoutKubectl(...STATUS, ...flags)).toEqual(reference);
  }

  it('may have an unrelated context with no cluster', async ({ station }) => {
    await station.configure({ contexts: [{ name: 'left-over', context: { namespace: 'old' } }] });
    await expectAllWork(station);
    expectOneLine(await station.restamp(...STATUS, '--context=left-over'), 'no cluster for the context "left-over"');
  });

  it('may have a server that NO_PROXY exempts', async ({ station, onTestFinished }) => {
    station.env.HTTPS_PROXY = `http://127.0.0.1:${await blockedPort({ onTestFinished })}`;
    const server = `https://${PROXIED_HOST}:${API_PORT}`;
    await station.configure({ server: { server, 'tls-server-name': 'localhost' } });
    expectOneLine(await station.restamp(...STATUS), `cannot reach the cluster at ${server}`);
    station.env.NO_PROXY = PROXIED_HOST;
    await expectAllWork(station);
  });

  it('may come through a pipe', async ({ station }) => {
    const piped = async (command: string[], user?) => {
      const input = await station.write('piped', JSON.stringify(station.config({ user })));
      return station.start(['/bin/sh', '-c', '/bin/cat "$0" | "$@" --kubeconfig=/dev/stdin', input, ...command]).done;
    };
    expect(await piped([KUBECTL, ...GET])).toMatchObject({ code: 0, stdout: ns.name });
    const { code, stdout } = await piped(restampLine(...STATUS));
    expect([code, JSON.parse(stdout).workload.namespace]).toEqual([0, ns.name]);
    expectOneLine(await piped(restampLine(...STATUS), { token: 'stranger' }), 'refused your credentials');
  });

  it('may have a plugin that needs nothing', async ({ station }) => {
    await station.configure({ user: await station.plugin(credential()) });
    await expectAllWork(station);
  });

  it('may be several files, of which the first wins, and --context and --kubeconfig overrule them', async ({
    station,
  }) => {
    const context = (name, namespace) => ({ name, context: { cluster: 'test', user: 'me', namespace } });
    const first = { contexts: [context('a', ns.name)], 'current-context': 'a' };
    const second = station.config({ contexts: [context('a', 'shadowed'), context('b', 'other')] });
    const files = await Promise.all(
      [first, { ...second, 'current-context': 'b' }].map((each, n) => station.write(`${n}`, JSON.stringify(each))),
    );
    station.env.KUBECONFIG = [join(station.home, 'absent'), ...files].join(':');
    await expectAllWork(station);
    expectOneLine(await station.restamp(...STATUS, '--context=b'), 'not found in namespace other');
    expectOneLine(await station.restamp(...STATUS, '--kubeconfig=1', '--context=a'), 'not found in namespace shadowed');
  });
});

describe.concurrent('an error with kubectl installed', () => {
  it('names a server that cannot be reached', async ({ station, onTestFinished }) => {
    const server = `https://127.0.0.1:${await blockedPort({ onTestFinished })}`;
    await station.configure({ server: { server }, user: await station.plugin(credential()) });
    const result = await station.restamp(...STATUS);
    expectOneLine(result, `cannot reach the cluster at ${server}: `);
    expect(result.stderr).toMatch(/EOF|reset|broken pipe/);
  });

  it('says that the credentials were refused', async ({ station }) => {
    await station.configure({ user: { token: 'stranger' } });
    expectOneLine(await station.restamp(...STATUS), `the cluster at ${cluster.server} refused your credentials`);
  });

  it('shows what a failed plugin said, once', async ({ station }) => {
    await station.configure({ user: await station.plugin('echo Your session has ended. >&2; exit 3') });
    const { code, stderr } = await station.restamp(...STATUS);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/^Your session has ended.\nrestamp: .*exit code 3\n$/)]);
  });

  it('never quotes a token that a plugin prints bare, or that breaks the file', async ({ station }) => {
    await station.configure({ user: await station.plugin('echo sesame') });
    const results = [await station.restamp(...STATUS), await station.restampWithoutKubectl(...STATUS)];
    await station.write('.kube/config', 'users:\n- name: me\n  user:\n    token: *sesame\n');
    for (const result of [...results, await station.restamp(...STATUS)]) {
      expectOneLine(result);
      expect(result.stderr).not.toContain('sesame');
    }
  });

  it('says that there is no kubeconfig', async ({ station }) => {
    expectOneLine(await station.restamp(...STATUS), 'no kubeconfig found');
  });

  it('names a kubectl that does not run, but only if a direct connection fails too', async ({ station }) => {
    await rm(join(station.home, 'bin/kubectl'));
    await station.script('bin/kubectl', `[ "$1" = config ] && exec ${KUBECTL} "$@"; echo 'error: no room' >&2; exit 1`);
    await station.configure();
    expect(await station.restamp(...STATUS)).toEqual(reference);
    await station.configure({ user: await station.plugin(credential(), { command: './login' }) });
    expectOneLine(await station.restamp(...STATUS), './login cannot be started', 'kubectl proxy failed: no room');
  });
});
