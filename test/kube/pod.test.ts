import { expect, test } from 'vitest';
import { carries, parsePod } from '../../src/kube/pod.ts';
import { APP_STAMP } from '../support/builders.ts';

const isLive = (pod) => parsePod(pod).live;

test('finished and terminating pods are not live', () => {
  const pods = ['Pending', 'Running', 'Succeeded', 'Failed'].map((phase) => ({ status: { phase } }));
  expect(pods.map(isLive)).toEqual([true, true, false, false]);
  expect(isLive({ ...pods[1], metadata: { deletionTimestamp: '2025-01-01T00:00:00Z' } })).toBe(false);
});

test('a pod is told by its stamps alone', () => {
  const pod = parsePod({ metadata: { annotations: { [APP_STAMP]: 'new', 'restamp.dev/refreshed': 'x' } } });
  expect(carries(pod, { [APP_STAMP]: 'new' })).toBe(true);
  expect(carries(pod, { [APP_STAMP]: 'old' })).toBe(false);
});

test.each(['containerStatuses', 'initContainerStatuses'])('in %s, only repeated crashes are a loop', (field) => {
  const loops = (container) => parsePod({ status: { [field]: [container] } }).crashLooping;
  const state = { waiting: { reason: 'CrashLoopBackOff' } };
  expect(loops({ restartCount: 4, state })).toBe(true);
  expect(loops({ restartCount: 1, state })).toBe(false);
  expect(loops({ restartCount: 4, ready: true, state: { running: {} } })).toBe(false);
});

test("a pod keeps no annotations but Restamp's", () => {
  const annotations = { 'restamp.dev/refreshed': 'x', 'example.com/note': 'y' };
  expect(parsePod({ metadata: { annotations } }).annotations).toEqual({ 'restamp.dev/refreshed': 'x' });
});

test('a pod is ready only when its Ready condition is true', () => {
  const ready = (type, status) => parsePod({ status: { conditions: [{ type, status }] } }).ready;
  expect([ready('Ready', 'True'), ready('Ready', 'False'), ready('Initialized', 'True')]).toEqual([true, false, false]);
});

test('each container gets its own status, and one without a status has not started', () => {
  const spec = { initContainers: [{ name: 'setup' }], containers: [{ name: 'app' }, { name: 'proxy' }] };
  const status = {
    initContainerStatuses: [{ name: 'setup', state: { terminated: { startedAt: '1970-01-01T00:00:01Z' } } }],
    containerStatuses: [{ name: 'proxy', restartCount: 2, state: { running: { startedAt: '1970-01-01T00:00:05Z' } } }],
  };
  expect(parsePod({ spec, status }).containers).toEqual([
    { name: 'setup', restarts: 0, startedAt: 1000 },
    { name: 'app', restarts: 0, startedAt: undefined },
    { name: 'proxy', restarts: 2, startedAt: 5000 },
  ]);
});

test.each([
  ['is being created', { state: { waiting: { reason: 'ContainerCreating' } } }, false, false],
  ['lacks a key', { state: { waiting: { reason: 'CreateContainerConfigError' } } }, false, false],
  ['has no image', { state: { waiting: { reason: 'ImagePullBackOff' } } }, false, true],
  ['runs', { state: { running: {} } }, true, false],
  ['has ended', { state: { terminated: {} } }, true, false],
  ['waits after a crash', { state: { waiting: {} }, lastState: { terminated: {} } }, true, false],
])('a container that %s shows whether the pod has started or cannot start', (_, container, started, cannotStart) => {
  for (const field of ['containerStatuses', 'initContainerStatuses'])
    expect(parsePod({ status: { [field]: [container] } })).toMatchObject({ started, cannotStart });
});

test('a pod that cannot be scheduled cannot start', () => {
  const stuck = (status) => parsePod({ status: { conditions: [{ type: 'PodScheduled', status }] } }).cannotStart;
  expect([stuck('False'), stuck('True')]).toEqual([true, false]);
});
