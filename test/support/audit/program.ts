import { execFile } from 'node:child_process';
import { BUILT_FILE } from '../../../scripts/serve.ts';

/** Runs the built `restamp audit`. It sees no kubeconfig but this one. */
export function runAudit(kubeconfig: string, ...args: string[]) {
  const command = [BUILT_FILE, 'audit', '--kubeconfig', kubeconfig, ...args];
  return new Promise((resolve) => {
    execFile(process.execPath, command, { env: {}, maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}
