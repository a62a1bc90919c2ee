import { once } from 'node:events';
import { request } from 'node:https';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { send } from '../../scripts/control-plane/loopback.ts';
import { createWebhookServer } from '../../src/admission/server.ts';
import { createAuthority, issueCertificate } from '../../src/admission/certificates/x509.ts';
import type { Call } from '../support/serve/api-server.ts';
import {
  admit,
  deployment,
  deploymentWith,
  PATIENTLY,
  post,
  reviewOf,
  startWithApiServer,
} from '../support/serve/program.ts';

const MIB = 1024 * 1024;
/** Leaves a review 15 s, so that none ends by its deadline. */
const UNHURRIED = { path: '/mutate?timeout=30s', signal: undefined };
const OVERLOADED = [expect.stringMatching(/^\[unchecked\].*overloaded/)];

const names = (count: number) => Array.from({ length: count }, (_, index) => `app-${index}`);

/** An API server that answers no read of a source until `release`. */
async function startStalling(sources: string[]) {
  const { api, serving } = await startWithApiServer();
  for (const name of ['app', ...sources]) api.put('configmaps', name, { name });
  const { stored, stamps } = await admit(serving, deployment());
  api.put('configmaps', 'app', { name: 'changed' });
  const stalled: Call[] = [];
  api.handle = (call) => (call.path.includes('/configmaps/') ? void stalled.push(call) : call.proceed());
  return {
    api,
    serving,
    stamps,
    /** Like `kubectl replace`, it brings no stamps. */
    replace: (metadata = {}) =>
      admit(serving, deployment(['app'], metadata), { operation: 'UPDATE', oldObject: stored }),
    reading: (count: number) => vi.waitFor(() => expect(stalled.length).toBeGreaterThanOrEqual(count), PATIENTLY),
    release: () => {
      api.handle = (call) => call.proceed();
      for (const call of stalled) call.proceed();
    },
    shed: async () => {
      const { body } = await send(`${serving.metrics}/metrics`);
      return Number(/^restamp_admissions_shed_total (\d+)$/m.exec(body)[1]);
    },
  };
}

test('32 clients with 40 sources each are all served', async () => {
  const { serving, reading, release, shed } = await startStalling(names(72));
  const wanted = names(32).map((_, client) => names(72).slice(client, client + 40));
  const reviews = wanted.map((sources) => admit(serving, deployment(sources), {}, UNHURRIED));
  await reading(63);
  release();
  for (const { stamps } of await Promise.all(reviews)) expect(Object.keys(stamps)).toHaveLength(40);
  expect(await shed()).toBe(0);
});

test('past 128 reviews, workloads keep their stamps and guarded kinds are refused, with no read', async () => {
  const { api, serving, stamps, replace, reading, release, shed } = await startStalling(names(128));
  const reviews = names(128).map((name) => admit(serving, deployment([name]), {}, UNHURRIED));
  await reading(128);
  api.calls.length = 0;

  expect(await replace()).toMatchObject({ response: { allowed: true }, stamps, warnings: OVERLOADED });
  const guarded = [
    { group: '', version: 'v1', kind: 'Pod' },
    { group: 'restamp.dev', version: 'v1alpha1', kind: 'CanaryDeployment' },
  ];
  for (const kind of guarded) {
    const { response } = await admit(serving, { metadata: { labels: { 'restamp.dev/pin': 'all' } } }, { kind });
    expect(response).toMatchObject({ allowed: false, status: { message: expect.stringContaining('overloaded') } });
  }
  expect(api.calls.filter(({ query }) => !query.has('watch')).map(({ path }) => path)).toEqual([]);
  expect(await shed()).toBe(3);

  api.put('secrets', 'db', { a: btoa('1') }, 'other');
  const neighbour = deploymentWith({ envFrom: [{ secretRef: { name: 'db' } }] });
  expect((await admit(serving, neighbour, { namespace: 'other' })).stamps).toHaveProperty(['secret.restamp.dev/db']);

  release();
  for (const { warnings } of await Promise.all(reviews)) expect(warnings).toEqual([]);
  expect((await replace()).stamps).not.toEqual(stamps);
});

test('large reviews are shed by their bytes, while small ones still fit', async () => {
  const { serving, stamps, replace, reading, release } = await startStalling(names(3));
  const large = { padding: 'x'.repeat(6 * MIB) };
  const reviews = names(2).map((name) => admit(serving, deployment([name], large), {}, UNHURRIED));
  await reading(2);
  expect(await replace(large)).toMatchObject({ stamps, warnings: OVERLOADED });
  reviews.push(admit(serving, deployment(['app-2']), {}, UNHURRIED));
  await reading(3);
  release();
  await Promise.all(reviews);
  expect((await replace(large)).warnings).toEqual([]);
});

test('bodies that are still arriving are bounded too, and a caller that hangs up frees its room', async () => {
  const { serving, release, shed } = await startStalling([]);
  release();
  const headers = { 'content-type': 'application/json', 'content-length': 4 * MIB, expect: '100-continue' };
  const uploads = Array.from({ length: 16 }, () =>
    request(`${serving.webhook}/mutate`, { method: 'POST', headers, rejectUnauthorized: false, agent: false }),
  );
  const hangUp = () => uploads.forEach((upload) => upload.on('error', () => undefined).destroy());
  onTestFinished(hangUp);
  await Promise.all(uploads.map((upload) => once(upload, 'continue')));
  const large = deployment(['app'], { padding: 'x'.repeat(MIB / 2) });
  expect(await post(serving, reviewOf(large))).toMatchObject({ status: 503 });
  expect((await admit(serving, deployment())).warnings).toEqual([]);
  expect(await shed()).toBe(1);
  hangUp();
  await vi.waitFor(async () => expect((await admit(serving, large)).warnings).toEqual([]), PATIENTLY);
});

test('callers with the limited token cannot take the room of workloads', async () => {
  const authority = await createAuthority({ commonName: 'test CA', days: 1 });
  const waiting = [];
  const server = createWebhookServer({
    identity: await issueCertificate(authority, { hosts: ['127.0.0.1'], days: 1 }),
    token: { standingOf: (token) => (token === 'limited' ? 'limited' : 'full') },
    log: pino({ level: 'silent' }),
    handle: async ({ kind }, _deadline, shed) => {
      if (kind === 'Pod') await new Promise((resolve) => waiting.push(resolve));
      return { outcome: 'unchanged', warnings: [shed ? 'shed' : 'served'] };
    },
    observe: () => undefined,
    onShed: () => undefined,
  });
  const serving = { webhook: await server.listen({ host: '127.0.0.1', port: 0 }) };
  onTestFinished(() => server.close());
  const large = deployment([], { padding: 'x'.repeat(6 * MIB) });
  const admitPod = () => admit(serving, large, { kind: { version: 'v1', kind: 'Pod' } }, { path: '/mutate/limited' });
  const pods = [admitPod(), admitPod()];
  await vi.waitFor(() => expect(waiting).toHaveLength(2), PATIENTLY);
  expect((await admitPod()).response.allowed).toBe(false);
  expect((await admit(serving, large, {}, { path: '/mutate/full' })).warnings).toEqual(['served']);
  for (const resolve of waiting) resolve();
  await Promise.all(pods);
});
