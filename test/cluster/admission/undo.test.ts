import { describe, expect } from 'vitest';
import { configMap, envFrom, KINDS, workload } from '../support/builders.ts';
import { kubectl } from '../support/clients.ts';
import { changedStamps, codesOf, stampedSources, stampsOf } from '../support/readings.ts';
import { WEBHOOK_ONLY, withRestamp } from '../support/suite.ts';

const it = withRestamp(WEBHOOK_ONLY);
const config = (level) => configMap('config', { level });
const imageOf = (object) => object.spec.template.spec.containers[0].image;

describe.concurrent.each(KINDS)('kubectl rollout undo of a %s', (kind) => {
  const app = (options) => workload(kind, { uses: [envFrom('configmap/config')], ...options });
  const undo = (ns) => kubectl(ns, ['rollout', 'undo', `${kind}/app`]);

  it('brings back old code with current stamps, and warns that config stays', async ({ ns }) => {
    await ns.deploy(config('info'), app());
    const upgraded = await ns.deploy(config('debug'), app({ image: 'app:2' }));

    expect(codesOf(await undo(ns))).toEqual(['undo-keeps-config']);
    const undone = await ns.get(app());
    expect(imageOf(undone)).toBe('app:1');
    expect(changedStamps(upgraded.object, undone)).toEqual([]);
  });

  it('restarts nothing when only config differs, and warns', async ({ ns }) => {
    await ns.deploy(config('info'), app());
    const rolled = await ns.deploy(config('debug'), app());

    expect(codesOf(await undo(ns))).toEqual(['undo-keeps-config']);
    expect((await ns.get(app())).spec.template).toEqual(rolled.object.spec.template);
    expect(await ns.revisions(app())).toHaveLength(2);
  });

  it('reuses the old revision in silence when config has not changed', async ({ ns }) => {
    await ns.deploy(config('info'), app());
    await ns.deploy(app({ image: 'app:2' }));

    expect(codesOf(await undo(ns))).toEqual([]);
    expect(imageOf(await ns.get(app()))).toBe('app:1');
    expect(await ns.revisions(app())).toHaveLength(2);
  });

  it('stamps a revision from before Restamp with current config', async ({ ns }) => {
    await ns.unseen.applyAll(config('info'), app());
    await ns.revisions(app());
    await ns.deploy(config('debug'), app({ image: 'app:2' }));

    await undo(ns);
    const undone = await ns.get(app());
    expect(imageOf(undone)).toBe('app:1');
    expect(stampedSources(undone)).toEqual(['configmap/config']);
    expect(stampsOf(undone)).toEqual(await ns.currentStamps(app()));
  });

  it('restarts nothing when the revision from before Restamp differs only in having no stamps', async ({ ns }) => {
    await ns.unseen.applyAll(config('info'), app());
    await ns.deploy(app());
    const rolled = await ns.deploy(config('debug'), app());

    await undo(ns);
    expect((await ns.get(app())).spec.template).toEqual(rolled.object.spec.template);
    expect(await ns.revisions(app())).toHaveLength(2);
  });

  it.for([
    ['config and code', 'debug', 'app:2'],
    ['only config', 'debug', 'app:1'],
    ['only code', 'info', 'app:2'],
  ])('does not lift a hold when the revisions differ in %s', async ([, level, image], { ns }) => {
    await ns.deploy(config('info'), app());
    await ns.deploy(config(level), app({ image }));
    await ns.deploy(app({ image, settings: { hold: 'true' } }));

    await undo(ns);
    const undone = await ns.get(app());
    await ns.apply(config('trace'));
    const reply = await ns.annotate(app(), { note: 'any write' });
    expect(changedStamps(undone, reply.object)).toEqual([]);
    expect(codesOf(reply)).toContain('config-held');
  });
});

// Only a Deployment's undo can be told from a replace when it brings no stamps.
it('kubectl rollout undo of a Deployment to a revision from before Restamp warns that config stays', async ({ ns }) => {
  const app = workload('Deployment', { uses: [envFrom('configmap/config')] });
  await ns.unseen.applyAll(config('info'), app);
  await ns.deploy(app);
  await ns.deploy(config('debug'), app);
  expect(codesOf(await kubectl(ns, ['rollout', 'undo', 'deployment/app']))).toEqual(['undo-keeps-config']);
});
