import { EventEmitter, once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { KubeClient } from '../../src/kube/client.ts';
import { Credentials } from '../../src/kube/credentials.ts';
import { answer, refuse, startApiServer, type Call } from '../support/serve/api-server.ts';

const PATH = '/api/v1/namespaces/default/configmaps/app';

async function connect() {
  const api = await startApiServer({ tokenFile: 'token' });
  const writeToken = (token: string) => writeFile(join(api.dir, 'token'), `${token}\n`);
  await writeToken('first');
  api.put('configmaps', 'app', { a: 'one' });
  const client = new KubeClient(new Credentials({ kubeconfig: api.kubeconfig }));
  onTestFinished(() => client.close());
  return { api, client, writeToken, tokens: () => api.calls.map(({ request }) => request.headers.authorization) };
}

test('a rotated token is picked up as soon as the old one is refused', async () => {
  const { api, client, writeToken, tokens } = await connect();
  await client.get(PATH);
  await writeToken('second');
  api.handle = (call) => (tokens().at(-1) === 'Bearer second' ? call.proceed() : refuse(call, 401, 'Unauthorized'));
  expect(await client.get(PATH)).toMatchObject({ data: { a: 'one' } });
  expect(tokens()).toEqual(['Bearer first', 'Bearer first', 'Bearer second']);
});

test('a rotated token is picked up within a minute, on the same connection', async () => {
  const { api, client, writeToken, tokens } = await connect();
  await client.get(PATH);
  await writeToken('second');
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => void vi.useRealTimers());
  await client.get(PATH);
  expect(tokens()).toEqual(['Bearer first', 'Bearer second']);
  expect(new Set(api.calls.map(({ request }) => request.socket)).size).toBe(1);
});

test('a token that stays refused is an error after one more try', async () => {
  const { api, client } = await connect();
  api.handle = (call) => refuse(call, 401, 'Unauthorized');
  await expect(client.get(PATH)).rejects.toMatchObject({ status: 401 });
  expect(api.calls).toHaveLength(2);
});

test('after a reset a read is repeated, but a write is not', async () => {
  const { api, client } = await connect();
  api.handle = (call) => (api.calls.length % 2 === 1 ? void call.response.destroy() : call.proceed());
  expect(await client.get(PATH)).toMatchObject({ data: { a: 'one' } });
  await expect(client.patch(PATH, {})).rejects.toMatchObject({ code: 'ECONNRESET' });
});

test('a list visits every page, empty ones included, and returns the version', async () => {
  const { api, client } = await connect();
  const pages = new Map([
    [null, { metadata: { continue: 'a+b/=' }, items: [{ n: 1 }, { n: 2 }] }],
    ['a+b/=', { metadata: { continue: 'last' }, items: [] }],
    ['last', { metadata: { resourceVersion: '42' }, items: [{ n: 3 }] }],
  ]);
  api.handle = (call) => answer(call, 200, pages.get(call.query.get('continue')) ?? {});
  const seen: unknown[] = [];
  expect(await client.list('/api/v1/configmaps', {}, (item) => seen.push(item.n))).toBe('42');
  expect(seen).toEqual([1, 2, 3]);
  expect(api.calls.map(({ query }) => query.has('limit'))).toEqual([true, true, true]);
});

test('giving up on an answer just as it ends does not crash the process', async () => {
  const { api, client } = await connect();
  const crashes: unknown[] = [];
  const note = (error: unknown) => void crashes.push(error);
  process.on('uncaughtException', note);
  onTestFinished(() => void process.off('uncaughtException', note));
  api.handle = (call) => void call.response.end('{}\n');
  const wanted = new AbortController();
  await client.stream(PATH, { signal: wanted.signal }, () => wanted.abort()).catch(() => undefined);
  expect(await client.get(PATH)).toEqual({});
  expect(crashes).toEqual([]);
});

const throttle = (call: Call, seconds: number) => refuse(call, 429, 'TooManyRequests', { 'retry-after': seconds });

test.each<[string, (client: KubeClient) => Promise<unknown>]>([
  ['a read', (client) => client.get(PATH)],
  ['a page of a list', (client) => client.page(PATH)],
  ['a page whose items are visited', (client) => client.page(PATH, {}, () => undefined)],
  ['a write', (client) => client.patch(PATH, {})],
])('%s that is throttled is sent again', async (_, send) => {
  const { api, client } = await connect();
  api.handle = (call) => (api.calls.length === 1 ? throttle(call, 0) : call.proceed());
  expect(await send(client)).toMatchObject({ data: { a: 'one' } });
});

test.each<[string, number, (client: KubeClient) => Promise<unknown>]>([
  ['its time would run out', 5, (client) => client.get(PATH, { timeoutMs: 5000 })],
  ['its caller has another way', 0, (client) => client.page(PATH, { once: true })],
  ['it is a watch, which has retries of its own', 0, (client) => client.stream(PATH, {}, () => undefined)],
])('a throttled request fails at once if %s', async (_, seconds, send) => {
  const { api, client } = await connect();
  api.handle = (call) => throttle(call, seconds);
  await expect(send(client)).rejects.toMatchObject({ status: 429 });
  expect(api.calls).toHaveLength(1);
});

test('a page may outlast the time-out while it keeps arriving, and fails once it stops', async () => {
  const { api, client } = await connect();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  api.handle = ({ response }) => void response.write('{"items":[{},');
  const items = new EventEmitter();
  const listing = client.list(PATH, { timeoutMs: 1000 }, () => items.emit('item'));
  for (let count = 0; count < 3; count++) {
    await Promise.race([once(items, 'item'), listing]);
    vi.advanceTimersByTime(1000);
    api.calls[0].response.write('{},');
  }
  vi.advanceTimersByTime(1000);
  await expect(listing).rejects.toThrow('in time');
});
