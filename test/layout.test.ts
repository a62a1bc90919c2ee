import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const at = (path) => new URL(`../${path}`, import.meta.url);

test.each(readdirSync(at('src')))('each test file under test/%s is named after a source file', (folder) => {
  const files = existsSync(at(`test/${folder}`)) ? readdirSync(at(`test/${folder}`), { recursive: true }) : [];
  const subjects = files
    .filter((file) => file.endsWith('.ts'))
    .map((file) => file.replace(/(\.[a-z-]+)?\.test\.ts$/, '.ts'));
  expect(subjects.filter((file) => !existsSync(at(`src/${folder}/${file}`)))).toEqual([]);
});

/** The text of each call of a function that repeats its check, up to the matching parenthesis. */
function repeatedChecks(code) {
  return [...code.matchAll(/\b(?:eventually|patiently|waitFor|until)(?=\()/g)].map(({ index }) => {
    let depth = 0;
    for (const { 0: mark, index: offset } of code.slice(index).matchAll(/[()]/g))
      if ((depth += mark === '(' ? 1 : -1) === 0) return code.slice(index, index + offset + 1);
    return code.slice(index);
  });
}

// `failureOf` in test/cluster/support/eventually.ts says why, and takes their place.
test('no check that is repeated until it passes uses rejects or resolves', () => {
  const files = readdirSync(at('test'), { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));
  const checks = files.flatMap((file) => repeatedChecks(readFileSync(at(`test/${file}`), 'utf8')));
  expect(checks.length).toBeGreaterThan(100);
  expect(checks.filter((check) => /\.(rejects|resolves)\b/.test(check))).toEqual([]);
});
