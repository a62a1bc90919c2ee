import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ApiError, KubeClient } from '../../src/kube/client.ts';
import { Credentials } from '../../src/kube/credentials.ts';
import { meta } from '../../src/kube/resources.ts';
import { Resync } from '../../src/kube/resync.ts';
import { retryDelay } from '../../src/kube/retry.ts';
import { watch } from '../../src/kube/watch.ts';
import { answer, refuse, startApiServer, type Call } from '../support/serve/api-server.ts';

const event = (type: string, resourceVersion: string, name = 'app') =>
  `${JSON.stringify({ type, object: { metadata: { name, resourceVersion } } })}\n`;

/** `next()` gives each watch request in turn. The nth sync returns the version `sync-n`, and a list `cluster.version`. */
async function startWatch() {
  const api = await startApiServer();
  const client = new KubeClient(new Credentials({ kubeconfig: api.kubeconfig }));
  const running = new AbortController();
  const changes: unknown[] = [];
  const health: boolean[] = [];
  let syncs = 0;
  const cluster = { version: '100' };
  const next = () =>
    new Promise<Call>((resolve) => {
      api.handle = (call) =>
        call.query.has('watch') ? resolve(call) : answer(call, 200, { metadata: { resourceVersion: cluster.version } });
    });
  const log = pino({ level: 'silent' });
  const first = next();
  const ended = watch(
    {
      name: 'test',
      path: '/api/v1/configmaps',
      sync: async () => `sync-${++syncs}`,
      onChange: (resource, deleted) => changes.push([meta(resource, 'name'), deleted]),
    },
    {
      client,
      log,
      resync: new Resync({ log, onDoubt() {} }),
      observer: { watchHealth: (_, healthy) => health.push(healthy) },
      signal: running.signal,
    },
  );
  onTestFinished(async () => {
    running.abort();
    await ended;
    client.close();
  });
  return { first: await first, next, changes, health, cluster };
}

test('events arrive whole however they are cut, and the next watch resumes at the last bookmark', async () => {
  const { first, next, changes } = await startWatch();
  const bytes = Buffer.from(event('ADDED', '1', 'café') + event('DELETED', '2') + event('BOOKMARK', '9'));
  for (const byte of bytes) first.response.write(Buffer.of(byte));
  first.response.end();
  expect((await next()).query.get('resourceVersion')).toBe('9');
  expect(changes).toEqual([
    ['café', false],
    ['app', true],
  ]);
});

const EXPIRED = `${JSON.stringify({ type: 'ERROR', object: { code: 410, reason: 'Expired' } })}\n`;

test.each<[string, string, (call: Call) => unknown]>([
  ['a 410', 'sync-2', (call) => refuse(call, 410, 'Expired')],
  ['a 410 event', 'sync-2', ({ response }) => response.write(EXPIRED)],
  ['a 504 for too new a version', 'sync-2', (call) => refuse(call, 504, 'Timeout')],
  ['a 429', 'sync-1', (call) => refuse(call, 429, 'TooManyRequests')],
  ['a 500', 'sync-1', (call) => refuse(call, 500, 'InternalError')],
  ['a line that is not JSON', 'sync-1', ({ response }) => response.write('<html>\n')],
  [
    'a reset within an event',
    '5',
    ({ response }) => response.write(`${event('ADDED', '5')}{`, () => response.destroy()),
  ],
])('after %s it reports the break and goes on from %s', async (_, version, fault) => {
  const { first, next, changes, health } = await startWatch();
  fault(first);
  const second = await next();
  expect(second.query.get('resourceVersion')).toBe(version);
  expect(health).toContain(false);
  second.response.write(event('MODIFIED', '6', 'later'));
  await expect.poll(() => changes, { timeout: 15_000 }).toContainEqual(['later', false]);
});

test.each<[string, (call: Call) => unknown]>([
  ['ends early', ({ response }) => response.end(event('ADDED', '5'))],
  ['is reset', ({ response }) => response.write(event('ADDED', '5'), () => response.destroy())],
])('a watch that %s starts afresh if the cluster is now at a lower version', async (_, fault) => {
  const { first, next, cluster } = await startWatch();
  cluster.version = '4';
  fault(first);
  expect((await next()).query.get('resourceVersion')).toBe('sync-2');
});

test('a connection that died silently is replaced, and the watch is healthy again', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const { first, next, changes, health } = await startWatch();
  first.response.write(event('ADDED', '5'));
  await expect.poll(() => changes, { timeout: 15_000 }).toHaveLength(1);

  vi.advanceTimersByTime(35_000);
  const second = await next();
  expect(second.query.get('resourceVersion')).toBe('5');
  expect(second.request.socket).not.toBe(first.request.socket);
  vi.advanceTimersByTime(2000);
  expect(health.slice(health.indexOf(false))).toEqual([false, true]);
});

test('retries slow down to at most ten seconds apart, or to what Retry-After asks', () => {
  expect(retryDelay(4)).toBeGreaterThan(retryDelay(0));
  expect(retryDelay(5000)).toBeLessThanOrEqual(10_000);
  expect(retryDelay(0, new ApiError(429, {}, 7000))).toBe(7000);
});
