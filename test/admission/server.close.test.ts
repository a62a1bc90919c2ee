import { once } from 'node:events';
import { connect } from 'node:tls';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { createAuthority, issueCertificate } from '../../src/admission/certificates/x509.ts';
import { createWebhookServer } from '../../src/admission/server.ts';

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
