import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:https';
import { describe, expect, test } from 'vitest';
import { encodeGenerations } from '../../../src/admission/certificates/renewal.ts';
import { createAuthority, issueCertificate } from '../../../src/admission/certificates/x509.ts';
import { Access } from '../support/access.ts';
import { admin, DRY_RUN } from '../support/api.ts';
import { configMap, deployment, envFrom, secret } from '../support/builders.ts';
import { eventually } from '../support/eventually.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { stampedSources } from '../support/readings.ts';
import { Replica } from '../support/replica.ts';
import { Sandbox } from '../support/sandbox.ts';
import { certificates, webhookConfiguration } from '../support/webhook.ts';

const TLS_FILES = ['--tls-cert-file', certificates.certFile, '--tls-key-file', certificates.keyFile];
const TOKEN = secret('restamp-token', {});
const CERTIFICATE = secret('restamp-certificate', {});
const WORKLOAD = deployment({ uses: [envFrom('configmap/app')] });
const decode = (value) => Buffer.from(value ?? '', 'base64').toString();

/** Two replicas behind a webhook that fails closed, so that a lost request fails the test. */
async function install(onTestFinished, args, plant?) {
  const system = await Sandbox.create({}, 'restamp');
  const labels = { 'served-by': system.name };
  const ns = await Sandbox.create({ labels });
  const proxy = await startFaultProxy();
  const access = new Access(system, proxy);
  await Promise.all([access.grant(), ns.create(configMap('app', { key: 'value' }))]);
  const flags = Object.entries({
    '--kubeconfig': access.kubeconfig,
    '--system-namespace': system.name,
    '--webhook-configuration': system.name,
    '--listen': '127.0.0.1:0',
    '--metrics-listen': '127.0.0.1:0',
    '--log-level': 'trace',
  }).flat();
  const replicas = [0, 1].map(() => new Replica([...flags, '--no-controller', ...args]));
  const configuration = webhookConfiguration(system.name, '', labels);
  onTestFinished(async () => {
    await Promise.all(replicas.map((replica) => replica.kill()));
    proxy.close();
    await Promise.all([admin.deleteIfPresent(configuration), access.remove(), system.empty(), ns.empty()]);
  });
  await eventually(() => replicas.forEach((replica) => expect(replica.urls.webhook, replica.logs()).not.toBe('')));
  await plant?.(system);
  configuration.webhooks[0].failurePolicy = 'Fail';
  configuration.webhooks[0].clientConfig.url = replicas[0].urls.webhook;
  await admin.create(configuration);
  await Promise.all(replicas.map((replica) => replica.ready()));

  const published = async () => {
    const { url, caBundle } = (await admin.get(configuration)).webhooks[0].clientConfig;
    return { path: new URL(url).pathname, ca: decode(caBundle) };
  };
  const admit = async () => {
    expect(stampedSources((await ns.create(WORKLOAD, DRY_RUN)).object)).toEqual(['configmap/app']);
  };
  /** Calls as the API server would: by the published path and CA bundle, unless told otherwise. */
  const callEach = async (overrides?) => {
    const target = { ...(await published()), ...overrides };
    return Promise.all(replicas.map((replica) => review(replica, target, ns.name)));
  };
  await eventually(admit);
  return {
    system,
    ns,
    proxy,
    replicas,
    configuration,
    published,
    admit,
    callEach,
    edit: (field, value) =>
      admin.patch(configuration, [{ op: 'add', path: `/webhooks/0/clientConfig/${field}`, value }]),
    /** Keeps the API server and both replicas busy until `done` likes their answers. No request may fail. */
    busyUntil: async (done) => {
      for (let finished = false; !finished;) {
        const answers = await callEach();
        expect(answers.map(({ status }) => status)).toEqual([200, 200]);
        finished = await done(answers);
        await admit();
      }
    },
  };
}

/** On a new connection, so that the certificate is checked each time. */
async function review(replica, { path, ca }, namespace) {
  const call = request(replica.urls.webhook + path, { method: 'POST', ca, agent: false });
  call.setHeader('content-type', 'application/json').end(
    JSON.stringify({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      request: {
        uid: 'direct',
        kind: { group: 'apps', version: 'v1', kind: 'Deployment' },
        resource: { group: 'apps', version: 'v1', resource: 'deployments' },
        operation: 'CREATE',
        namespace,
        object: WORKLOAD,
      },
    }),
  );
  const [response] = await once(call, 'response');
  const certificate = response.socket.getPeerX509Certificate().toString();
  return { status: response.resume().statusCode, certificate };
}

describe.concurrent('with --webhook-configuration', () => {
  test('only the published path is answered; it is restored, replaced without loss and never logged', async (context) => {
    const restamp = await install(context.onTestFinished, TLS_FILES);
    const { system, ns, proxy, replicas, configuration, published, callEach } = restamp;
    const first = await published();
    expect(first.path).toMatch(/^\/mutate\/[0-9a-f]{64}$/);

    const reads = () => proxy.calls.filter(({ url }) => url.includes(`/namespaces/${ns.name}/`)).length;
    const before = reads();
    for (const path of ['/mutate', '/mutate/', `/mutate/${'0'.repeat(64)}`, first.path.slice(0, -1)]) {
      expect(await callEach({ path })).toMatchObject([{ status: 403 }, { status: 403 }]);
    }
    expect(reads()).toBe(before);
    expect(await replicas[1].metrics()).toContain('restamp_admissions_total{outcome="forbidden"} 4');
    expect(await callEach()).toMatchObject([{ status: 200 }, { status: 200 }]);
    expect(reads()).toBeGreaterThan(before);

    await system.delete(TOKEN);
    await restamp.busyUntil(async () => (await published()).path !== first.path);
    const second = await published();
    expect(await callEach()).toMatchObject([{ status: 200 }, { status: 200 }]);
    expect(await callEach(first)).toMatchObject([{ status: 200 }, { status: 200 }]);

    await restamp.edit('url', replicas[1].urls.webhook);
    await eventually(async () => expect(await published()).toEqual(second));
    await eventually(restamp.admit);

    const logs = replicas.map((replica) => replica.logs()).join('');
    expect(logs).toContain('updated the webhook configuration');
    const tokens = [first.path.slice(-64), second.path.slice(-64), (await system.get(TOKEN)).data.token];
    expect(tokens.filter((token) => logs.includes(token))).toEqual([]);
    // The certificate came from files, so the bundle is someone else's to keep.
    expect(second.ca).toBe(decode(configuration.webhooks[0].clientConfig.caBundle));
    await expect(system.get(CERTIFICATE)).rejects.toMatchObject({ status: 404 });
  });

  test('with no TLS files the replicas share one certificate, and keep its CA published', async (context) => {
    const { system, published, callEach, edit, admit } = await install(context.onTestFinished, []);
    const agreeWithSecret = () =>
      eventually(async () => {
        const { data } = await system.get(CERTIFICATE);
        const answer = { status: 200, certificate: decode(data['tls.crt']) };
        expect((await published()).ca).toBe(decode(data['ca.crt']));
        expect(await callEach()).toEqual([answer, answer]);
        await admit();
        return answer.certificate;
      });
    const first = await agreeWithSecret();
    await edit('caBundle', '');
    expect(await agreeWithSecret()).toBe(first);
    await system.delete(CERTIFICATE);
    expect(await agreeWithSecret()).not.toBe(first);
  });

  test('a certificate near its end is renewed, and no request is lost', async (context) => {
    const authority = await createAuthority({ commonName: 'old', days: 1 });
    let old;
    const { busyUntil, published } = await install(context.onTestFinished, [], async (system) => {
      old = await issueCertificate(authority, { hosts: ['127.0.0.1'], days: 16 / 86_400 });
      await system.create({ ...CERTIFICATE, data: encodeGenerations({ current: { ...old, ca: authority.cert } }) });
    });
    const seen = new Set();
    await busyUntil((answers) => {
      for (const { certificate } of answers) seen.add(certificate);
      return answers.every(({ certificate }) => certificate !== old.cert);
    });
    expect([...seen]).toEqual([old.cert, expect.any(String)]);
    expect((await published()).ca).toContain(authority.cert);
  });

  test('the path also goes into a webhook that names a Service', async (context) => {
    const { system, configuration, published, replicas } = await install(context.onTestFinished, []);
    const { path } = await published();
    const service = { name: 'restamp', namespace: system.name };
    await admin.patch(configuration, [{ op: 'replace', path: '/webhooks/0/clientConfig', value: { service } }]);
    await eventually(async () => {
      const { clientConfig } = (await admin.get(configuration)).webhooks[0];
      expect(clientConfig.service.path, replicas[0].logs()).toBe(path);
      const certificate = new X509Certificate(decode((await system.get(CERTIFICATE)).data['tls.crt']));
      expect(certificate.subjectAltName).toBe(`DNS:restamp.${system.name}.svc`);
    });
  });
});
