import { describe, expect } from 'vitest';
import { configMap, envFrom, KINDS, secret, workload } from '../support/builders.ts';
import { eventually } from '../support/eventually.ts';
import { changedStamps, stampedSources, stampsOf, stateOf } from '../support/readings.ts';
import { WEBHOOK_ONLY, withRestamp } from '../support/suite.ts';

const it = withRestamp(WEBHOOK_ONLY);
const config = (level) => configMap('config', { level });
const login = secret('login', { password: 'first' });

describe.concurrent.each(KINDS)('a %s', (kind) => {
  const app = (options?) =>
    workload(kind, { uses: [envFrom('configmap/config'), envFrom('secret/login')], ...options });

  it('from before Restamp is adopted with no restart, and rolls at its first real change', async ({ ns }) => {
    await ns.unseen.applyAll(config('info'), login, app());
    const adopted = await ns.apply(app());
    expect(stampsOf(adopted.object)).toEqual({});
    expect(stateOf(adopted.object)).toEqual({ v: 1, base: await ns.currentStamps(app()) });
    expect(await ns.revisions(app())).toHaveLength(1);

    const rolled = await ns.applyAll(config('debug'), app());
    expect(stampsOf(rolled.object)).toEqual(await ns.currentStamps(app()));
    expect(stateOf(rolled.object)?.base).toBeUndefined();
    expect(await ns.revisions(app())).toHaveLength(2);
  });

  it('keeps its baseline, and state fields of a later version, through a replace', async ({ ns }) => {
    await ns.unseen.applyAll(config('info'), login, app());
    const state = { ...stateOf((await ns.apply(app())).object), later: { field: 1 } };
    await ns.unseen.annotate(app(), { 'restamp.dev/state': JSON.stringify(state) });
    expect(stateOf((await ns.replace(app())).object)).toEqual(state);
  });

  it('restored into another namespace keeps its template, and rolls at the next change', async ({ ns, sandbox }) => {
    const { object: backup } = await ns.applyAll(config('info'), login, app());
    const target = await sandbox();
    await target.applyAll(config('info'), login);

    const restored = await target.create({ ...app(), spec: backup.spec });
    expect(restored.object.spec.template).toEqual(backup.spec.template);
    // A Secret's stamp is bound to its namespace, so the restored one is not current here.
    expect(changedStamps(backup, (await target.apply(app())).object)).toEqual([]);
    expect(await target.revisions(app())).toHaveLength(1);

    await target.applyAll(config('debug'), app());
    expect(await target.revisions(app())).toHaveLength(2);
  });

  it('restored by Velero from before Restamp gets no stamps until its config changes', async ({ ns }) => {
    const restored = app({ metadata: { labels: { 'velero.io/restore-name': 'nightly' } } });
    expect(stampedSources((await ns.deploy(config('info'), login, restored)).object)).toEqual([]);
    expect(stampedSources((await ns.deploy(config('debug'), restored)).object)).toContain('configmap/config');
    expect(await ns.revisions(restored)).toHaveLength(2);
  });

  it("passes untouched when the write is the controller's own", async ({ ns }) => {
    await ns.deploy(config('info'), login, app());
    const annotations = { 'configmap.restamp.dev/config': 'v1.chosen.by.controller' };
    const object = await eventually(async () => {
      const { resourceVersion } = (await ns.get(app())).metadata;
      const patch = { metadata: { resourceVersion }, spec: { template: { metadata: { annotations } } } };
      return (await ns.patch(app(), patch, { fieldManager: 'restamp' })).object;
    });
    expect(object.spec.template.metadata.annotations).toMatchObject(annotations);
  });

  it('passes untouched when Restamp creates it, as it does a canary', async ({ ns }) => {
    await ns.apply(configMap('config', { level: 'info' }));
    expect(stampsOf((await ns.create(app(), { fieldManager: 'restamp' })).object)).toEqual({});
  });
});
