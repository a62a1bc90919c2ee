import { expect, test } from 'vitest';
import { compilePatterns, matching } from '../../../src/core/settings/patterns.ts';

function compile(...expressions) {
  const problems: string[] = [];
  return { patterns: compilePatterns('configmap', expressions, (problem) => problems.push(problem)), problems };
}

const sources = (count, name) => Array.from({ length: count }, (_, index) => `configmap/${name}${index}` as const);

test.each([
  '(.?){1000}'.repeat(24),
  '((a?){30}){30}',
  '(abcdefgh)\\Q\\E{1000}',
  '(abcdefgh)(?i){0,1000}',
  '.{1000}'.repeat(5),
  `(?i)${'[B-\\x{1e942}]'.repeat(5)}`,
  '\\pL'.repeat(5),
])('%s is refused before it is compiled, and the next pattern still counts', (expression) => {
  const { patterns, problems } = compile(expression, 'app-.*');
  expect(problems).toEqual([expect.stringContaining('makes the patterns too large')]);
  expect(matching(patterns, ['configmap/app-1', 'configmap/abc'])).toEqual(['configmap/app-1']);
});

test('patterns that are each within the limit share it', () => {
  const { patterns, problems } = compile(...Array.from({ length: 50 }, () => '.{900}'));
  expect([patterns.length, problems.length]).toEqual([4, 46]);
});

test.each([
  ['app-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}', 'app-01234567-0123-0123-0123-0123456789ab'],
  ['apps?-.*', 'app-1'],
  ['app-.*|db-.*', 'db-1'],
  ['app(?i)*-1', 'ap-1'],
  ['\\p{Ll}+', 'app'],
])('%s matches %s', (expression, name) => {
  const { patterns, problems } = compile(expression);
  expect(problems).toEqual([]);
  expect(matching(patterns, [`configmap/${name}`, `secret/${name}`])).toEqual([`configmap/${name}`]);
});

test('a costly pattern is not matched against many long names', () => {
  const { patterns } = compile('(.*){250}x');
  expect(matching(patterns, sources(2, 'a'.repeat(240)))).toEqual([]);
  expect(matching(patterns, sources(100, 'a'.repeat(240)))).toBeUndefined();
});

test('fifty ordinary patterns are matched against ten thousand names', () => {
  const { patterns } = compile(...Array.from({ length: 50 }, (_, index) => `team${index}-app-.*`));
  expect(matching(patterns, [...sources(10_000, 'sh.helm.release.v1.web.v'), 'configmap/team7-app-1'])).toEqual([
    'configmap/team7-app-1',
  ]);
});
