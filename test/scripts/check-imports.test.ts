import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../../scripts/control-plane/processes.ts';

async function check(files) {
  const { dir, remove } = await scratchFolder('imports');
  onTestFinished(remove);
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, file)), { recursive: true });
    writeFileSync(join(dir, file), text);
  }
  return spawnSync(process.execPath, ['--import', 'tsx', 'scripts/check-imports.ts', dir], { encoding: 'utf8' });
}

test('imports that point towards core and kube pass', async () => {
  const result = await check({
    'core/a.ts': "import { createHash } from 'node:crypto';\nimport { b } from './b.ts';",
    'kube/a.ts': "import 'node:https';\nimport { findUses } from '../core/source/uses.ts';",
    'canary/routers/a.ts': "import { parse } from '../../admission/review.ts';",
  });
  expect(result).toMatchObject({ status: 0, stderr: '' });
});

test('every import against the direction fails the check, however it is written', async () => {
  const result = await check({
    'core/io.ts': "import { readFile } from 'node:fs/promises';",
    'core/types.ts': "import type {\n  Client,\n} from '../kube/client.ts';",
    'kube/stamps.ts': "export * from '../sources/assess.ts';",
    'sources/lazy.ts': "const server = await import('../admission/server.ts');",
    'pinning/cycle.ts': "import '../controller/queue.ts';",
    'cli/escape.ts': "import { serve } from '../../scripts/serve.ts';",
    'misc/a.ts': '',
  });
  expect(result.status).toBe(1);
  expect(result.stderr.trim().split('\n').toSorted()).toEqual([
    expect.stringContaining('cli/escape.ts imports ../../scripts/serve.ts'),
    expect.stringContaining('core/io.ts imports node:fs/promises, but core does no I/O'),
    'core/types.ts imports ../kube/client.ts, but core may import no other folder',
    'kube/stamps.ts imports ../sources/assess.ts, but kube may import only core',
    expect.stringContaining('misc/a.ts is in none of the folders'),
    expect.stringContaining('pinning/cycle.ts imports ../controller/queue.ts'),
    expect.stringContaining('sources/lazy.ts imports ../admission/server.ts'),
  ]);
});

test('a folder without source fails the check', async () => {
  expect(await check({})).toMatchObject({ status: 1, stderr: expect.stringContaining('holds no TypeScript') });
});
