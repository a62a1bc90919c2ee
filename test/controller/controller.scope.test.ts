import { expect, test } from 'vitest';
import { config, deployment, MINUTE, namespace, simulate } from '../support/simulation/index.ts';

const AKS = { 'kubernetes.azure.com/managedby': 'aks' };
const PROD = ['--namespace-selector', 'tier=prod'];
const shop = (labels) => namespace('shop', { labels });

test.each([
  ['openshift', {}, [], false],
  ['openshift-monitoring', {}, [], false],
  ['gke-managed-cim', {}, [], false],
  ['amazon-guardduty', {}, [], false],
  ['app-routing-system', AKS, [], false],
  ['openshifty', {}, [], true],
  ['openshift-dns', {}, ['--exclude-namespaces', 'other'], false],
  ['team-a-dev', {}, ['--exclude-namespaces', 'team-*-dev'], false],
  ['team-a-prod', {}, ['--exclude-namespaces', 'team-*-dev'], true],
  ['openshift-gitops', {}, ['--exclude-namespaces', '!openshift-gitops'], true],
  ['kube-system', {}, ['--exclude-namespaces', '!kube-system'], false],
  ['openshift-gitops', AKS, ['--provider-namespaces', ''], true],
  ['openshift-gitops', AKS, ['--watch-namespaces', 'openshift-gitops'], true],
  ['shop', { tier: 'prod' }, PROD, true],
  ['shop', { tier: 'dev' }, PROD, false],
  ['shop', { tier: 'prod', ...AKS }, PROD, false],
  ['shop', { tier: 'dev' }, [...PROD, '--watch-namespaces', 'shop'], false],
])('the namespace %s with the labels %j, under %j, is covered: %s', async (name, labels, flags, covered) => {
  const sim = await simulate({ flags });
  const web = deployment('web', { namespace: name });
  await sim.deploy(namespace(name, { labels }), config(1, { namespace: name }), web);
  await sim.apply(config(2, { namespace: name }));
  await sim.advance(20);
  expect(sim.running(web)).toEqual([covered ? '2' : '1']);
  if (!covered && name !== 'kube-system') expect(JSON.stringify(sim.get(web))).not.toContain('restamp.dev');
});

test.each([{}, { pin: 'configmaps' }])(
  'a workload with the settings %j does not restart when its namespace enters, leaves and enters again',
  async (set) => {
    const sim = await simulate({ flags: PROD });
    const web = deployment('web', { set });
    await sim.deploy(shop({ tier: 'dev' }), config(1), web);
    for (const tier of ['prod', 'dev', 'prod']) {
      await sim.apply(shop({ tier }));
      await sim.advance(MINUTE);
      await sim.apply(web);
    }
    expect(sim.rollouts(web)).toEqual([]);
    await sim.apply(config(2));
    await sim.advance(MINUTE);
    expect(sim.running(web)).toEqual(['2']);
  },
);

test('a change that came while the namespace was out of scope rolls once it is back', async () => {
  const sim = await simulate({ flags: PROD });
  const web = deployment('web');
  await sim.deploy(shop({ tier: 'prod' }), config(1), web);
  await sim.apply(shop({ tier: 'dev' }), config(2));
  await sim.advance(MINUTE);
  expect(sim.running(web)).toEqual(['1']);
  await sim.apply(shop({ tier: 'prod' }));
  await sim.advance(MINUTE);
  expect([sim.running(web), sim.rollouts(web).length]).toEqual([['2'], 1]);
});

test('a write just after the namespace has entered the scope rolls once, though the watch lags', async () => {
  const sim = await simulate({ flags: PROD });
  await sim.deploy(shop({ tier: 'prod' }), config(1), deployment('web'));
  await sim.apply(shop({ tier: 'dev' }));
  await sim.advance(1);
  const resume = sim.stall('namespaces');
  await sim.apply(shop({ tier: 'prod' }), config(2), deployment('web', { image: 'web:2' }));
  resume();
  await sim.advance(MINUTE);
  expect(sim.rollouts(deployment('web'))).toHaveLength(1);
});
