import { expect, it } from 'vitest';
import { observe } from '../../src/canary/observe.ts';
import { parseCanary } from '../../src/canary/world.ts';
import { deployment } from '../support/simulation/index.ts';

it.for([
  ['is not promoted once it has lost its record', { reason: 'RecordLost', message: '' }, false],
  ['stays promoted where an earlier version tried unpinned sources alone', undefined, true],
])('an ending release that names no pinned config %s', async ([, aborted, promoted]) => {
  const client = { get: (path: string) => Promise.resolve(path.endsWith('/app') ? deployment('app') : undefined) };
  const release = { id: 'r1', subject: 'config', stage: 'returning', config: {}, aborted };
  const canary = parseCanary({ metadata: { namespace: 'shop' }, spec: { appName: 'app' }, status: { release } });
  expect((await observe({ client }, canary)).world.stable).toMatchObject({
    promoted,
    template: expect.stringMatching(/./),
  });
});
