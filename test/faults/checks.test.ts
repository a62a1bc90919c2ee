import { expect, test } from 'vitest';
import {
  blockedDeploys,
  causelessRollouts,
  leaks,
  rolloutsIn,
  rolloutsWhileClosed,
  spreadChanges,
  startsOutside,
} from './support/checks.ts';
import { growthIn, residentTrend, sampleOf } from './support/growth.ts';

function causeless(...templates: [image: string, stamp?: string][]) {
  const versions = templates.map(([image, stamp], generation) => ({
    metadata: { uid: 'one', generation },
    spec: { template: { metadata: { annotations: { 'secret.restamp.dev/a': stamp } }, spec: { image } } },
  }));
  const rollouts = rolloutsIn(versions.toReversed());
  return causelessRollouts(rollouts, { 'secret/a': ['s0', 's1', 's2'] }).map(({ generation }) => generation);
}

test('a new image and later content are causes of a rollout', () => {
  expect(causeless(['v1', 's0'], ['v1', 's0'], ['v2', 's0'], ['v2', 's2'])).toEqual([]);
});

test.each(['s0', 'unknown', undefined])('a rollout from the stamp s1 to %s lacks a cause', (stamp) => {
  expect(causeless(['v1', 's1'], ['v1', stamp])).toEqual([1]);
  expect(causeless(['v1', 's1'], ['v2', stamp])).toEqual([1]);
});

function version(name: string, stamp: string, { generation = 1, window, image = 'v1' } = {}) {
  const template = { metadata: { annotations: { 'secret.restamp.dev/a': stamp } }, spec: { image } };
  return { metadata: { name, uid: name, generation, window }, spec: { template } };
}

test('bad content has spread once a second workload has carried it, however briefly', () => {
  const bad = { 'secret/a': ['bad', 'worse'] };
  const contained = [version('a', 'bad'), version('a', 'bad'), version('b', 'worse')];
  const fixed = [version('a', 'good'), version('b', 'good')];
  expect(spreadChanges([...contained, ...fixed], bad)).toEqual([]);
  expect(spreadChanges([...contained, version('b', 'bad'), ...fixed], bad)).toEqual([
    { source: 'secret/a', stamp: 'bad', reached: ['a', 'b'] },
  ]);
});

test.each([
  ['new config under a closed window', 's1', { window: 'closed' }, 1],
  ['new config with the write that opens the window', 's1', { window: 'open' }, 0],
  ['new config with the write that lifts the window', 's1', {}, 0],
  ['a new image alone', 's0', { window: 'closed', image: 'v2' }, 0],
])('only config that rolls while its window is closed is reported: %s', (_, stamp, fields, count) => {
  const versions = [version('a', 's0', { window: 'closed' }), version('a', stamp, { generation: 2, ...fields })];
  expect(rolloutsWhileClosed(rolloutsIn(versions), 'closed')).toHaveLength(count);
});

test('a rollout may start a little after its window closes, but not before it opens', () => {
  const at = (second: string) => `2030-01-01T10:07:${second}.000Z`;
  const starts = ['00', '19', '34', '35', '59'].map((second) => Date.parse(at(second)));
  expect(startsOutside(starts, { openMs: 20_000, lateMs: 15_000 })).toEqual([at('35'), at('59')]);
});

test('only the matching outage excuses a failed or unanswered deploy', () => {
  const outages = [
    { of: 'API server', from: 10, to: 20 },
    { of: 'replica', from: 30, to: 40 },
  ];
  const blockedAt = (outcome) => {
    const deploys = [5, 15, 35].map((from) => ({ from, to: from + 1, ...outcome }));
    return blockedDeploys(deploys, outages, new Set(['late'])).map(({ from }) => from);
  };
  expect(blockedAt({ auditId: 'answered' })).toEqual([]);
  expect(blockedAt({ error: '500' })).toEqual([5, 35]);
  expect(blockedAt({ auditId: 'late' })).toEqual([5, 15]);
});

test('a secret is found plain, and at any offset within base64', () => {
  const secret = 'planted-0123456789';
  const encoded = Object.fromEntries(['x', 'xx', 'xxx'].map((start) => [start, btoa(`${start}${secret}!`)]));
  expect(leaks({ clean: 'planted', plain: `a${secret}b`, ...encoded }, [secret])).toEqual(['plain', 'x', 'xx', 'xxx']);
});

test('a rising floor is growth, and peaks are not', () => {
  const page = (sockets, timers) =>
    [
      'nodejs_heap_size_used_bytes 1e7',
      'RssAnon:\t   65536 kB',
      `nodejs_active_resources{type="TCPSocketWrap"} ${sockets}`,
      `nodejs_active_resources{type="Timeout"} ${timers}`,
    ].join('\n');
  const samples = [9, 9, 9, 9, 200, 9].map((sockets, index) => sampleOf([page(sockets, 5 * index), page(9, 9)]));
  expect(growthIn(samples).flatMap(({ name, grew }) => (grew ? [name] : []))).toEqual(['timers']);
  expect(() => growthIn(samples.slice(1))).toThrow('soak for longer');
});

test('growth shows even while the kernel takes back as many pages of files', () => {
  const page = (anonymous) =>
    [
      'nodejs_heap_size_used_bytes 1e7',
      'process_resident_memory_bytes 2e8',
      'nodejs_active_resources{type="TCPSocketWrap"} 9',
      'nodejs_active_resources{type="Timeout"} 9',
      'VmRSS:\t  195312 kB',
      `RssAnon:\t   ${anonymous * 1024} kB`,
    ].join('\n');
  const samples = [60, 60, 70, 70, 80, 80, 90, 90].map((anonymous) => sampleOf([page(anonymous), page(50)]));
  expect(residentTrend(samples)).toEqual({ quarters: [110, 120, 130, 140], level: false });
});

test('resident memory is level if it has stopped rising by the second half, whatever its peaks', () => {
  const trendOf = (...mebibytes) => residentTrend(mebibytes.map((resident) => [0, resident, 0, 0]));
  const warmsUp = trendOf(100, 120, 140, 160, 180, 190, 200, 200, 200, 202, 300, 202);
  expect(warmsUp).toEqual({ quarters: [120, 180, 200, 202], level: true });
  expect(trendOf(200, 200, 200, 200, 200, 200, 200, 204, 208, 212, 216, 220).level).toBe(false);
  expect(() => trendOf(200, 200)).toThrow('soak for longer');
});
