import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { ControlPlane } from '../control-plane/control-plane.ts';
import { showCommand, showOutput } from './narration.ts';

/** Runs kubectl with space-separated arguments, and returns its output and then its warnings. */
export type Kubectl = (command: string) => Promise<string>;

export function kubectlFor(binary: string, cluster: ControlPlane): Kubectl {
  const own = [`--kubeconfig=${cluster.kubeconfig}`, `--cache-dir=${join(cluster.dir, 'kubectl-cache')}`];
  return async (command) => {
    // The user's kuberc could change what these commands do.
    const options = { cwd: cluster.dir, env: { ...process.env, KUBERC: 'off' } };
    const { stdout, stderr } = await promisify(execFile)(binary, [...own, ...command.split(' ')], options);
    return stdout + stderr;
  };
}

export async function show(kubectl: Kubectl, command: string): Promise<string> {
  showCommand(`kubectl ${command.split(' ').map(shellWord).join(' ')}`);
  const output = await kubectl(command);
  showOutput(output);
  return output;
}

export function shellWord(text: string): string {
  return /^[\w./=:,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
