import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { findReleased } from '../../scripts/released.ts';
import { scratch } from '../support/serve/scratch.ts';

async function emptyMachine() {
  const dir = await scratch();
  const env = { PATH: process.env.PATH, HOME: dir, GIT_CEILING_DIRECTORIES: join(dir, '..') };
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  const git = (...args) => execFileSync('git', [...author, ...args], { cwd: dir, env, stdio: 'ignore' });
  return { dir, git, machine: { env, cacheDir: join(dir, 'cache'), progress: () => undefined } };
}

it('says that building the release needs a clone, where there is no git history', async () => {
  const { dir, machine } = await emptyMachine();
  await expect(findReleased(machine, dir)).rejects.toThrow('there is no git history here');
});

it('tells a shallow clone from a history that lacks the release', async () => {
  const { dir, git, machine } = await emptyMachine();
  git('init');
  for (const message of ['first', 'second']) git('commit', '--allow-empty', '--message', message);
  git('clone', '--depth', '1', `file://${dir}`, 'shallow');
  await expect(findReleased(machine, join(dir, 'shallow'))).rejects.toThrow('git fetch --unshallow');
  await expect(findReleased(machine, dir)).rejects.toThrow('history lacks it');
});
