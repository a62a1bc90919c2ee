import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, inject, it } from 'vitest';
import { CHART, DEPLOY, renderChart } from '../../scripts/manifests.ts';
import { CERT_MANAGER, EVERY_OPTION, ofKind } from '../chart/values.ts';
import { Access } from '../cluster/support/access.ts';
import { admin, Api, DRY_RUN } from '../cluster/support/api.ts';
import { deployment, resource, secret } from '../cluster/support/builders.ts';
import { helm, kubectl } from '../cluster/support/clients.ts';
import { installCrd } from '../cluster/support/crds.ts';
import { eventually, failureOf } from '../cluster/support/eventually.ts';
import { Replica } from '../cluster/support/replica.ts';
import { Sandbox } from '../cluster/support/sandbox.ts';

// No Service is reachable here, so no test writes a workload that a webhook with a Service covers.

const RESTRICTED = { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } };
const POD = { apiVersion: 'v1', kind: 'Pod' };
const CRDS = [
  { apiVersion: 'cert-manager.io/v1', kind: 'Certificate', file: 'cert-manager-certificate.yaml' },
  { apiVersion: 'cert-manager.io/v1', kind: 'Issuer', file: 'cert-manager-issuer.yaml' },
  { apiVersion: 'monitoring.coreos.com/v1', kind: 'ServiceMonitor', file: 'prometheus-operator-servicemonitor.yaml' },
];

const render = (system, values) =>
  renderChart(inject('programs').helm4, { namespace: system.name, values, apis: CERT_MANAGER });

describe.concurrent('the chart', () => {
  it.for([3, 4])('installs, upgrades and uninstalls with Helm %i, and the key stays', async (major, context) => {
    const [system, ns] = await Promise.all([Sandbox.create(RESTRICTED, 'restamp'), Sandbox.create()]);
    const release = ['restamp', CHART, '--set', `tls.mode=selfSigned,watchNamespaces={${ns.name}}`];
    context.onTestFinished(() => helm(major, system, ['uninstall', 'restamp', '--ignore-not-found']));
    await helm(major, system, ['install', ...release]);
    const [pod] = await eventually(async () => {
      const pods = await system.list(POD);
      expect(pods).toHaveLength(2);
      return pods;
    });

    const access = new Access(system);
    await access.signIn([ns]);
    const local = [`--kubeconfig=${access.kubeconfig}`, '--listen=127.0.0.1:0', '--metrics-listen=127.0.0.1:0'];
    const replica = new Replica([...pod.spec.containers[0].args.slice(1), ...local]);
    context.onTestFinished(() => replica.kill());
    await replica.ready();
    await eventually(() => expect(replica.leads(), replica.logs()).toBe(true));
    // Stopped, so that it cannot repair what an upgrade undoes.
    await replica.kill();

    const configuration = resource('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', system.name);
    const { clientConfig } = (await admin.get(configuration)).webhooks[0];
    expect(clientConfig.service.path).toMatch(/^\/mutate\/\w{64}$/);
    expect(atob(clientConfig.caBundle)).toContain('BEGIN CERTIFICATE');
    const key = await system.get(secret('restamp-key', {}));

    await helm(major, system, ['upgrade', ...release, '--set', 'webhook.timeoutSeconds=7']);
    expect((await admin.get(configuration)).webhooks).toMatchObject([
      { clientConfig, timeoutSeconds: 7 },
      { clientConfig, timeoutSeconds: 2 },
    ]);
    await helm(major, system, ['uninstall', 'restamp']);
    await expect(admin.get(configuration)).rejects.toMatchObject({ status: 404 });
    expect(await system.get(key)).toEqual(key);
  });

  it('leaves the CRD of CanaryDeployments behind when it is uninstalled', async ({ onTestFinished }) => {
    const [system, ns] = await Promise.all([Sandbox.create({}, 'restamp'), Sandbox.create()]);
    const crd = resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'canarydeployments.restamp.dev');
    onTestFinished(() => admin.deleteIfPresent(crd));
    const values = `tls.mode=selfSigned,watchNamespaces={${ns.name}},canary.enabled=true`;
    await helm(4, system, ['install', 'restamp', CHART, '--set', values]);
    await helm(4, system, ['uninstall', 'restamp']);
    expect((await admin.get(crd)).metadata.deletionTimestamp).toBeUndefined();
  });

  it('renders objects that the API server accepts, with every option on', async ({ onTestFinished }) => {
    const removers = await Promise.all(CRDS.map((type) => installCrd(type)));
    onTestFinished(() => Promise.all(removers.map((remove) => remove())));
    const system = await Sandbox.create({ labels: { 'pod-security.kubernetes.io/warn': 'restricted' } }, 'restamp');
    // The alert rules are promtool's to check.
    const objects = await render(system, { ...EVERY_OPTION, alerts: { enabled: false } });
    expect(objects.map(({ kind }) => kind)).toEqual(expect.arrayContaining(CRDS.map(({ kind }) => kind)));
    const { stdout, warnings } = await eventually(() =>
      kubectl(system, ['create', '--dry-run=server', '--validate=strict', '--output=name'], ...objects),
    );
    expect(stdout.trim().split('\n')).toHaveLength(objects.length);
    expect(warnings).toEqual([]);
  });

  it('has a kustomization that the API server accepts', async () => {
    await admin.apply(resource('v1', 'Namespace', 'restamp-system'));
    const args = ['apply', '--server-side', '--dry-run=server', '--kustomize', DEPLOY];
    const { stdout } = await kubectl({ name: 'restamp-system' }, args);
    expect(stdout).toContain('mutatingwebhookconfiguration.admissionregistration.k8s.io/restamp');
  });

  it('lets Restamp write nothing but what it needs', async ({ onTestFinished }) => {
    const [system, ns] = await Promise.all([Sandbox.create({}, 'restamp'), Sandbox.create()]);
    const access = new Access(system);
    onTestFinished(() => access.remove());
    await access.grant();
    const asRestamp = new Api(undefined, { 'impersonate-user': `system:serviceaccount:${system.name}:restamp` });
    const writesIn = async ({ name }) => {
      const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectRulesReview' };
      const { object } = await asRestamp.create({ ...review, spec: { namespace: name } });
      return object.status.resourceRules
        .filter(({ resources }) => !resources[0].startsWith('selfsubject'))
        .flatMap(({ verbs, resources, resourceNames = [] }) =>
          verbs
            .filter((verb) => !['get', 'list', 'watch'].includes(verb))
            .map((verb) => [verb, ...resources, ...resourceNames].join(' ')),
        );
    };
    const anywhere = [
      `patch mutatingwebhookconfigurations ${system.name}`,
      'patch deployments statefulsets daemonsets',
      'patch rollouts',
      'patch pods',
      'create events',
      'create controllerrevisions restamp-history',
      'patch controllerrevisions restamp-history',
    ];
    const atHome = [
      'create secrets',
      'update secrets restamp-key restamp-token restamp-certificate',
      'create leases',
      'update leases restamp',
    ];
    expect(new Set(await writesIn(ns))).toEqual(new Set(anywhere));
    expect(new Set(await writesIn(system))).toEqual(new Set([...anywhere, ...atHome]));
  });
});

it("calls the webhook only in covered namespaces, and not for Restamp's own updates", async ({ onTestFinished }) => {
  const [system, covered, listed, labelled] = await Promise.all([
    Sandbox.create({}, 'restamp'),
    Sandbox.create(),
    Sandbox.create(),
    Sandbox.create({ labels: { 'restamp.dev/exclude': 'true' } }),
  ]);
  const workload = deployment();
  await covered.create(workload);
  // It hangs up and fails closed, so a write is refused exactly when the webhook is called.
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const configuration = ofKind(
    await render(system, { excludeNamespaces: [listed.name] }),
    'MutatingWebhookConfiguration',
  );
  const clientConfig = { url: `https://127.0.0.1:${server.address().port}` };
  Object.assign(configuration.webhooks[0], { clientConfig, failurePolicy: 'Fail' });
  await admin.create(configuration);
  const change = (api) => api.patch(workload, { spec: { minReadySeconds: 1 } }, DRY_RUN);
  onTestFinished(async () => {
    await admin.delete(configuration);
    await eventually(() => change(covered));
    server.close();
    await covered.empty();
  });

  await eventually(async () => expect(await failureOf(change(covered))).toMatch('failed calling webhook'));
  for (const api of [system, listed, labelled, new Api('kube-system')]) await api.create(workload, DRY_RUN);
  const user = `system:serviceaccount:${system.name}:restamp`;
  const asRestamp = new Api(covered.name, { 'impersonate-user': user, 'impersonate-group': 'system:masters' });
  await change(asRestamp);
  await expect(asRestamp.create(deployment({ name: 'new' }), DRY_RUN)).rejects.toThrow('failed calling webhook');
});
