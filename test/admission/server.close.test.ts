import { once } from 'node:events';
import { request } from 'node:https';
import { connect } from 'node:tls';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { createAuthority, issueCertificate } from '../../src/admission/certificates/x509.ts';
import { createWebhookServer } from '../../src/admission/server.ts';
import { reviewOf } from '../support/serve/program.ts';

test('closing does not wait for a connection that was opened ahead of need and never used', async () => {
  const authority = await createAuthority({ commonName: 'test CA', days: 1 });
  const identity = await issueCertificate(authority, { hosts: ['127.0.0.1'], days: 1 });
  const server = createWebhookServer({ identity, log: pino({ level: 'silent' }) });
  const { port } = new URL(await server.listen({ host: '127.0.0.1', port: 0 }));
  const socket = connect({ host: '127.0.0.1', port: Number(port), ca: authority.cert }).resume();
  // The server sends a session ticket once its side of the handshake is over.
  await once(socket, 'session');

  await Promise.all([server.close(), once(socket, 'close')]);
  expect(socket.closed).toBe(true);
}, 10_000);

test.each([
  [100, 'keep-alive'],
  [16_384, 'close'],
])('after an answer of %i bytes, the connection is told to %s', async (bytes, connection) => {
  const authority = await createAuthority({ commonName: 'test CA', days: 1 });
  const server = createWebhookServer({
    identity: await issueCertificate(authority, { hosts: ['127.0.0.1'], days: 1 }),
    log: pino({ level: 'silent' }),
    handle: async () => ({ outcome: 'unchanged', warnings: ['x'.repeat(bytes)] }),
    observe: () => undefined,
  });
  const url = await server.listen({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => server.close());
  const headers = { 'content-type': 'application/json', connection: 'keep-alive' };
  const sent = request(`${url}/mutate`, { method: 'POST', headers, ca: authority.cert }).end(reviewOf({}));
  const [response] = await once(sent, 'response');
  expect([response.resume().statusCode, response.headers.connection]).toEqual([200, connection]);
});
