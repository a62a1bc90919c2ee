import { X509Certificate } from 'node:crypto';
import { expect } from 'vitest';
import { IMAGES } from '../../scripts/node/images.ts';
import { createAuthority, issueCertificate } from '../../src/admission/certificates/x509.ts';
import { KEY_SECRET } from '../../src/sources/key-store.ts';
import { admin } from '../cluster/support/api.ts';
import { configMap, envKey, resource, secret, volume } from '../cluster/support/builders.ts';
import { kubectl } from '../cluster/support/clients.ts';
import { stampedSources, stateOf } from '../cluster/support/readings.ts';
import { allAnswer, app } from './support/app.ts';
import {
  admit,
  installRestamp,
  restampDeployment,
  restampPodsGone,
  system,
  uninstallRestamp,
} from './support/chart.ts';
import { exec, lifetimesOf, patiently, rolledOut } from './support/pods.ts';
import { it } from './support/suite.ts';
import { trafficDuring } from './support/traffic.ts';

/** Values that change Restamp's pod template. */
const UPGRADE = { podAnnotations: { upgraded: 'true' } };

const config = (level: string) => configMap('config', { level });
const uses = [
  envKey('configmap/config', 'level'),
  volume('configmap/config', { subPath: 'level' }),
  volume('configmap/config'),
];

async function deploy(ns, name = 'app', level = 'old') {
  const manifest = app({ name, uses });
  await ns.deploy(config(level), manifest);
  return { manifest, pods: await allAnswer(ns, manifest, '/env/VALUE_0', level) };
}

async function expectUndisturbed(ns, { manifest, pods }) {
  expect(await ns.revisions(manifest)).toHaveLength(1);
  expect(lifetimesOf(await rolledOut(ns, manifest))).toEqual(lifetimesOf(pods));
}

async function checksumKey() {
  const { key } = (await system.get(secret(KEY_SECRET, {}))).data;
  expect(key).toBeTruthy();
  return key;
}

/** Values for a certificate of the user's own. The pods mount it as they would cert-manager's. */
async function ownCertificate() {
  const authority = await createAuthority({ commonName: 'own', days: 1 });
  const { cert, key } = await issueCertificate(authority, { hosts: [`restamp.${system.name}.svc`], days: 1 });
  await system.apply(secret('own', { 'tls.crt': cert, 'tls.key': key }));
  return { tls: { mode: 'secret', secret: { name: 'own', caBundle: authority.cert } } };
}

// Each test can run alone. In this order, each finds Restamp as it needs it, which saves a rollout.

it('the image runs on Node 24 as user 65532, with a read-only root and no shell', async () => {
  const [pod] = await installRestamp();
  const script = `JSON.stringify({
    version: process.version,
    status: fs.readFileSync('/proc/1/status', 'utf8'),
    mounts: fs.readFileSync('/proc/1/mounts', 'utf8'),
    shell: fs.existsSync('/bin/sh'),
  })`;
  expect(JSON.parse(await exec(system, pod, 'node', '--print', script))).toEqual({
    version: expect.stringMatching(/^v24\./),
    status: expect.stringMatching(/^Uid:\t65532\t/m),
    mounts: expect.stringMatching(/^\S+ \/ \S+ ro,/m),
    shell: false,
  });
});

it('the container logs nothing but JSON', async () => {
  const [pod] = await installRestamp();
  const { stdout } = await kubectl(system, ['logs', pod.metadata.name]);
  expect(stdout).toContain('"msg":"listening"');
  expect(stdout.match(/^[^{\n].*/gm)).toBeNull();
});

it("a pod that calls the webhook's Service gets 403", async ({ ns }) => {
  await installRestamp();
  const { spec } = await system.get(resource('v1', 'Service', 'restamp'));
  const script = `
    const options = { host: '${spec.clusterIP}', method: 'POST', headers: { 'content-type': 'application/json' } };
    for (const path of ['/mutate', '/mutate/wrong-token']) {
      https
        .request({ ...options, path, agent: false, rejectUnauthorized: false }, (reply) => console.log(reply.resume().statusCode))
        .end('{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1"}}');
    }`;
  const containers = [{ name: 'caller', image: IMAGES.restamp, command: ['node', '--eval', script] }];
  const caller = resource('v1', 'Pod', 'caller', { spec: { containers, restartPolicy: 'Never' } });
  await patiently(() => ns.create(caller));
  await patiently(async () => expect((await ns.get(caller)).status.phase).toMatch(/Succeeded|Failed/));
  expect((await kubectl(ns, ['logs', 'caller'])).stdout).toBe('403\n403\n');
});

it('with every Restamp pod gone, deploys succeed, and the missed change rolls once on its return', async ({ ns }) => {
  await installRestamp();
  const running = await deploy(ns);
  const scale = async (replicas) =>
    system.patch(await restampDeployment(), { spec: { replicas } }, { fieldManager: 'outage' });
  await scale(0);
  await restampPodsGone();

  const newcomer = await deploy(ns, 'newcomer', 'new');
  expect(stampedSources(await ns.get(newcomer.manifest))).toEqual([]);
  expect(await exec(ns, running.pods[0], 'env')).toMatch(/^VALUE_0=old$/m);

  await scale(2);
  await allAnswer(ns, running.manifest, '/env/VALUE_0', 'new');
  await patiently(async () => expect(stateOf(await ns.get(newcomer.manifest))).toHaveProperty('base'));
  expect(await ns.revisions(running.manifest)).toHaveLength(2);
  await expectUndisturbed(ns, newcomer);
});

it('a rolling upgrade loses no admission request, keeps the checksum key and restarts nothing', async ({ ns }) => {
  const old = await installRestamp();
  const running = await deploy(ns);
  const key = await checksumKey();
  const { answers, failures } = await trafficDuring(admit, () => installRestamp(UPGRADE));

  const current = await rolledOut(system, await restampDeployment());
  expect(new Set([...old, ...current].map(({ metadata }) => metadata.uid)).size).toBe(4);
  expect(failures).toEqual([]);
  expect(answers.length).toBeGreaterThan(20);
  expect(await checksumKey()).toBe(key);
  // The new pods stamp this write, so another key would show as a second revision.
  await ns.apply(running.manifest);
  await expectUndisturbed(ns, running);
});

it('uninstalling restarts nothing, even when the manifest is applied again', async ({ ns }) => {
  await installRestamp(UPGRADE);
  const running = await deploy(ns);
  await uninstallRestamp();
  const { object } = await ns.apply(running.manifest);
  expect(stampedSources(object)).toEqual(['configmap/config']);
  await expectUndisturbed(ns, running);
});

it('without Restamp, env and a subPath file stay stale after an edit', async ({ ns }) => {
  await uninstallRestamp();
  const [pod] = (await deploy(ns)).pods;
  await ns.apply(config('new'));

  // Once the directory mount has changed, the kubelet has done all that it ever will. An annotation hurries it.
  await patiently(async () => {
    await ns.annotate({ ...pod, apiVersion: 'v1', kind: 'Pod' }, { synced: String(Date.now()) });
    expect(await exec(ns, pod, 'cat', '/etc/2/level')).toBe('new');
  });
  expect(await exec(ns, pod, 'env')).toMatch(/^VALUE_0=old$/m);
  expect(await exec(ns, pod, 'cat', '/etc/1')).toBe('old');
});

it('installing restarts nothing', async ({ ns }) => {
  await uninstallRestamp();
  const running = await deploy(ns);
  await installRestamp();
  await patiently(async () => expect(stateOf(await ns.get(running.manifest))).toHaveProperty('base'));
  await expectUndisturbed(ns, running);
});

it("answers with a certificate from the user's Secret, once changed from selfSigned", async ({ onTestFinished }) => {
  await installRestamp();
  onTestFinished(uninstallRestamp, 90_000);
  await installRestamp(await ownCertificate(), '--force-conflicts');
  const { webhooks } = await admin.get(
    resource('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'restamp'),
  );
  expect(new X509Certificate(atob(webhooks[0].clientConfig.caBundle)).subject).toBe('CN=own');
  await admit();
});
