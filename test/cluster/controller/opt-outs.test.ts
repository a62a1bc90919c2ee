import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { admin, Api, cluster, DRY_RUN } from '../support/api.ts';
import { auditAnnotations } from '../support/audit.ts';
import { base64, configMap, deployment, envFrom, resource, secret } from '../support/builders.ts';
import { config, firstEvent, USES_CONFIG } from '../support/convergence.ts';
import { eventually, failureOf } from '../support/eventually.ts';
import { LEASE } from '../support/restamp.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp({ args: ['--settle', '0'] });
const RECORD = 'record-restamp-opt-outs';
const GUARDED = { labels: { 'opt-outs': 'forbidden', tier: 'prod' } };
const RELOADER = 'reloader.stakater.com';

/** The examples, with the label `tier` among those that set the scope, and bound to this file's namespaces alone. */
const POLICIES = ['forbid', 'record']
  .map((name) => readFileSync(new URL(`../../../examples/policy/${name}-opt-outs.yaml`, import.meta.url), 'utf8'))
  .flatMap((text) => parseAllDocuments(text.replace("['kubernetes.azure", "['tier', 'kubernetes.azure")))
  .map((document) => document.toJS());
for (const { spec } of POLICIES.filter(({ spec }) => spec.policyName))
  spec.matchResources = {
    namespaceSelector: { ...spec.matchResources?.namespaceSelector, matchLabels: { 'opt-outs': 'forbidden' } },
  };
const pathOf = ({ apiVersion, kind }) => `/apis/${apiVersion}/${kind.toLowerCase().replace(/y$/, 'ie')}s`;

beforeAll(() => Promise.all(POLICIES.map((each) => admin.send('POST', pathOf(each), each))));
afterAll(() => Promise.all(POLICIES.map((each) => admin.send('DELETE', `${pathOf(each)}/${each.metadata.name}`))));

const app = deployment({ uses: [...USES_CONFIG, envFrom('secret/login')], replicas: 0 });
const login = secret('login', { password: 'correct-horse' });
const own = (annotations) => ({ metadata: { annotations } });
const onTemplate = (annotations) => ({ spec: { template: own(annotations) } });

const SHARED = [
  ...['disabled', 'warn', 'on-apply', 'typo'].map((mode) => ['restamp.dev/mode', mode]),
  ['restamp.dev/ignore', 'secret/login'],
  ...['true', 'typo'].map((hold) => ['restamp.dev/hold', hold]),
  ...['168h', '601s', '10m1s'].map((settle) => ['restamp.dev/settle', settle]),
  ['restamp.dev/bake', '61m'],
  ...['0 0 29 2 * for 1m', ''].map((window) => ['restamp.dev/window', window]),
];
const OF_RELOADER = [
  ...['', 'configmap.', 'secret.'].map((kind) => [`${kind}${RELOADER}/auto`, 'false']),
  ...['configmaps', 'secrets'].map((kinds) => [`${kinds}.exclude.${RELOADER}/reload`, 'login']),
  [`deployment.${RELOADER}/pause-period`, '168h'],
];
const ON_SOURCE = [
  ['restamp.dev/ignore', 'true'],
  ['restamp.dev/halt', 'false'],
  [`${RELOADER}/ignore`, 'true'],
];
const OWNER = { apiVersion: 'example.test/v1', kind: 'App', name: 'owner', uid: 'owner' };

/** Each way to opt out, as `[object, merge patch, what names it]`. */
function waysIn({ name }) {
  const namespace = resource('v1', 'Namespace', name);
  const annotated = (object, rows, place = own) => rows.map(([key, value]) => [object, place({ [key]: value }), key]);
  return [
    ...annotated(app, [...SHARED, ...OF_RELOADER]),
    ...annotated(app, [...SHARED, ...OF_RELOADER], onTemplate),
    ...annotated(namespace, SHARED),
    ...annotated(login, ON_SOURCE),
    ...annotated(config('info'), ON_SOURCE),
    [namespace, { metadata: { labels: { 'restamp.dev/exclude': 'true' } } }, 'restamp.dev/exclude'],
    [namespace, { metadata: { labels: { tier: null } } }, 'label'],
    [app, { metadata: { ownerReferences: [OWNER] } }, 'owne'],
  ];
}

/** A user whom RBAC allows everything, so that only the policy can refuse. */
function as({ name }, user, ...groups) {
  const headers = { 'impersonate-user': user, 'impersonate-group': ['system:masters', ...groups] };
  const [inside, outside] = [new Api(name, headers), new Api(undefined, headers)];
  const patch = (object, change, options?) =>
    (object.kind === 'Namespace' ? outside : inside).patch(object, change, options);
  return { patch, create: (object) => inside.create(object, DRY_RUN) };
}

async function guarded(sandbox) {
  const made = await sandbox();
  await as(made, 'lead', 'platform-team').patch(resource('v1', 'Namespace', made.name), { metadata: GUARDED });
  await made.applyAll(config('info'), login, app);
  await eventually(async () =>
    expect(await failureOf(made.patch(app, own({ 'restamp.dev/hold': 'true' }), DRY_RUN))).toMatch(/^403 /),
  );
  return made;
}

it('the example policies refuse each way to all but the platform team, and record it with no value', async ({
  sandbox,
}) => {
  const ns = await guarded(sandbox);
  const [developer, platform] = [as(ns, 'developer'), as(ns, 'lead', 'platform-team')];
  const replies = [];
  for (const [object, patch, named] of waysIn(ns)) {
    const refusal = expect(developer.patch(object, patch, DRY_RUN), JSON.stringify(patch)).rejects;
    const [reply] = await Promise.all([
      platform.patch(object, patch, DRY_RUN),
      refusal.toThrow(new RegExp(`^403.*denied request.*${named}`)),
    ]);
    replies.push([reply, named]);
  }
  const recorded = await auditAnnotations(replies.at(-1)[0], RECORD);
  expect(recorded).toEqual({ changed: 'owned: false -> true' });
  const log = readFileSync(cluster.auditLog, 'utf8');
  const lines = log.split('\n').filter((line) => line.includes(RECORD));
  for (const [{ auditId }, named] of replies)
    expect(JSON.parse(lines.find((line) => line.includes(auditId))).annotations[`${RECORD}/changed`]).toContain(named);
  expect(log).toContain('"annotation restamp.dev/ignore: (none) -\\u003e true"');
  for (const form of ['correct-horse', base64('correct-horse')]) expect(log).not.toContain(form);
});

it('the example policy lets ordinary settings, old opt-outs and Restamp itself pass', async ({ sandbox }) => {
  const ns = await guarded(sandbox);
  const developer = as(ns, 'developer');
  const ignore = (list) => own({ 'restamp.dev/ignore': list });
  const ordinary = {
    'restamp.dev/mode': 'roll',
    'restamp.dev/hold': 'false',
    'restamp.dev/settle': '10m',
    'restamp.dev/bake': '1h',
    [`${RELOADER}/auto`]: 'true',
  };
  await developer.patch(app, own(ordinary), DRY_RUN);
  await developer.create(configMap('plain', {}));
  const unchecked = await developer.patch(login, own({ 'restamp.dev/validate': 'off' }), DRY_RUN);
  expect(await auditAnnotations(unchecked, RECORD)).toEqual({
    changed: 'annotation restamp.dev/validate: (none) -> off',
  });

  await as(ns, 'lead', 'platform-team').patch(app, ignore('secret/login, secret/other'));
  const unrelated = await developer.patch(app, { metadata: { labels: { team: 'shop' } } });
  expect(await auditAnnotations(unrelated, RECORD)).toEqual({});
  await developer.patch(app, ignore('secret/login'));
  await expect(developer.patch(app, ignore('secret/login,configmap/config'))).rejects.toThrow('restamp.dev/ignore');
  await ns.apply(config('debug'));
  await firstEvent(ns, app, 'ConfigRollout');

  const copy = deployment({ name: 'app-canary', settings: { ignore: 'secret/login' } });
  await expect(developer.create(copy)).rejects.toThrow('restamp.dev/ignore');
  await as(ns, 'system:serviceaccount:restamp-system:restamp').create(copy);
  await developer.patch(app, ignore(null));
});

it('the example policy cannot be passed by padding, by a subresource or in two steps', async ({ sandbox }) => {
  const ns = await guarded(sandbox);
  const developer = as(ns, 'developer');
  const refused = (write, named) => expect(write, named).rejects.toThrow(new RegExp(`^403.*${named}`));
  // Restamp trims no value of Reloader's, and unlike CEL does not take U+0085 for a space.
  for (const [key, value] of [
    [`${RELOADER}/auto`, 'true '],
    ['restamp.dev/mode', 'roll\u0085'],
  ])
    await refused(developer.patch(app, own({ [key]: value }), DRY_RUN), key);

  const through = (subresource, object) => ({
    ...object,
    metadata: { name: `${object.metadata.name}/${subresource}` },
  });
  for (const object of [app, resource('v1', 'Namespace', ns.name)])
    await refused(developer.patch(through('status', object), own({ 'restamp.dev/mode': 'warn' }), DRY_RUN), 'mode');

  await developer.patch(app, { metadata: { ownerReferences: [OWNER], annotations: { 'restamp.dev/mode': 'roll' } } });
  await refused(developer.patch(app, own({ 'restamp.dev/mode': null }), DRY_RUN), 'owner');
});

it('an opt-out gets an Event on the object that was written, with its field manager', async ({ ns }) => {
  await ns.applyAll(config('info'), login, app);
  const namespace = resource('v1', 'Namespace', ns.name);
  for (const [object, patch, said] of [
    [login, own({ 'restamp.dev/ignore': 'true' }), 'On the source, restamp.dev/ignore changed from "false" to "true"'],
    [app, onTemplate({ 'restamp.dev/mode': 'warn' }), 'On the pod template, restamp.dev/mode changed from "roll"'],
    [namespace, { metadata: { labels: { 'restamp.dev/exclude': 'true' } } }, 'to "excluded by label"'],
  ] as const) {
    await as(ns, 'developer').patch(object, patch, { fieldManager: 'helm' });
    await firstEvent(ns, object, 'OptedOut');
    expect((await ns.events(object, 'OptedOut')).map(({ message }) => message)).toEqual([
      expect.stringMatching(new RegExp(`${said}.*by the field manager "helm"$`)),
    ]);
  }
});

it('what changed while Restamp was down is recorded when it is back, with Roles alone', async ({ install }) => {
  const { restamp, ns } = await install({ namespaces: 1, rolesOnly: true });
  const namespace = resource('v1', 'Namespace', ns.name);
  const old = deployment({ name: 'old', uses: USES_CONFIG, replicas: 0, settings: { mode: 'warn' } });
  await eventually(() => expect(restamp.logs()).toContain('controller started'));
  await ns.applyAll(config('info'), login, app, old);
  await firstEvent(ns, old, 'OptedOut');
  await restamp.nextRenewal();
  await restamp.stop();
  const writes = [
    [login, { 'restamp.dev/ignore': 'true' }, 'On the source, restamp.dev/ignore is "true"'],
    [app, { 'restamp.dev/settle': '168h' }, 'On the workload, restamp.dev/settle is "168h"'],
    [namespace, { 'restamp.dev/hold': 'true' }, 'On the namespace, restamp.dev/hold is "true"'],
  ] as const;
  for (const [object, annotations] of writes)
    await as(ns, 'developer').patch(object, own(annotations), { fieldManager: 'helm' });
  await restamp.start({ args: ['--bake', '2h'] });
  for (const [object, , said] of writes) {
    await firstEvent(ns, object, 'OptOutFound');
    expect((await ns.events(object, 'OptOutFound')).map(({ message }) => message)).toEqual([
      `${said}. The field manager "helm" may have set it while Restamp was not watching`,
    ]);
  }
  expect(await ns.events(old, 'OptOutFound')).toEqual([]);
  await firstEvent(restamp.system, LEASE, 'OptedOut');
});
