import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import {
  base64,
  configMap,
  cronJob,
  deployment,
  envFrom,
  envKey,
  KINDS,
  projected,
  secret,
  workload,
} from '../support/builders.ts';
import { helm, kubectl } from '../support/clients.ts';
import {
  config,
  expectSameTemplate,
  laterChangeRolls,
  login,
  rolled,
  upToDate,
  USES_CONFIG as uses,
} from '../support/convergence.ts';
import { eventually } from '../support/eventually.ts';
import { changedStamps, stampsOf } from '../support/readings.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp({ args: ['--settle', '300ms'] });
/** For changes that must merge, even on a busy machine. */
const PATIENT = { settle: '2s' };

const ofEveryKind = (options) => KINDS.map((kind) => workload(kind, options));
const deployAll = (ns, apps) => Promise.all(apps.map(async (app) => (await ns.deploy(app)).object));

async function expectRollouts(ns, apps, count) {
  for (const app of apps) {
    await upToDate(ns, app);
    expect(await ns.revisions(app), app.kind).toHaveLength(count + 1);
  }
}

it('a change to config alone rolls every kind once', async ({ ns }) => {
  const apps = ofEveryKind({ uses });
  await ns.apply(config('info'));
  await deployAll(ns, apps);
  await ns.apply(config('debug'));
  await laterChangeRolls(ns);
  await expectRollouts(ns, apps, 1);
});

it('new config and then a new image give one rollout', async ({ ns }) => {
  await ns.apply(config('info'));
  await deployAll(ns, ofEveryKind({ uses, settings: { settle: '10m' } }));
  const upgraded = ofEveryKind({ uses, settings: PATIENT, image: 'app:2' });
  await ns.applyAll(config('debug'), ...upgraded);
  await laterChangeRolls(ns, PATIENT);
  await expectRollouts(ns, upgraded, 1);
});

it('three sources that change together give one rollout', async ({ ns }) => {
  const sources = (value) => [config(value), login(value), configMap('flags', { value })];
  const apps = ofEveryKind({ uses: [...uses, envFrom('secret/login'), envFrom('configmap/flags')], settings: PATIENT });
  await ns.applyAll(...sources('old'));
  await deployAll(ns, apps);
  await ns.applyAll(...sources('new'));
  await expectRollouts(ns, apps, 1);
});

it('a required Secret that comes late rolls nothing, and its first change does', async ({ ns }) => {
  const apps = ofEveryKind({ uses: [envFrom('secret/login')] });
  await deployAll(ns, apps);
  await ns.apply(login('first'));
  await laterChangeRolls(ns);
  await expectRollouts(ns, apps, 0);
  await ns.apply(login('second'));
  await expectRollouts(ns, apps, 1);
});

it('twenty Secrets that rotate together roll each of their workloads once', async ({ ns }) => {
  const names = Array.from({ length: 20 }, (_, index) => `app-${index}`);
  const rotate = (password) => Promise.all(names.map((name) => ns.apply(secret(name, { password }))));
  const apps = names.map((name, index) => workload(KINDS[index % 3], { name, uses: [envFrom(`secret/${name}`)] }));
  await rotate('first');
  await deployAll(ns, apps);
  await rotate('second');
  await expectRollouts(ns, apps, 1);
});

it.for(KINDS)('re-applying or rewriting a %s after a rollout changes nothing', async (kind, { ns }) => {
  const app = workload(kind, { uses });
  await ns.deploy(config('info'), app);
  await ns.apply(config('debug'));
  const before = await ns.converged(app);
  expect((await ns.apply(app)).object.spec.template).toEqual(before.spec.template);
  expect((await ns.replace(app)).object.spec.template).toEqual(before.spec.template);
  await laterChangeRolls(ns);
  await expectRollouts(ns, [app], 1);
});

it("an operator's workload is never written to", async ({ ns }) => {
  const { object: owner } = await ns.create(configMap('owner', {}));
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: owner.metadata.uid }];
  const app = deployment({ uses, metadata: { ownerReferences } });
  const { object } = await ns.deploy(config('info'), app);
  await ns.apply(config('debug'));
  await ns.replace(app);
  await laterChangeRolls(ns);
  expect((await ns.get(app)).metadata.managedFields.map(({ manager }) => manager)).not.toContain('restamp');
  await expectSameTemplate(ns, object);
});

it.for([
  ['the same data rolls nothing', 'info', 0],
  ['other data rolls once', 'debug', 1],
])('a source that is deleted and recreated with %s', async ([, level, rollouts], { ns }) => {
  const apps = ofEveryKind({ uses });
  await ns.apply(config('info'));
  const before = await deployAll(ns, apps);
  await ns.delete(config('info'));
  await laterChangeRolls(ns);
  for (const app of before) await expectSameTemplate(ns, app);
  await ns.apply(config(level));
  await laterChangeRolls(ns);
  await expectRollouts(ns, apps, rollouts);
});

it('a change waits while another required source is missing', async ({ ns }) => {
  const app = deployment({ uses: [...uses, envFrom('secret/login')] });
  const { object } = await ns.deploy(config('info'), login('first'), app);
  await ns.delete(login('first'));
  await eventually(async () => expect(await ns.events(app, 'MissingSource')).not.toEqual([]));
  await ns.apply(config('debug'));
  await laterChangeRolls(ns);
  await expectSameTemplate(ns, object);
  await ns.apply(login('first'));
  await expectRollouts(ns, [app], 1);
});

it('a change to an unused key or a label rolls nothing', async ({ ns }) => {
  const apps = ofEveryKind({ uses: [envKey('configmap/config', 'level')] });
  await ns.apply(config('info'));
  await deployAll(ns, apps);
  await ns.patch(config('info'), { metadata: { labels: { team: 'a' } }, data: { unused: 'new' } });
  await laterChangeRolls(ns);
  await expectRollouts(ns, apps, 0);
});

const binary = (value) => configMap('config', undefined, { binaryData: { blob: base64(value) } });

it.for([
  ['an init container', { initUses: uses }, config],
  ['a projected volume', { uses: [projected('secret/login')] }, login],
  ['binaryData', { uses: [projected('configmap/config')] }, binary],
])('a change that is consumed through %s rolls', async ([, options, source], { ns }) => {
  const apps = ofEveryKind(options);
  await ns.apply(source('old'));
  await deployAll(ns, apps);
  await ns.apply(source('new'));
  await expectRollouts(ns, apps, 1);
});

it("a change to a suspended CronJob's config neither patches it nor starts a Job", async ({ ns }) => {
  const { object } = await ns.applyAll(config('info'), cronJob({ uses }));
  await ns.apply(config('debug'));
  await laterChangeRolls(ns);
  expect(await ns.get(object)).toEqual(object);
  expect(await ns.list({ apiVersion: 'batch/v1', kind: 'Job' })).toEqual([]);
});

it('kubectl apply rolls once when only config changed', async ({ ns }) => {
  const apps = ofEveryKind({ uses });
  await kubectl(ns, ['apply'], config('info'), ...apps);
  await expectRollouts(ns, apps, 0);
  await kubectl(ns, ['apply'], config('debug'), ...apps);
  await expectRollouts(ns, apps, 1);
  expect((await kubectl(ns, ['diff'], config('debug'), ...apps)).stdout).toBe('');
});

it('a Helm 3 upgrade rolls once when only config changed', async ({ ns }) => {
  const chart = fileURLToPath(new URL('../../fixtures/chart', import.meta.url));
  const app = deployment({ uses: [...uses, envFrom('secret/login')] });
  await helm(3, ns, ['install', 'app', chart]);
  await expectRollouts(ns, [app], 0);
  await helm(3, ns, ['upgrade', 'app', chart, '--set', 'level=debug']);
  await expectRollouts(ns, [app], 1);
});

it('a source that never goes quiet rolls all the same, and its last value lands', async ({ ns }) => {
  // No pause between two edits may reach `settle`, even on a busy machine.
  const app = deployment({ uses, settings: { settle: '1s' } });
  const { object } = await ns.deploy(config('0'), app);
  let edits = 0;
  await eventually(async () => {
    await ns.apply(config(String(++edits)));
    expect(changedStamps(object, await ns.get(app))).toEqual(['configmap/config']);
  });
  await ns.converged(app);
  expect((await ns.revisions(app)).length).toBeLessThan(edits);
});

it('on-apply leaves a change for the next apply', async ({ ns }) => {
  const app = deployment({ uses, settings: { mode: 'on-apply' } });
  const { object } = await ns.deploy(config('info'), app);
  await ns.apply(config('debug'));
  await laterChangeRolls(ns);
  await expectSameTemplate(ns, object);
  expect(stampsOf((await ns.apply(app)).object)).toEqual(await ns.currentStamps(app));
});

it('an optional source that appears rolls, and one that comes back within the grace does not', async ({ ns }) => {
  const app = deployment({ uses: [envFrom('configmap/config', { optional: true })] });
  const { object } = await ns.deploy(app);
  await ns.apply(config('info'));
  const before = await rolled(ns, object);
  await ns.delete(config('info'));
  await laterChangeRolls(ns);
  await expectSameTemplate(ns, before);
  await ns.apply(config('info'));
  await laterChangeRolls(ns);
  await expectRollouts(ns, [app], 1);
});
