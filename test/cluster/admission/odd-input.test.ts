import { describe, expect } from 'vitest';
import { DRY_RUN } from '../support/api.ts';
import { configMap, deployment, envFrom, envKey, secret, volume } from '../support/builders.ts';
import { changedStamps, codesOf, stampedSources, stampsOf } from '../support/readings.ts';
import { WEBHOOK_ONLY, withRestamp } from '../support/suite.ts';

const it = withRestamp(WEBHOOK_ONLY);
const config = (level) => configMap('config', { level });
const uses = [envFrom('configmap/config')];

describe.concurrent('a source', () => {
  it.for([
    '../Odd Name?x=1',
    '../secrets/login',
    'config?x=1',
    'config/',
    '..',
    '%63onfig',
    'line\nbreak',
    'naïve "name"',
  ])('with the impossible name %j is missing, and no other object is read in its place', async (name, { ns }) => {
    await ns.applyAll(config('info'), secret('login', { password: 'first' }));
    const reply = await ns.create(deployment({ uses: [volume(`configmap/${name}`)] }), DRY_RUN);
    expect(codesOf(reply)).toEqual(['missing-source']);
    expect(stampsOf(reply.object)).toEqual({});
  });

  it('that is optional gets a valid stamp even under an impossible name', async ({ ns }) => {
    const reply = await ns.create(deployment({ uses: [volume('configmap/../Odd Name?x=1', { optional: true })] }));
    expect(stampedSources(reply.object)).toHaveLength(1);
    expect(codesOf(reply)).toEqual([]);
  });

  it('with a name too long for an annotation has a stamp of its own', async ({ ns }) => {
    const names = ['one', 'two'].map((ending) => `${'long.name-'.repeat(24)}${ending}`);
    const app = deployment({ uses: names.map((name) => envFrom(`configmap/${name}`)) });
    const first = await ns.applyAll(...names.map((name) => configMap(name, { key: '1' })), app);
    expect(stampedSources(first.object)).toHaveLength(2);
    expect(changedStamps(first.object, (await ns.apply(app)).object)).toEqual([]);
    const second = await ns.applyAll(configMap(names[1], { key: '2' }), app);
    expect(changedStamps(first.object, second.object)).toHaveLength(1);
  });

  it.for(['__proto__', 'constructor'])('with the key %s is tracked like any other', async (key, { ns }) => {
    const app = deployment({ uses: [envKey('configmap/config', key)] });
    expect(codesOf(await ns.applyAll(config('info'), app))).toEqual(['missing-key']);
    const first = await ns.applyAll(configMap('config', { [key]: '1' }), app);
    const second = await ns.applyAll(configMap('config', { [key]: '2' }), app);
    expect(codesOf(first)).toEqual([]);
    expect(changedStamps(first.object, second.object)).toEqual(['configmap/config']);
  });
});

describe.concurrent('a half-formed workload', () => {
  const withPod = (spec) => deployment({ spec: { template: { metadata: { labels: { app: 'app' } }, spec } } });
  const withContainer = (fields, volumes?) =>
    withPod({ containers: [{ name: 'app', image: 'a', ...fields }], volumes });

  it.for([
    ['no spec', { ...deployment(), spec: undefined }],
    ['no template', deployment({ spec: { template: undefined } })],
    ['no containers', withPod({})],
    ['an empty envFrom', withContainer({ envFrom: [{}] })],
    ['a reference with no name', withContainer({ envFrom: [{ configMapRef: {} }] })],
    ['a reference with no key', withContainer({ env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'a' } } }] })],
    ['a mount of no volume', withContainer({ volumeMounts: [{ name: 'absent', mountPath: '/a' }] })],
    [
      'a volume with no source name',
      withContainer({ volumeMounts: [{ name: 'a', mountPath: '/a' }] }, [{ name: 'a', secret: {} }]),
    ],
  ])("with %s gets the API server's own complaint", async ([, app], { ns }) => {
    const complaint = (client) => client.create(app).catch((error) => ({ status: error.status, text: error.message }));
    const withRestampOn = await complaint(ns);
    expect(withRestampOn.status).toBe(422);
    expect(withRestampOn).toEqual(await complaint(ns.unseen));
  });
});

describe.concurrent('a workload', () => {
  it('with a generated name is stamped', async ({ ns }) => {
    await ns.create(config('info'));
    const { object } = await ns.create({ ...deployment({ uses }), metadata: { generateName: 'app-' } });
    expect(stampedSources(object)).toEqual(['configmap/config']);
  });

  it.for(['{not json', '[]', '{"v":1,"base":7,"hold":"yes"}'])(
    'with the state %s still rolls',
    async (state, { ns }) => {
      const app = deployment({ uses });
      const first = await ns.applyAll(config('info'), app);
      await ns.unseen.annotate(app, { 'restamp.dev/state': state });
      expect(changedStamps(first.object, (await ns.apply(app)).object)).toEqual([]);
      expect(changedStamps(first.object, (await ns.applyAll(config('debug'), app)).object)).toEqual([
        'configmap/config',
      ]);
    },
  );

  it('that is being deleted passes untouched', async ({ ns }) => {
    const app = deployment({ uses, metadata: { finalizers: ['example.com/keep'] } });
    const first = await ns.applyAll(config('info'), app);
    await ns.delete(app);
    await ns.apply(config('debug'));
    const late = await ns.annotate(app, { note: 'any write' });
    await ns.patch(app, { metadata: { finalizers: null } });
    expect(changedStamps(first.object, late.object)).toEqual([]);
  });

  it('with more sources than the cap is admitted, with a warning', async ({ ns }) => {
    const many = Array.from({ length: 1001 }, (_, index) => envFrom(`configmap/c${index}`, { optional: true }));
    const reply = await ns.create(deployment({ uses: many }), DRY_RUN);
    expect(reply.warnings.join('\n')).toMatch(/1,?000/);
  });
});
