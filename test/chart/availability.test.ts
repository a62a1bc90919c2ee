import { expect, it } from 'vitest';
import { findHelm } from '../../scripts/control-plane/binaries.ts';
import { renderChart } from '../../scripts/manifests.ts';
import { CERT_MANAGER, EVERY_OPTION, ofKind, podOf } from './values.ts';

const helm = await findHelm(4);
const render = (values) => renderChart(helm, { values, apis: CERT_MANAGER });
// A user's label must not cut the pods off from what selects them.
const podLabels = { 'app.kubernetes.io/name': 'other' };
const [defaults, everything] = await Promise.all([render({}), render({ ...EVERY_OPTION, podLabels })]);
const specOf = (objects, kind) => ofKind(objects, kind).spec;

it('runs two spread replicas with probes and resources, and lets a drain take one', () => {
  const { containers, topologySpreadConstraints } = podOf(defaults);
  const amounts = { cpu: expect.anything(), memory: expect.anything() };
  expect(specOf(defaults, 'Deployment').replicas).toBe(2);
  expect(specOf(defaults, 'PodDisruptionBudget').maxUnavailable).toBe(1);
  expect(topologySpreadConstraints.map(({ topologyKey }) => topologyKey)).toContain('kubernetes.io/hostname');
  expect(containers[0]).toMatchObject({
    readinessProbe: { httpGet: { path: '/readyz' } },
    livenessProbe: { httpGet: { path: '/healthz' } },
    resources: { requests: amounts, limits: amounts },
  });
});

it('selects its own pods in the Service, the budget, the spread and the network policy', () => {
  const { selector, template } = specOf(everything, 'Deployment');
  expect(template.metadata.labels).toMatchObject(selector.matchLabels);
  expect([
    { matchLabels: specOf(everything, 'Service').selector },
    specOf(everything, 'PodDisruptionBudget').selector,
    specOf(everything, 'NetworkPolicy').podSelector,
    ...template.spec.topologySpreadConstraints.map(({ labelSelector }) => labelSelector),
  ]).toEqual(Array(5).fill(selector));
});

it('opens the network policy on the ports that the API server and Prometheus end up at', () => {
  const service = ofKind(everything, 'Service');
  const podPort = (matches) => {
    const { targetPort } = service.spec.ports.find(matches);
    return podOf(everything).containers[0].ports.find(({ name }) => name === targetPort).containerPort;
  };
  const { clientConfig } = ofKind(everything, 'MutatingWebhookConfiguration').webhooks[0];
  const { selector, endpoints } = specOf(everything, 'ServiceMonitor');
  const monitoring = { matchLabels: { 'kubernetes.io/metadata.name': 'monitoring' } };
  expect(service.metadata.labels).toMatchObject(selector.matchLabels);
  expect(specOf(everything, 'NetworkPolicy').ingress).toEqual([
    {
      ports: [{ port: podPort(({ port }) => port === clientConfig.service.port) }],
      from: EVERY_OPTION.networkPolicy.webhookFrom,
    },
    { ports: [{ port: podPort(({ name }) => name === endpoints[0].port) }], from: [{ namespaceSelector: monitoring }] },
  ]);
});

it("lets anyone reach the webhook until the API server's addresses are given", async () => {
  const { ingress } = specOf(await render({ networkPolicy: { enabled: true } }), 'NetworkPolicy');
  expect(ingress[0]).toEqual({ ports: [{ port: 8443 }] });
});

it("on the host's network, keeps the cluster's DNS, and stops an old pod before it starts a new one", async () => {
  const objects = await render({ hostNetwork: true });
  expect(podOf(objects)).toMatchObject({ hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' });
  expect(specOf(objects, 'Deployment').strategy.rollingUpdate).toEqual({ maxSurge: 0, maxUnavailable: 1 });
  expect(specOf(defaults, 'Deployment').strategy.rollingUpdate).toEqual({ maxSurge: 1, maxUnavailable: 0 });
});
