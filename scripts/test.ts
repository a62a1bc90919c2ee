// `npm test`: runs the projects `unit` and `cluster`. The cluster tests often wait, so the unit tests that only compute
// run beside them, on the CPU time that they leave. With arguments, which go to vitest, all is one plain run instead.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The tests in these folders use no clock or a fake one, so they pass however little CPU time they get. */
const CLOCKLESS = ['controller/', 'core/', 'rollout/'];

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const VITEST = [process.execPath, 'node_modules/vitest/vitest.mjs', 'run'];
const REPORTERS = ['--reporter=default', '--reporter=./scripts/failure-reporter.ts'];

const children: ChildProcess[] = [];
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.once(signal, () => {
    for (const child of children) child.kill(signal);
    process.kill(process.pid, signal);
  });
}

/** Resolves with whether the command succeeded. Its output goes to `collect`, if that is given. */
async function run([program = '', ...args]: readonly string[], collect?: (chunk: Buffer) => void): Promise<boolean> {
  const child = spawn(program, args, { cwd: ROOT, stdio: collect ? ['ignore', 'pipe', 'pipe'] : 'inherit' });
  children.push(child);
  if (collect) for (const stream of [child.stdout, child.stderr]) stream?.on('data', collect);
  await once(child, 'close');
  return child.exitCode === 0;
}

function unitTests(entries: readonly string[]): string[] {
  return [...VITEST, ...REPORTERS, '--project=unit', ...entries.map((entry) => `test/${entry}`)];
}

async function runInParts(): Promise<boolean> {
  const folder = mkdtempSync(join(tmpdir(), 'restamp-failures-'));
  const failures = (process.env.RESTAMP_FAILURES_FILE = join(folder, 'list'));
  writeFileSync(failures, '');
  const failed: string[] = [];
  const part = async (name: string, work: () => Promise<boolean>): Promise<void> => {
    console.log(`\n--- ${name}`);
    if (!(await work())) failed.push(name);
  };
  const others = readdirSync(`${ROOT}test`, { withFileTypes: true })
    .map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name))
    .filter((entry) => !CLOCKLESS.includes(entry));

  await part('Unit tests that may use real time', () => run(unitTests(others)));
  const output: Buffer[] = [];
  const patience = ['--testTimeout=300000', '--hookTimeout=300000'];
  const beside = run(['nice', ...unitTests(CLOCKLESS), ...patience], (chunk) => output.push(chunk));
  await part('Cluster tests', () => run([...VITEST, ...REPORTERS, '--project=cluster']));
  await part('Unit tests that ran beside the cluster tests', () =>
    beside.finally(() => process.stdout.write(Buffer.concat(output))),
  );

  console.log(failed.length === 0 ? 'All three parts passed.' : failed.map((name) => `FAILED: ${name}`).join('\n'));
  process.stdout.write(readFileSync(failures));
  rmSync(folder, { recursive: true });
  return failed.length === 0;
}

const args = process.argv.slice(2);
const passed = await (args.length > 0
  ? run([...VITEST, '--project=unit', '--project=cluster', ...args])
  : runInParts());
process.exitCode = passed ? 0 : 1;
