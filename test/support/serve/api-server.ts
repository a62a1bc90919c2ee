import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { createAuthority, issueCertificate } from '../../../src/admission/certificates/x509.ts';
import { scratch } from './scratch.ts';

export interface Call {
  readonly path: string;
  readonly query: URLSearchParams;
  readonly metadataOnly: boolean;
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** Answers as a healthy API server would. */
  proceed(): void;
}

export function answer({ response }: Call, code: number, body: object, headers = {}) {
  response.writeHead(code, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

export function refuse(call: Call, code: number, reason: string, headers = {}) {
  answer(call, code, { kind: 'Status', status: 'Failure', code, reason, message: reason }, headers);
}

/** A stand-in for the faults that a real API server cannot be made to show. It lasts as long as the test. */
export async function startApiServer(user: object = { token: 'first-token' }) {
  const authority = await createAuthority({ commonName: 'test CA', days: 1 });
  const pair = await issueCertificate(authority, { hosts: ['127.0.0.1'], days: 1 });
  const objects = new Map();
  let version = 0;
  const api = {
    dir: await scratch(),
    kubeconfig: '',
    calls: [] as Call[],
    handle: (call: Call) => call.proceed(),
    put(plural: string, name: string, data: object, namespace = 'default') {
      const metadata = { name, namespace, uid: name, resourceVersion: String(++version) };
      objects.set(`/api/v1/namespaces/${namespace}/${plural}/${name}`, { metadata, data });
    },
  };
  const proceed = (call: Call) => {
    const found = objects.get(call.path);
    if (call.query.has('watch')) call.response.flushHeaders();
    else if (found) answer(call, 200, call.metadataOnly ? { metadata: found.metadata } : found);
    else if (call.query.size > 0) answer(call, 200, { metadata: { resourceVersion: String(version) }, items: [] });
    else refuse(call, 404, 'NotFound');
  };
  const server = createServer({ ...pair, keepAliveTimeout: 0 }, (request, response) => {
    const { pathname: path, searchParams: query } = new URL(request.url ?? '', 'https://127.0.0.1');
    const metadataOnly = Boolean(request.headers.accept?.includes('PartialObjectMetadata'));
    const call: Call = { path, query, metadataOnly, request, response, proceed: () => proceed(call) };
    api.calls.push(call);
    api.handle(call);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const cluster = {
    server: `https://127.0.0.1:${(server.address() as { port: number }).port}`,
    'certificate-authority-data': btoa(authority.cert),
  };
  api.kubeconfig = join(api.dir, 'kubeconfig');
  await writeFile(
    api.kubeconfig,
    stringify({
      clusters: [{ name: 'test', cluster }],
      users: [{ name: 'test', user }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      'current-context': 'test',
    }),
  );
  api.put('secrets', 'restamp-key', { key: btoa('k'.repeat(32)) }, 'restamp-system');
  return api;
}
