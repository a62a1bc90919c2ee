import { expect } from 'vitest';
import { configMap, deployment, envFrom, secret } from '../support/builders.ts';
import {
  config,
  expectSameTemplate,
  firstEvent,
  laterChangeRolls,
  rolled,
  upToDate,
  USES_CONFIG as uses,
} from '../support/convergence.ts';
import { eventually } from '../support/eventually.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { stampsOf } from '../support/readings.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp(
  { namespaces: 1, args: ['--settle', '300ms'] },
  {
    // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
    proxy: async ({}, use) => {
      const proxy = await startFaultProxy();
      await use(proxy);
      proxy.close();
    },
  },
);
const app = deployment({ uses });

it('a change rolls while the API server cannot reach the webhook', async ({ install }) => {
  const { restamp, ns } = await install();
  const { object } = await ns.deploy(config('info'), app);
  await restamp.cutWebhook();
  await ns.apply(config('debug'));
  const after = await rolled(ns, object);
  await restamp.routeTo(restamp.replicas[0]);
  expect(stampsOf(after)).toEqual(await ns.currentStamps(app));
});

it('a deletion found after a gap in the watch gives an optional source its grace', async ({ install, proxy }) => {
  const { ns } = await install({ via: proxy, args: ['--deletion-grace', '3s'] });
  const optional = deployment({ uses: [envFrom('configmap/config', { optional: true })] });
  await ns.deploy(config('info'), optional);
  // Makes the source older than the grace, which must count from the deletion.
  await laterChangeRolls(ns, { settle: '3s' });
  proxy.fault = ({ watch }) => (watch ? 410 : undefined);
  proxy.reset();
  const deletedAt = Date.now();
  await ns.delete(config('info'));
  await ns.converged(optional);
  expect(Date.now() - deletedAt).toBeGreaterThanOrEqual(3000);
  expect(await ns.revisions(optional)).toHaveLength(2);
});

it.for([410, 429, 503])(
  'nothing is missed while watches are reset and then refused with %i',
  async (status, { install, proxy }) => {
    const { ns } = await install({ via: proxy });
    await ns.deploy(config('info'), app);
    await laterChangeRolls(ns);
    proxy.fault = ({ watch }) => (watch ? status : undefined);
    proxy.reset();
    await eventually(() =>
      expect(proxy.calls.some(({ url, refused }) => refused && url.includes('/configmaps'))).toBe(true),
    );
    const newcomer = deployment({ name: 'newcomer', uses });
    await ns.unseen.applyAll(config('debug'), newcomer);
    proxy.fault = () => undefined;

    await ns.converged(app);
    await upToDate(ns, newcomer);
    await laterChangeRolls(ns);
    expect(await ns.revisions(app)).toHaveLength(2);
  },
);

it('a source that cannot be read is not taken for deleted, and its change rolls later', async ({ install, proxy }) => {
  const { ns } = await install({ via: proxy, args: ['--deletion-grace', '0s'] });
  const optional = deployment({ uses: [envFrom('configmap/config', { optional: true })] });
  const { object } = await ns.deploy(config('info'), optional);
  proxy.fault = ({ url }) => (url.endsWith('/configmaps/config') ? 404 : undefined);
  await ns.apply(config('debug'));
  await laterChangeRolls(ns);
  await expectSameTemplate(ns, object);
  proxy.fault = () => undefined;
  await ns.converged(optional);
  expect(await ns.revisions(optional)).toHaveLength(2);
});

it('the content of sources that no workload uses is never fetched', async ({ install, proxy }) => {
  const { ns } = await install({ via: proxy });
  await ns.deploy(configMap('unused', { key: 'old' }), secret('unused', { key: 'old' }), config('info'), app);
  await ns.applyAll(configMap('unused', { key: 'new' }), secret('unused', { key: 'new' }), config('debug'));
  await ns.converged(app);
  const ofSources = new RegExp(`/${ns.name}/(configmaps|secrets)`);
  const fetched = proxy.calls.filter(({ url, metadataOnly }) => !metadataOnly && ofSources.test(url));
  expect(new Set(fetched.map(({ url }) => url))).toEqual(new Set([ns.path(config(''))]));
});

it('refused rollouts pause between tries, even when more of them wait than the cap allows', async ({
  install,
  proxy,
}) => {
  const { ns } = await install({ via: proxy, args: ['--max-concurrent-rollouts', '1'] });
  const all = [0, 1, 2].map((index) => deployment({ name: `frozen-${index}`, uses }));
  await ns.deploy(config('info'), ...all);
  proxy.fault = ({ method, url }) => (method === 'PATCH' && url.includes('/frozen-') ? 403 : undefined);
  await ns.apply(config('debug'));
  for (const frozen of all) await firstEvent(ns, frozen, 'CannotAdopt');
  await laterChangeRolls(ns, { settle: '2s' });
  // Pauses that double from 2 s leave room for six tries each in a minute.
  const tries = proxy.calls.filter(({ url, refused }) => refused && !url.includes('dryRun'));
  expect(tries.length).toBeLessThanOrEqual(6 * all.length);
  proxy.fault = () => undefined;
  for (const frozen of all) await ns.converged(frozen);
});
