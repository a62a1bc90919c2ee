import { execFile } from 'node:child_process';
import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { cached, thisMachine, type Machine } from './control-plane/cache.ts';
import { scratchFolder } from './control-plane/processes.ts';

/** The release that users upgrade from. */
const COMMIT = '1b96d4d9e6df6b6a7d4749bc1b1b6fd0c08e14c4';
const SHORT = COMMIT.slice(0, 7);
const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** Builds the released commit from git history, once, and returns its `restamp.js`. */
export async function findReleased(machine: Machine = thisMachine(), repository: string = ROOT): Promise<string> {
  const bin = await cached(`restamp-${SHORT}`, machine, async (prefix) => {
    await requireCommit(repository, machine);
    machine.progress(`Building the released commit ${SHORT} (once)`);
    const { dir, remove } = await scratchFolder('released');
    try {
      const archive = join(dir, 'source.tar');
      await run('git', ['archive', '--output', archive, COMMIT], repository, machine);
      await run('tar', ['-xf', archive], dir, machine);
      await run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'], dir, machine);
      await run('npm', ['run', 'build'], dir, machine);
      await cp(join(dir, 'dist'), join(prefix, 'bin'), { recursive: true });
      // The bundle is an ES module, wherever the cache is.
      await writeFile(join(prefix, 'package.json'), JSON.stringify({ type: 'module' }));
    } finally {
      await remove();
    }
  });
  return join(bin, 'restamp.js');
}

/** Unpacks the released commit's chart into `dir`, and returns the chart's folder. */
export async function unpackReleasedChart(dir: string, machine: Machine = thisMachine()): Promise<string> {
  await requireCommit(ROOT, machine);
  const archive = join(dir, 'chart.tar');
  await run('git', ['archive', '--output', archive, COMMIT, 'deploy/chart'], ROOT, machine);
  await run('tar', ['-xf', archive], dir, machine);
  return join(dir, 'deploy/chart');
}

async function requireCommit(repository: string, machine: Machine): Promise<void> {
  const git = (...args: string[]): Promise<string> => run('git', args, repository, machine);
  const problem = (why: string, cause: unknown): Error =>
    new Error(`Cannot build the released commit ${SHORT}: ${why}`, { cause });
  const shallow = await git('rev-parse', '--is-shallow-repository').catch((error: unknown) => {
    throw problem(`there is no git history here. Install git and work in a full clone. ${String(error)}`, error);
  });
  await git('cat-file', '-e', `${COMMIT}^{commit}`).catch((error: unknown) => {
    throw shallow.trim() === 'true'
      ? problem('this clone is shallow. Run `git fetch --unshallow`.', error)
      : problem("this repository's history lacks it. Work in a full clone of Restamp.", error);
  });
}

async function run(program: string, args: readonly string[], cwd: string, { env }: Machine): Promise<string> {
  return (await promisify(execFile)(program, args, { cwd, env })).stdout;
}
