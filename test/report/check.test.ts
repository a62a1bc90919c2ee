import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { scratch } from '../support/serve/scratch.ts';
import { check, codesIn, configMap, deployment, documents, findingsIn } from '../support/check.ts';

const FIXTURES = fileURLToPath(new URL('../fixtures/manifests', import.meta.url));

test('sound manifests exit 0', () => {
  expect(check(['-'], documents(configMap(), deployment()))).toEqual({
    status: 0,
    stdout: 'Checked 1 workload: no findings.\n',
    stderr: '',
  });
});

test('a warning has its place, cause and fix, with no colour in a pipe, and exits 1', () => {
  expect(check(['-'], deployment())).toEqual({
    status: 1,
    stderr: '',
    stdout: `<stdin>:11:17: warning [missing-source] deployment/web, container main
  configmap/app: not in these files; unless the cluster has it, new pods cannot start
  fix: add it, or mark it optional; if the cluster has it, pass --accept-absent configmap/app

Checked 1 workload: 1 warning, 0 notes.
`,
  });
});

test('each finding of the shop points at its use', () => {
  const text = readFileSync(join(FIXTURES, 'shop.yaml'), 'utf8');
  const written = ({ line, column }) => /^\w+: [\w.-]+/.exec(text.split('\n')[line - 1].slice(column - 1))?.[0];
  expect(findingsIn(text).map((finding) => [finding.workload.name, finding.code, written(finding)])).toEqual([
    ['storefront', 'subpath-mount', 'subPath: proxy.conf'],
    ['storefront', 'unmounted-volume', 'name: schema'],
    ['database', 'rollout-downtime', undefined],
    ['log-shipper', 'missing-source', 'secretName: shipper-token'],
    ['backup', 'missing-key', 'name: database'],
  ]);
});

const folders = [FIXTURES, join(process.env.RESTAMP_TEST_DATA ?? FIXTURES, 'manifests')].filter(existsSync);

test.each(folders)('in %s, every absent source is named at the place given', (folder) => {
  const { findings, skipped } = JSON.parse(check([folder, '-o', 'json']).stdout);
  const absent = findings.filter(({ code }) => code === 'missing-source');
  expect(skipped).toEqual([]);
  expect(absent).not.toEqual([]);
  for (const { file, line, column, source } of absent) {
    const text = readFileSync(file, 'utf8').split('\n')[line - 1];
    expect(text.slice(column - 1)).toMatch(new RegExp(`^(name|secretName): ${source.split('/')[1]}`));
  }
});

test('a merged container is found at its anchor, and containers that share a place share a paragraph', () => {
  const input = `${deployment().replace('- name: main', '- &main\n          name: main')}        - {<<: *main, name: side}\n`;
  expect(findingsIn(input)).toMatchObject([
    { container: 'main', line: 12, column: 17 },
    { container: 'side', line: 12, column: 17 },
  ]);
  expect(check(['-'], input).stdout).toMatch(/containers main, side\n.*1 warning,/s);
});

test.each([
  ['all', []],
  ['secrets', ['configmap/app']],
  ['configmap/app,secret/other', ['secret/app']],
])('--accept-absent %s leaves %j', (accepted, left) => {
  const input = documents(deployment(), deployment('name: api', 'secretRef'));
  expect(findingsIn(input, '--accept-absent', accepted).map(({ source }) => source)).toEqual(left);
});

test('a workload before its config gets a note that names the place of the config', () => {
  expect(findingsIn(documents(deployment(), configMap()))).toMatchObject([
    { code: 'config-after-workload', level: 'note', line: 11, cause: expect.stringContaining('(<stdin>:13)') },
  ]);
});

test.each([
  [
    'an ignored source',
    documents(deployment('name: web, annotations: {restamp.dev/ignore: configmap/app}'), configMap()),
  ],
  ['an immutable source', documents(deployment(), `${configMap()}immutable: true\n`)],
  ['a Job', documents(deployment().replace('apps/v1\nkind: Deployment', 'batch/v1\nkind: Job'), configMap())],
  ["another namespace's source", documents(configMap(), deployment(), configMap('name: app, namespace: other'))],
])('order does not matter for %s', (_, input) => {
  expect(codesIn(input)).not.toContain('config-after-workload');
});

test('--fail-on sets the level that exits 1', () => {
  const [noted, warned] = [documents(deployment(), configMap()), deployment()];
  const statuses = (input) =>
    ['note', 'warning', 'never'].map((level) => check(['-', '--fail-on', level], input).status);
  expect(statuses(noted)).toEqual([1, 0, 0]);
  expect(statuses(warned)).toEqual([1, 1, 0]);
});

test('a suppressed finding is listed, and fails nothing', () => {
  const { status, stdout } = check(['-'], deployment('name: web, annotations: {restamp.dev/suppress: missing-source}'));
  expect(status).toBe(0);
  expect(stdout).toMatch(/suppressed \[missing-source\].*0 warnings, 0 notes, 1 suppressed/s);
});

test('-n is the namespace of objects that name none', () => {
  const bare = documents(configMap('name: app, namespace: shop'), deployment());
  expect(findingsIn(bare)).toMatchObject([{ code: 'missing-source', fix: expect.stringContaining('pass -n shop') }]);
  expect(findingsIn(bare, '-n', 'shop')).toEqual([]);
  const placed = documents(configMap(), deployment('name: web, namespace: shop'));
  expect(findingsIn(placed)).toEqual([]);
  expect(codesIn(placed, '-n', 'other')).toEqual(['missing-source']);
});

test('settings come from flags and from a Namespace in the files', () => {
  const input = documents(configMap(), deployment());
  const namespace =
    'apiVersion: v1\nkind: Namespace\nmetadata: {name: default, annotations: {restamp.dev/mode: warn}}\n';
  expect(codesIn(input, '--mode', 'warn')).toEqual(['frozen-env']);
  expect(codesIn(documents(namespace, input))).toEqual(['frozen-env']);
});

test.each([
  ['tier=web', ['a']],
  ['tier!=web', ['b', 'c']],
  ['tier in (web, db),tier notin (web)', ['b']],
  ['tier', ['a', 'b']],
  ['!tier', ['c']],
])('-l %s selects %j', (selector, names) => {
  const input = documents(
    ...['a, labels: {tier: web}', 'b, labels: {tier: db}', 'c'].map((each) => deployment(`name: ${each}`)),
  );
  expect(findingsIn(input, '-l', selector).map(({ workload }) => workload.name)).toEqual(names);
});

test('a workload that cannot be checked is named on standard error', () => {
  const patch = 'apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: patch}\nspec: {replicas: 2}\n';
  const { stdout, stderr } = check(['-'], documents(patch, deployment().replace('apps/v1', 'extensions/v1beta1')));
  expect(stdout).toContain('Checked 0 workloads');
  expect(stderr).toMatch(/^<stdin>:1:1: skipped deployment\/patch: .*containers\n<stdin>:6:1: .*not apps\/v1\n$/);
});

test('SARIF has the rule, the level and the place as a URI', async () => {
  const dir = await scratch({ 'my app/web#1.yaml': deployment() });
  const { version, runs } = JSON.parse(check(['.', '-o', 'sarif'], '', dir).stdout);
  const physicalLocation = {
    artifactLocation: { uri: 'my%20app/web%231.yaml' },
    region: { startLine: 11, startColumn: 17 },
  };
  expect(version).toBe('2.1.0');
  expect(runs).toMatchObject([
    {
      tool: { driver: { name: 'restamp', rules: [{ id: 'missing-source' }] } },
      results: [{ ruleId: 'missing-source', ruleIndex: 0, level: 'warning', locations: [{ physicalLocation }] }],
    },
  ]);
});

test("users' text cannot steer the terminal, and a file's name keeps its letters", async () => {
  const dir = await scratch({ 'café\u001b.yaml': deployment(String.raw`name: "web\e[2J\n"`) });
  expect(check(['.'], '', dir).stdout.split('\n')[0]).toBe(
    String.raw`café\u001b.yaml:11:17: warning [missing-source] deployment/web\u001b[2J\u000a, container main`,
  );
});
