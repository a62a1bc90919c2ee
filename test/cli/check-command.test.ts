import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { scratch } from '../support/serve/scratch.ts';
import { check, codesIn, configMap, deployment, documents, findingsIn } from '../support/check.ts';

const SECRET = 'apiVersion: v1\nkind: Secret\nmetadata: {name: app}\n';
const CLEAN = documents(deployment(), configMap());

test.each([
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['a byte-order mark', `\ufeff${CLEAN}`],
  ["PowerShell's UTF-16", Buffer.from(`\ufeff${CLEAN.replaceAll('\n', '\r\n')}`, 'utf16le')],
])('%s changes no finding and no place', (_, input) => {
  expect(findingsIn(input)).toEqual(findingsIn(CLEAN));
});

test.each([
  ['a JSON stream', (objects) => objects.map((each) => JSON.stringify(each, null, 2)).join('\n')],
  ['a JSON List', (items) => JSON.stringify({ kind: 'List', items }, null, '\t')],
])('a finding in %s points at the use', (_, write) => {
  const input = write([parse(configMap('name: other')), parse(deployment())]);
  const [{ line, column }] = findingsIn(input);
  expect(input.split('\n')[line - 1].slice(column - 1)).toBe('"name": "app"');
});

test('in a folder, what is no manifest is skipped, and a file named twice is read once', async () => {
  const dir = await scratch({
    'a.yaml': configMap(),
    'b.yaml': deployment(),
    'Chart.yaml': 'apiVersion: v1\nname: chart\n',
    'service.yaml': 'apiVersion: v1\nkind: Service\nmetadata: {name: web}\n',
    'tsconfig.json': '{ // a comment: {\n',
    'legacy.yml': Buffer.from('café: [', 'latin1'),
  });
  expect(check(['.', 'b.yaml'], '', dir)).toEqual({
    status: 0,
    stdout: 'Checked 1 workload: no findings.\n',
    stderr: '',
  });
});

const bomb = (level: (alias: string) => string) =>
  `a0: &a0 {k: v}\n${Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} ${level(`*a${n}`)}\n`).join('')}`;

test.each([
  [
    'a template as a value',
    deployment().replace('name: app', 'name: {{ .Values.name }}'),
    /:11: an unrendered template/,
  ],
  ['a template within a name', deployment().replace('name: app', 'name: app-{{ .Values.x }}'), /:11: an unrendered/],
  ['a quoted template as a name', deployment('name: "{{ .Release.Name }}"'), /:3: an unrendered/],
  ['a template action', `${configMap()}{{- if .Values.on }}\n`, /:5: an unrendered/],
  ['a tab', `${SECRET}stringData:\n\tkey: value\n`, /:5: not valid YAML \(a tab/],
  ['a broken second JSON object', `${JSON.stringify(parse(configMap()))}\n{"kind":\n "a" "b"}`, /:3: not valid YAML/],
  ['a misspelt kind', configMap().replace('ConfigMap', 'Configmap'), /:2: unknown kind "Configmap"; write ConfigMap/],
  ['no kind', deployment().replace('kind: Deployment\n', ''), /:1: the object has no kind/],
  ['a source with no name', configMap('name: null'), /:3: the ConfigMap has no metadata.name/],
  ['a workload with a number for a name', deployment('name: 2048'), /:3: the Deployment has no metadata.name/],
  ['an unquoted setting', deployment('name: web, annotations: {restamp.dev/hold: true}'), /:3: annotation .* quote/],
  ['an alias bomb', bomb((alias) => `[${alias}, ${alias}]`), /:\d+: aliases expand/],
  ['a merge bomb', bomb((alias) => `{<<: [${alias}, ${alias}]}`), /:\d+: aliases expand/],
  ['a circular alias', 'kind: List\nitems: &a [*a]\n', /:2: not valid YAML \(an alias/],
  ['deep brackets', '['.repeat(100_000), /:1: nested over/],
  ['depth made of aliases', bomb((alias) => '['.repeat(150) + alias + ']'.repeat(150)), /:\d+: nested over/],
  ['deep lists', '- '.repeat(100_000), /:1: nested over/],
  ['over 64 MiB', Buffer.alloc(65 * 1024 * 1024, '#'), /: larger than 64 MiB/],
  ['nothing', '', /no Kubernetes objects in standard input/],
])('%s gets one line and exit 2', (_, input, message) => {
  const { status, stdout, stderr } = check(['-'], input);
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr).toMatch(/^restamp: .*\n$/);
  expect(stderr).toMatch(message);
});

test.each([
  ['data: {key: sesame!}', /:4: a value under data of Secret "app" is not base64; encode it, or move it to stringData/],
  ['data: {key: sesame}', /:4: .* is not base64/],
  ['data: {key:sesame: 1}', /:4: .* is not text/],
  ['data: sesame', /:4: .* must map keys to values/],
  ['stringData: {key: "sesame}', /:4: not valid YAML/],
  ['stringData: {key: "\\qsesame"}', /:4: not valid YAML/],
  ['stringData: {key: *sesame}', /:4: not valid YAML/],
  ['stringData: {key: @sesame}', /:4: not valid YAML/],
  ['stringData:\n  key: |sesame\n    x', /:5: not valid YAML/],
  ['stringData: {[sesame]: x}', /:4: a key is a list/],
  ['stringData: {<<: sesame}', /:4: not valid YAML/],
  // The YAML library warns of these, quoting them.
  ['stringData: {key: !sesame x}', /^$/],
  ['stringData: {key: !!int sesame}', /^$/],
  ['stringData: {key: x}\n...\n%sesame\n---', /^$/],
])('a Secret with %j is never quoted', (body, message) => {
  const { stdout, stderr } = check(['-'], documents(`${SECRET}${body}\n`, deployment('name: web', 'secretRef')));
  expect(stderr).toMatch(message);
  expect(stdout + stderr).not.toContain('sesame');
});

test.each([
  ['wrapped base64', 'data:\n  key: |\n    c2Vz\n    YW1lIQ==\n'],
  ['values that SOPS encrypted', 'data: {key: "ENC[AES256_GCM,data:x]"}\nsops: {version: 3.9.0}\n'],
  ['a template for the app in a value', 'stringData:\n  a: "{{ .name }}"\n  b: |\n    {{ range . }}\n'],
])('a Secret may hold %s', (_, body) => {
  expect(codesIn(documents(SECRET + body, deployment('name: web', 'secretRef')))).toEqual([]);
});

test.each([
  [['absent.yaml'], 'absent.yaml: no such file or folder'],
  [['-', '-o', 'xml'], 'expected one of text, json, sarif'],
  [['-', '-l', 'a in b'], 'expected a label selector'],
  [['-', '--accept-absent', 'app'], 'expected all, secrets, or sources'],
  [[], "missing required argument 'path'"],
])('the arguments %j exit 2', (args, message) => {
  expect(check(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});
