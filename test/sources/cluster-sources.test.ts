import { expect, test } from 'vitest';
import { ApiError } from '../../src/kube/client.ts';
import { ClusterSources } from '../../src/sources/cluster-sources.ts';
import { refuse, type Call } from '../support/serve/api-server.ts';
import { admit, deployment, startWithApiServer } from '../support/serve/program.ts';

const readsSource = (call: Call) => call.path.includes('/configmaps/');

const FAULTS: Record<string, (call: Call) => void> = {
  silence: () => undefined,
  'half an answer': ({ response }) => void response.write('{"metadata":'),
  'a 500': (call) => refuse(call, 500, 'InternalError'),
  'a 403': (call) => refuse(call, 403, 'Forbidden'),
  "a proxy's 404": ({ response }) => void response.writeHead(404).end('404 page not found'),
  "a proxy's login page": ({ response }) => void response.end('<html>Sign in</html>'),
  'a reset': ({ response }) => void response.destroy(),
};

test('a failed read admits with the old stamps and `unchecked`, and the next sound one catches up', async () => {
  const { api, serving } = await startWithApiServer();
  api.put('configmaps', 'app', { a: 'one' });
  const created = await admit(serving, deployment());
  expect(Object.keys(created.stamps)).toEqual(['configmap.restamp.dev/app']);
  api.put('configmaps', 'app', { a: 'two' });
  const update = { operation: 'UPDATE', oldObject: created.stored };

  for (const [fault, misbehave] of Object.entries(FAULTS)) {
    api.handle = (call) => (readsSource(call) ? misbehave(call) : call.proceed());
    // Like the API server, this caller hangs up at the timeout that it names.
    const options = { path: '/mutate?timeout=2s', signal: AbortSignal.timeout(2000) };
    const { response, stamps, warnings } = await admit(serving, deployment(), update, options);
    expect({ fault, allowed: response.allowed, stamps, warnings }).toEqual({
      fault,
      allowed: true,
      stamps: created.stamps,
      warnings: [expect.stringMatching(/^\[unchecked\]/)],
    });
  }

  api.handle = (call) => refuse(call, 503, 'ServiceUnavailable');
  expect(await admit(serving, deployment(), update)).toMatchObject({
    stamps: created.stamps,
    warnings: [expect.stringMatching(/^\[unchecked\].*503/)],
  });

  // A read that is throttled is no failed read while there is time to repeat it.
  let throttled = 0;
  api.handle = (call) =>
    readsSource(call) && throttled++ === 0
      ? refuse(call, 429, 'TooManyRequests', { 'retry-after': 0 })
      : call.proceed();
  const recovered = await admit(serving, deployment(), update);
  expect(recovered.warnings).toEqual([]);
  expect(recovered.stamps).not.toEqual(created.stamps);
});

test('every review confirms its source, but content is fetched only when the version changed', async () => {
  const { api, serving } = await startWithApiServer();
  const readsOfReview = async () => {
    api.calls.length = 0;
    await admit(serving, deployment());
    return api.calls.filter(readsSource).map((call) => (call.metadataOnly ? 'metadata' : 'content'));
  };
  api.put('configmaps', 'app', { a: 'one' });
  expect(await readsOfReview()).toEqual(['content']);
  expect(await readsOfReview()).toEqual(['metadata']);
  api.put('configmaps', 'app', { a: 'two' });
  expect(await readsOfReview()).toEqual(['metadata', 'content']);
});

test('sources are read in parallel, on connections that are kept alive', async () => {
  const { api, serving } = await startWithApiServer();
  const names = Array.from({ length: 10 }, (_, index) => `app-${index}`);
  for (const name of names) api.put('configmaps', name, { name });
  const waiting: Call[] = [];
  api.handle = (call) => {
    if (!readsSource(call)) call.proceed();
    else if (waiting.push(call) === names.length) for (const read of waiting.splice(0)) read.proceed();
  };
  for (let review = 0; review < 10; review++) {
    expect(Object.keys((await admit(serving, deployment(names))).stamps)).toHaveLength(names.length);
  }
  const connections = new Set(api.calls.filter(readsSource).map(({ request }) => request.socket));
  expect(connections.size).toBeLessThan(2 * names.length);
});

test.each([
  [403, true],
  [503, false],
])('a read that fails with %i is unchecked, and that it is forbidden is %s', async (status, forbidden) => {
  const client = { get: () => Promise.reject(new ApiError(status, {})) };
  const readings = await new ClusterSources(client).read('shop', ['secret/db'], Date.now() + 5000);
  expect(readings.get('secret/db')).toMatchObject({ status: 'unchecked', forbidden });
});
