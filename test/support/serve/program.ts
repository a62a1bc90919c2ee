import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import jsonPatch from 'fast-json-patch';
import { onTestFinished } from 'vitest';
import { writeCertificates } from '../../../scripts/control-plane/certificates.ts';
import { send } from '../../../scripts/control-plane/loopback.ts';
import { BUILT_PROGRAM, serve, type Serving } from '../../../scripts/serve.ts';
import { startApiServer } from './api-server.ts';
import { scratch } from './scratch.ts';

export const PATIENTLY = { timeout: 15_000, interval: 20 };

/** The built program, for as long as the test lasts. */
export async function start(...flags: string[]) {
  const serving = await serve(BUILT_PROGRAM, flags, await scratch());
  onTestFinished(async () => {
    await serving.daemon.stop();
  });
  return serving;
}

export async function startWithApiServer(...flags: string[]) {
  const api = await startApiServer();
  const { certFile, keyFile } = await writeCertificates(api.dir, ['127.0.0.1']);
  const tls = ['--tls-cert-file', certFile, '--tls-key-file', keyFile];
  return { api, serving: await start('--kubeconfig', api.kubeconfig, '--no-controller', ...tls, ...flags) };
}

export function logOf({ logFile }: Serving) {
  return readFile(logFile, 'utf8');
}

export function deploymentWith(container: object, metadata = {}) {
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web', ...metadata },
    spec: { template: { spec: { containers: [{ name: 'app', image: 'app:1', ...container }] } } },
  };
}

export function deployment(configMaps = ['app'], metadata = {}) {
  return deploymentWith({ envFrom: configMaps.map((name) => ({ configMapRef: { name } })) }, metadata);
}

export function reviewOf(object: unknown, request = {}) {
  const kind = { group: 'apps', version: 'v1', kind: 'Deployment' };
  return JSON.stringify({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: { uid: 'the-uid', kind, operation: 'CREATE', namespace: 'default', object, ...request },
  });
}

export function post({ webhook }: Serving, body: string, options: RequestOptions = {}) {
  const headers = { 'content-type': 'application/json' };
  return send(`${webhook}/mutate`, { method: 'POST', headers, rejectUnauthorized: false, ...options }, body);
}

/** The response to a review, and the object as the API server would store it. */
export async function admit(serving: Serving, object: unknown, request = {}, options: RequestOptions = {}) {
  const { status, body } = await post(serving, reviewOf(object, request), options);
  if (status !== 200) throw new Error(`the webhook answered ${status}: ${body}`);
  const { response } = JSON.parse(body);
  const patch = JSON.parse(Buffer.from(response.patch ?? '', 'base64').toString() || '[]');
  const stored = jsonPatch.applyPatch(JSON.parse(JSON.stringify(object)), patch).newDocument;
  const stamps: Record<string, string> = stored?.spec?.template?.metadata?.annotations ?? {};
  return { response, stored, stamps, warnings: (response.warnings ?? []) as string[] };
}
