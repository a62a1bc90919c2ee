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

it.for([
  ['is timed when Kubernetes does not do so', 2, 30_000],
  ['is not timed by the status of an earlier spec', 1, undefined],
])('a stable Deployment with no available pod %s', async ([, observedGeneration, ms]) => {
  const app = deployment('app', { progressDeadlineSeconds: 30 });
  const conditions = [{ type: 'Progressing', reason: 'NewReplicaSetAvailable' }];
  const status = { observedGeneration, replicas: 1, updatedReplicas: 1, conditions };
  const stored = { ...app, metadata: { ...app.metadata, generation: 2 }, status };
  const client = { get: (path: string) => Promise.resolve(path.endsWith('/app') ? stored : undefined) };
  const canary = parseCanary({ metadata: { namespace: 'shop' }, spec: { appName: 'app' } });
  expect((await observe({ client }, canary)).world.stable.unenforcedDeadlineMs).toBe(ms);
});
