import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { BUILT_IN_KINDS } from '../../src/core/workload/kinds.ts';
import { checkManifests } from '../../src/report/check.ts';
import { ManifestError } from '../../src/sources/manifest-files.ts';
import { readManifests } from '../../src/sources/manifests.ts';
import { scratch } from '../support/serve/scratch.ts';
import { budget, damaged, SECRET_VALUE, soundWorkload, soupOf, SOURCES } from './arbitraries.ts';

const OPTIONS = { selects: () => true, acceptsAbsent: () => false, kinds: BUILT_IN_KINDS, settings: {} };

const TAGS = 'binary set omap pairs timestamp int float bool null merge map seq str'.split(' ');
const SYNTAX = [
  ...TAGS.map((tag) => `!!${tag} `),
  ...'&a |*a|<<: |? |: |- |\n|\n  |\t|\n---\n|\n...\n|%YAML 1.2\n|%TAG ! !\n|>\n'.split('|'),
  ...'[ ] { } {{ , " \' # \\ ! | >+9 \\U99999999 0o7 0x_ 1:30 .nan 2024-13-45 \0 \ufeff'.split(' '),
];

/** Reading and checking end in a report, or in an error with a place. Neither quotes the Secret. */
async function expectOrderlyEnd(file: string, content: string) {
  await writeFile(file, content);
  const lines = content.split(/\r\n?|\n/).length;
  try {
    const report = await checkManifests(await readManifests([file]), OPTIONS);
    expect(JSON.stringify(report)).not.toContain(SECRET_VALUE);
    expect(report.findings.filter(({ line }) => !(line >= 1 && line <= lines))).toEqual([]);
  } catch (error) {
    if (!(error instanceof ManifestError)) throw error;
    expect(error.message.slice(file.length)).toMatch(/^:[1-9]\d*: [ -~]+$/);
    expect(error.message).not.toContain(SECRET_VALUE);
  }
}

test('YAML with stray syntax gives a report or an error with its line', async () => {
  const file = join(await scratch(), 'fuzz.yaml');
  const splices = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(1), soupOf(SYNTAX)), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(splices, (edits) => {
    const tokens = SOURCES.split(/(?<=\s)/);
    for (const [at, removed, text] of edits) tokens.splice(at % tokens.length, removed, text);
    return expectOrderlyEnd(file, tokens.join(''));
  });
  await fc.assert(property, budget(200));
});

test('damaged objects give a report or an error with its line', async () => {
  const file = join(await scratch(), 'fuzz.yaml');
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { a: SECRET_VALUE } };
  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'app' }, binaryData: { a: 'AA==' } };
  const list = soundWorkload.map((workload) => ({ kind: 'List', items: [secret, configMap, workload] }));
  const property = fc.asyncProperty(damaged(list), fc.boolean(), (value, json) =>
    expectOrderlyEnd(file, json ? JSON.stringify(value) : stringify(value)),
  );
  await fc.assert(property, budget(100));
});
