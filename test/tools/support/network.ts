/** What may stand between a user and a cluster, on loopback. Each server closes with its test. */
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { cluster } from '../../cluster/support/api.ts';

export const API_PORT = Number(new URL(cluster.server).port);

async function listen(server, { onTestFinished }): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

function joinToCluster(socket) {
  pipeline(socket, connect(API_PORT, '127.0.0.1'), socket, () => undefined);
}

/** A port that drops every connection, as a firewall does. */
export function blockedPort(test) {
  return listen(
    createServer((socket) => socket.destroy()),
    test,
  );
}

/** An HTTP proxy whose every tunnel leads to the test cluster. */
export async function httpProxy(test) {
  const server = createHttpServer().on('connect', (_, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    joinToCluster(socket);
  });
  return `http://127.0.0.1:${await listen(server, test)}`;
}

/** A SOCKS 5 proxy that leads to the test cluster if it is given a name, and refuses an address. */
export async function socksProxy(test) {
  const [BY_NAME, GRANTED, UNREACHABLE] = [3, 0, 4];
  const server = createServer((socket) => {
    socket.on('error', () => undefined);
    socket.once('data', () => {
      socket.write(Buffer.of(5, 0));
      socket.once('data', ([, , , addressType]) => {
        socket.write(Buffer.of(5, addressType === BY_NAME ? GRANTED : UNREACHABLE, 0, 1, 0, 0, 0, 0, 0, 0));
        if (addressType === BY_NAME) joinToCluster(socket);
        else socket.end();
      });
    });
  });
  return `socks5://127.0.0.1:${await listen(server, test)}`;
}

/** An OIDC issuer that gives `idToken` for the refresh token `refresh-1`, and with it the next one, `refresh-2`. */
export async function oidcIssuer(test, idToken: string) {
  const server = createHttpServer(async (request, response) => {
    const valid = new URLSearchParams(await text(request)).get('refresh_token') === 'refresh-1';
    const tokens = { access_token: 'unused', token_type: 'Bearer', id_token: idToken, refresh_token: 'refresh-2' };
    const granted = valid ? [200, tokens] : [400, { error: 'invalid_grant' }];
    const [code, body] = request.url === '/token' ? granted : [200, { issuer: url, token_endpoint: `${url}/token` }];
    response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  const url = `http://127.0.0.1:${await listen(server, test)}`;
  return url;
}
