import { spawnSync } from 'node:child_process';
import { BUILT_FILE } from '../../scripts/serve.ts';

/** Runs the built `restamp check`, with this standard input. */
export function check(args: string[], input: string | Buffer = '', cwd?: string) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [BUILT_FILE, 'check', ...args], {
    input,
    cwd,
    env: {},
    encoding: 'utf8',
    maxBuffer: 1 << 26,
  });
  return { status, stdout, stderr };
}

export function findingsIn(input: string | Buffer, ...flags: string[]) {
  return JSON.parse(check(['-', '-o', 'json', ...flags], input).stdout).findings;
}

export function codesIn(input: string, ...flags: string[]) {
  return findingsIn(input, ...flags).map(({ code }) => code);
}

export const documents = (...parts: string[]) => parts.join('---\n');

export function configMap(metadata = 'name: app') {
  return `apiVersion: v1\nkind: ConfigMap\nmetadata: {${metadata}}\ndata: {level: info}\n`;
}

/** The reference is at line 11, column 17. */
export function deployment(metadata = 'name: web', reference = 'configMapRef') {
  return `apiVersion: apps/v1
kind: Deployment
metadata: {${metadata}}
spec:
  template:
    spec:
      containers:
        - name: main
          envFrom:
            - ${reference}:
                name: app
`;
}
