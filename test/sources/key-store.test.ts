import { expect, test } from 'vitest';
import { parseKeyring } from '../../src/sources/key-store.ts';
import { DB, deployment, envFrom, MINUTE, password, secret, simulate } from '../support/simulation/index.ts';
import { checksumKey } from '../../src/core/stamp/stamp.ts';
import { decide, workload } from '../support/builders.ts';

const keySecret = (data) => secret('restamp-key', data, { namespace: 'restamp-system' });
const MOVE_ASIDE = [{ op: 'move', from: '/data/key', path: '/data/previous' }];

test.each([
  [1, false],
  [15, false],
  [16, true],
])('a key of %i bytes is accepted: %s', (bytes, accepted) => {
  const { keys, problem } = parseKeyring({ key: btoa('k'.repeat(bytes)) });
  expect([keys !== undefined, problem === undefined]).toEqual([accepted, accepted]);
});

test('an installation with a short key is told so, blocks nothing, and rotates with no restart or missed change', async () => {
  const sim = await simulate({ replicas: 0 });
  const other = secret('other', { password: 'one' });
  // As the release left them: stamped under the short key.
  const stamped = (name, source) => {
    const uses = [envFrom(source)];
    const keys = { current: checksumKey(Buffer.from('k')) };
    const app = deployment(name, { uses });
    app.spec.template.metadata.annotations = decide(workload(uses), { [source]: other }, { keys }).stamps;
    return app;
  };
  const [calm, changed] = [stamped('calm', 'secret/other'), stamped('changed', DB)];
  await sim.deploy(keySecret({ key: 'k' }), other, password('one'), calm, changed);

  await sim.start();
  await sim.elected();
  expect(sim.logs.filter(({ level }) => level === 50)).toMatchObject([
    { problem: expect.stringMatching(/1 byte.*guess.*previous/) },
  ]);
  const pinned = deployment('pinned', { uses: [envFrom('secret/other')], set: { pin: 'all' } });
  expect(await sim.apply(pinned)).toEqual([expect.stringMatching(/^\[unchecked\].*checksum key/)]);
  await sim.apply(password('two'));
  await sim.advance(MINUTE);
  expect(sim.running(pinned, 'password')).toEqual(['one']);
  expect([calm, changed].flatMap((app) => sim.rollouts(app))).toEqual([]);

  await sim.patch(keySecret({}), MOVE_ASIDE);
  await sim.advance(MINUTE);
  expect([calm, changed, pinned].map((app) => sim.rollouts(app).length)).toEqual([0, 1, 0]);
  expect(sim.running(changed, 'password')).toEqual(['two']);
});
