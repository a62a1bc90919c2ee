import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { expect, inject } from 'vitest';
import { BUILT_FILE } from '../../../scripts/serve.ts';
import { cluster } from '../../cluster/support/api.ts';

export const KUBECTL = inject('programs').kubectl;
export const EXEC_API = 'client.authentication.k8s.io/v1';

/** The last line of a credential plugin that succeeds. */
export function credential(token = cluster.token) {
  return `echo '${JSON.stringify({ apiVersion: EXEC_API, kind: 'ExecCredential', status: { token } })}'`;
}

/** A user's machine: a home folder, a temporary folder, and a PATH that holds only the test's kubectl. */
export class Workstation {
  readonly env: Record<string, string>;

  static async create(namespace: string) {
    const station = new Workstation(await mkdtemp(join(cluster.dir, 'user-')), namespace);
    await Promise.all(['bin', 'tmp', '.kube'].map((name) => mkdir(join(station.home, name))));
    await symlink(KUBECTL, join(station.home, 'bin', 'kubectl'));
    return station;
  }

  private constructor(
    readonly home: string,
    readonly namespace: string,
  ) {
    this.env = { HOME: home, PATH: join(home, 'bin'), TMPDIR: join(home, 'tmp') };
  }

  async write(name: string, content: string | Buffer) {
    const file = join(this.home, name);
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, content, { mode: 0o700 });
    return file;
  }

  script(name: string, body: string) {
    return this.write(name, `#!/bin/sh\n${body}\n`);
  }

  /** Writes a credential plugin beside the kubeconfig, and returns the user that runs it. */
  async plugin(body: string, fields = {}) {
    const command = await this.script('.kube/login', body);
    return { exec: { apiVersion: EXEC_API, command, interactiveMode: 'IfAvailable', ...fields } };
  }

  /** A kubeconfig for the test cluster and this namespace, with these changes. */
  config({ server = {}, user = { token: cluster.token }, contexts = [] } = {}) {
    return {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [
        { name: 'test', cluster: { server: cluster.server, 'certificate-authority': cluster.caFile, ...server } },
      ],
      users: [{ name: 'me', user }],
      contexts: [...contexts, { name: 'test', context: { cluster: 'test', user: 'me', namespace: this.namespace } }],
      'current-context': 'test',
    };
  }

  configure(changes?) {
    return this.write('.kube/config', JSON.stringify(this.config(changes)));
  }

  /** `said()` is its output so far, and `done` its result, which must not hold the token. */
  start([program, ...args]: string[], env = {}, options = {}) {
    const child = spawn(program, args, { env: { ...this.env, ...env }, cwd: this.home, ...options });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) child[name].on('data', (chunk) => (output[name] += chunk));
    const said = () => output.stdout + output.stderr;
    const done = once(child, 'close').then(([code, signal]) => {
      expect(said()).not.toContain(cluster.token);
      return { code: signal ?? code, ...output };
    });
    return { child, said, done };
  }

  kubectl(...args: string[]) {
    return this.start([KUBECTL, ...args]).done;
  }

  restamp(...args: string[]) {
    return this.start(restampLine(...args)).done;
  }

  restampWithoutKubectl(...args: string[]) {
    return this.start(restampLine(...args), { PATH: '' }).done;
  }

  /** Runs a command on a terminal that util-linux's `script` makes. */
  onTerminal(command: string[]) {
    return this.start(['/usr/bin/script', '-qec', command.map((word) => `'${word}'`).join(' '), '/dev/null']);
  }
}

export function restampLine(...args: string[]) {
  return [process.execPath, BUILT_FILE, ...args];
}
