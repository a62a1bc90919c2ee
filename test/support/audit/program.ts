import { execFile } from 'node:child_process';
import { BUILT_FILE } from '../../../scripts/serve.ts';

export const runAudit = (kubeconfig: string, ...args: string[]) => runCommand('audit', kubeconfig, ...args);

/** Runs a command of the built program. It sees no kubeconfig but this one. */
export function runCommand(name: string, kubeconfig: string, ...args: string[]) {
  const command = [BUILT_FILE, name, '--kubeconfig', kubeconfig, ...args];
  return new Promise((resolve) => {
    execFile(process.execPath, command, { env: {}, maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}
