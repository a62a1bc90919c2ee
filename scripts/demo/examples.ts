import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { say } from './narration.ts';

export const EXAMPLES = fileURLToPath(new URL('../../examples', import.meta.url));
export const CONFIG_STAMP = 'configmap.restamp.dev/web-config';

interface Edit {
  /** Relative to examples/. */
  readonly file: string;
  readonly from: string;
  readonly to: string;
}

export const CONSUMED_EDIT = { file: 'config.yaml', from: 'Hello', to: 'Hello again' };
export const UNUSED_EDIT = { file: 'config.yaml', from: 'the web team', to: 'the platform team' };
export const BREAKING_EDIT = { file: 'shared/config.yaml', from: '5432', to: '6432x' };
export const FIXING_EDIT = { file: 'shared/config.yaml', from: '6432x', to: '6432' };

/** The demo edits a copy at `dir/examples`, so the checkout stays clean. */
export async function copyExamples(dir: string): Promise<string> {
  await cp(EXAMPLES, join(dir, 'examples'), { recursive: true });
  return join(dir, 'examples');
}

export async function editConfig(examples: string, { file, from, to }: Edit): Promise<void> {
  const path = join(examples, file);
  const text = await readFile(path, 'utf8');
  if (!text.includes(from)) throw new Error(`examples/${file} no longer holds "${from}"`);
  await writeFile(path, text.replace(from, to));
  say(`In a copy of examples/${file}, "${from}" becomes "${to}".`);
}
