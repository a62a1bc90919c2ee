import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';

const at = (path) => new URL(`../${path}`, import.meta.url);

test.each(readdirSync(at('src')))('each test file under test/%s is named after a source file', (folder) => {
  const files = existsSync(at(`test/${folder}`)) ? readdirSync(at(`test/${folder}`), { recursive: true }) : [];
  const subjects = files
    .filter((file) => file.endsWith('.ts'))
    .map((file) => file.replace(/(\.[a-z-]+)?\.test\.ts$/, '.ts'));
  expect(subjects.filter((file) => !existsSync(at(`src/${folder}/${file}`)))).toEqual([]);
});
