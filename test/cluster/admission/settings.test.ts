import { describe, expect } from 'vitest';
import { DRY_RUN } from '../support/api.ts';
import { configMap, deployment, envFrom, secret, settings, volume } from '../support/builders.ts';
import { eventually } from '../support/eventually.ts';
import { changedStamps, codesOf, stampedSources, stateOf, warningText } from '../support/readings.ts';
import { WEBHOOK_ONLY, withRestamp } from '../support/suite.ts';

const it = withRestamp(WEBHOOK_ONLY);
const config = (level, fields?) => configMap('config', { level }, fields);
const uses = [envFrom('configmap/config')];
const HOLD = settings({ hold: 'true' });
const NO_HOLD = settings({ hold: null });

/** Changes the config of a deployed `app`, and checks that it rolls only once `release` has lifted the hold. */
async function expectHeldUntil(release, ns, app) {
  const before = await ns.get(app);
  await ns.apply(config('held'));
  // A dry run first, as a namespace's settings may take a moment to reach Restamp.
  await eventually(async () => expect(codesOf(await ns.apply(app, DRY_RUN))).toContain('config-held'));
  const held = await ns.apply(app);
  expect(changedStamps(before, held.object)).toEqual([]);
  expect(stateOf(held.object).hold).toEqual({ reason: 'setting' });

  await release();
  const released = await eventually(async () => {
    const { object } = await ns.annotate(app, { note: 'any write' });
    expect(changedStamps(before, object)).toEqual(['configmap/config']);
    return object;
  });
  expect(stateOf(released)?.hold).toBeUndefined();
  expect(await ns.revisions(app)).toHaveLength(2);
}

describe.concurrent('mode', () => {
  it.for([
    ['roll', ['configmap/config'], []],
    ['on-apply', ['configmap/config'], []],
    ['warn', [], ['frozen-env']],
    ['disabled', [], []],
    ['rol', [], ['bad-setting', 'frozen-env']],
  ])('"%s" decides about stamps and warnings', async ([mode, stamped, codes], { ns }) => {
    const reply = await ns.applyAll(config('info'), deployment({ uses, settings: { mode } }));
    expect(stampedSources(reply.object)).toEqual(stamped);
    expect(codesOf(reply).toSorted()).toEqual(codes);
  });

  it('can be turned off with no restart, and the stamps go with the next template change', async ({ ns }) => {
    const off = { uses, settings: { mode: 'disabled' } };
    const first = await ns.applyAll(config('info'), deployment({ uses }));
    const disabled = await ns.applyAll(config('debug'), deployment(off));
    expect(disabled.object.spec.template).toEqual(first.object.spec.template);
    expect(stampedSources((await ns.apply(deployment({ ...off, image: 'app:2' }))).object)).toEqual([]);
  });

  it('is warn for a workload with an owner, unless it says otherwise itself', async ({ sandbox }) => {
    const ns = await sandbox({ annotations: settings({ mode: 'roll' }) });
    const { apiVersion, kind, metadata } = (await ns.create(config('info'))).object;
    const owned = { uses, metadata: { ownerReferences: [{ apiVersion, kind, name: 'config', uid: metadata.uid }] } };
    expect(stampedSources((await ns.create(deployment(owned), DRY_RUN)).object)).toEqual([]);
    const optedIn = await ns.create(deployment({ ...owned, settings: { mode: 'roll' } }), DRY_RUN);
    expect(stampedSources(optedIn.object)).toEqual(['configmap/config']);
  });
});

describe.concurrent('a workload', () => {
  it('starts and stops tracking a source with no restart', async ({ ns }) => {
    const extra = deployment({ uses, settings: { extra: 'secret/login', ignore: 'configmap/config' } });
    await ns.deploy(config('info'), secret('login', { password: 'first' }), deployment({ uses }));
    await ns.deploy(extra);
    await ns.applyAll(config('debug'), extra);
    expect(await ns.revisions(extra)).toHaveLength(1);

    const rolled = await ns.applyAll(secret('login', { password: 'second' }), extra);
    expect(stampedSources(rolled.object)).toContain('secret/login');
    expect(await ns.revisions(extra)).toHaveLength(2);
  });

  it('does not roll for a source that asks to be ignored', async ({ ns }) => {
    const ignored = { metadata: { annotations: settings({ ignore: 'true' }) } };
    const first = await ns.applyAll(config('info'), deployment({ uses }));
    const reply = await ns.applyAll(config('debug', ignored), deployment({ uses }));
    expect(changedStamps(first.object, reply.object)).toEqual([]);
    expect(codesOf(reply)).toContain('frozen-env');
  });

  it('with hot-reload rolls for env, but not for a directory mount', async ({ ns }) => {
    const app = deployment({ uses: [...uses, volume('configmap/files')], settings: { 'hot-reload': 'true' } });
    const first = await ns.applyAll(config('info'), configMap('files', { file: '1' }), app);
    expect(changedStamps(first.object, (await ns.applyAll(configMap('files', { file: '2' }), app)).object)).toEqual([]);
    expect(changedStamps(first.object, (await ns.applyAll(config('debug'), app)).object)).toEqual(['configmap/config']);
  });

  it('on hold rolls once the hold is removed', async ({ ns }) => {
    const app = deployment({ uses, settings: { hold: 'true' } });
    await ns.deploy(config('info'), app);
    await expectHeldUntil(() => ns.annotate(app, NO_HOLD), ns, app);
  });

  it('with a misspelt setting is told the nearest one', async ({ ns }) => {
    const reply = await ns.applyAll(config('info'), deployment({ uses, settings: { ignroe: 'configmap/config' } }));
    expect(warningText(reply, 'bad-setting')).toContain('restamp.dev/ignore');
  });

  it('with a broken pattern for a name gets bad-setting, and is still stamped', async ({ ns }) => {
    const reply = await ns.applyAll(config('info'), deployment({ uses, settings: { extra: 'configmap/app-config[' } }));
    expect(warningText(reply, 'bad-setting')).toContain('app-config[');
    expect(stampedSources(reply.object)).toEqual(['configmap/config']);
  });
});

describe.concurrent('a namespace', () => {
  it('sets a hold that its workloads cannot override', async ({ ns }) => {
    const app = deployment({ uses, settings: { hold: 'false' } });
    await ns.deploy(config('info'), app);
    await ns.setMetadata({ annotations: HOLD });
    await expectHeldUntil(() => ns.setMetadata({ annotations: NO_HOLD }), ns, app);
  });

  it("that is Restamp's own holds the whole cluster", async ({ install }) => {
    const { restamp, ns } = await install();
    const app = deployment({ uses });
    await ns.deploy(config('info'), app);
    await restamp.system.setMetadata({ annotations: HOLD });
    await expectHeldUntil(() => restamp.system.setMetadata({ annotations: NO_HOLD }), ns, app);
  });

  it('with the exclude label is left alone, whatever its workloads ask for', async ({ sandbox }) => {
    const ns = await sandbox({ labels: settings({ exclude: 'true' }) });
    const app = deployment({ uses: [...uses, envFrom('secret/absent')], settings: { mode: 'roll' } });
    const reply = await ns.applyAll(config('info'), app);
    expect(stampedSources(reply.object)).toEqual([]);
    expect(reply.warnings).toEqual([]);
  });
});

describe.concurrent('flags', () => {
  it('give way to the namespace, which gives way to the workload', async ({ install }) => {
    const { ns } = await install({ args: ['--mode', 'warn'] });
    const stamped = async (own?) =>
      stampedSources((await ns.create(deployment({ uses, settings: own }), DRY_RUN)).object);
    await ns.create(config('info'));
    expect(await stamped()).toEqual([]);

    await ns.setMetadata({ annotations: settings({ mode: 'roll' }) });
    await eventually(async () => expect(await stamped()).toEqual(['configmap/config']));
    expect(await stamped({ mode: 'warn' })).toEqual([]);
  });

  it('merge their lists with those of the namespace and the workload', async ({ install }) => {
    const flags = { ignore: 'configmap/a', extra: 'configmap/e', 'hot-reload': 'configmap/f', suppress: 'frozen-env' };
    const { ns } = await install({ args: Object.entries(flags).flatMap(([name, value]) => [`--${name}`, value]) });
    await ns.setMetadata({ annotations: settings({ ignore: 'configmap/b' }) });
    await ns.applyAll(...['a', 'b', 'c', 'd', 'e', 'f'].map((name) => configMap(name, { key: 'value' })));
    const app = deployment({
      uses: [...['a', 'b', 'c', 'd'].map((name) => envFrom(`configmap/${name}`)), volume('configmap/f')],
      settings: { ignore: 'configmap/c' },
    });
    await eventually(async () => {
      const reply = await ns.create(app, DRY_RUN);
      expect(stampedSources(reply.object)).toEqual(['configmap/d', 'configmap/e']);
      expect(reply.warnings).toEqual([]);
    });
  });

  it('set a hold that lasts until Restamp runs without it', async ({ install }) => {
    const { restamp, ns } = await install({ args: ['--hold'] });
    const app = deployment({ uses });
    await ns.deploy(config('info'), app);
    await expectHeldUntil(() => restamp.restart(WEBHOOK_ONLY), ns, app);
  });
});
