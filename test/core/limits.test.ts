import { describe, expect, test } from 'vitest';
import { findUses } from '../../src/core/source/uses.ts';
import { APP, APP_STAMP, config, configMap, decide, edited, envFrom, workload } from '../support/builders.ts';

const range = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const keys = (count) => Object.fromEntries(range(count, (index) => [`k${index}`, '']));
const items = (count) => range(count, (index) => ({ key: `k${index}`, path: `k${index}` }));
const projected = (count) => ({ projected: { sources: range(count, () => ({ configMap: { name: 'app' } })) } });
const mounted = (mounts, volume) => ({
  volumeMounts: range(mounts, (index) => ({ name: 'v', mountPath: `/${index}` })),
  volumes: [{ name: 'v', ...volume }],
});
const count = (findings, code) => findings.filter((finding) => finding.code === code).length;

/** For each limit, a workload that is at it or, with `more`, just past it. */
const AT_LIMIT = {
  '5000 uses': (more) => workload([mounted(50, projected(100)), ...range(more, () => envFrom(APP))]),
  '100000 mounted items': (more) => workload([mounted(100 + more, { configMap: { name: 'app', items: items(1000) } })]),
  '1000 containers': (more) =>
    workload(undefined, { pod: { initContainers: range(999 + more, (index) => ({ name: `c${index}` })) } }),
  '16 MiB of names': (more) =>
    workload([mounted(64, projected(1))], { init: { name: 'c'.repeat(256 * 1024 - APP.length + more) } }),
  '128 KiB of settings': (more) =>
    workload(undefined, { set: { ignore: ' '.repeat(128 * 1024 - 'restamp.dev/ignore'.length + more) } }),
};

describe.for(Object.entries(AT_LIMIT))('the limit of %s', ([limit, build]) => {
  const warnings = [expect.stringMatching(`^\\[unchecked\\] workload: not checked \\(past the limit of ${limit}\\)`)];

  test('lets a workload that reaches it be stamped', () => {
    expect(decide(build(0), { [APP]: configMap(keys(1000)) })).toMatchObject({
      stampsChanged: [APP_STAMP],
      warnings: [],
    });
  });

  test('gives a new workload past it one finding and no patch', () => {
    expect(decide(build(1))).toMatchObject({ patch: [], warnings });
  });

  test('keeps the marks that an earlier version wrote, whatever the config does', () => {
    const stamps = decide(workload()).stamps;
    const state = { v: 1, base: { [APP]: stamps[APP_STAMP] } };
    const old = edited(build(1), ({ metadata, spec }) => {
      spec.template.metadata.annotations = stamps;
      metadata.annotations['restamp.dev/state'] = JSON.stringify(state);
    });
    expect(decide(build(1), config('2'), { old })).toMatchObject({ stamps, state, warnings });
    expect(decide(old, config('2'), { reconcile: {} })).toMatchObject({ patch: [], warnings });
  });
});

test('nothing is made for the pairs of 1,500 mounts and 1,500 projections', () => {
  const { spec } = workload([mounted(1500, projected(1500))]).spec.template;
  expect(findUses(spec, [])).toMatchObject({ uses: [], overLimit: '5000 uses' });
});

test('a workload that is disabled stays silent past a limit', () => {
  const resource = workload(undefined, { set: { mode: 'disabled', extra: 'x'.repeat(200_000) } });
  expect(decide(resource).warnings).toEqual([]);
});

test('patterns that would take too long to match leave the stamps as they are', () => {
  const annotations = { 'configmap.reloader.stakater.com/reload': '(.*){250}x' };
  const { stored, stamps } = decide(workload(undefined, { metadata: { annotations } }));
  const crowd = Object.fromEntries(range(50, (index) => [`configmap/${'a'.repeat(240)}${index}`, configMap({})]));
  expect(decide(stored, { ...config('2'), ...crowd }, { old: stored })).toMatchObject({
    stamps,
    warnings: [expect.stringContaining('steps to match its patterns')],
  });
});

describe('findings stop at a count:', () => {
  test('missing keys', () => {
    const resource = workload([mounted(1, { configMap: { name: 'app', items: items(1500) } })]);
    expect(count(decide(resource).findings, 'missing-key')).toBe(1000);
  });

  test('shadowed variables', () => {
    const resource = workload(range(1000, () => envFrom(APP)));
    expect(count(decide(resource, { [APP]: configMap(keys(2000)) }).findings, 'shadowed-env')).toBe(1000);
  });

  test.each([
    ['misspelt codes', { 'restamp.dev/suppress': range(2000, String).join() }],
    ['unknown settings', Object.fromEntries(range(2000, (index) => [`restamp.dev/x${index}`, '']))],
    ["another tool's settings", { 'wave.pusher.com/extra-secrets': range(2000, (index) => `x/${index}`).join() }],
  ])('%s, while the valid settings still count', (_, annotations) => {
    const metadata = { annotations: { ...annotations, 'restamp.dev/hold': 'true' } };
    const { findings, settings } = decide(workload(undefined, { metadata }));
    expect([count(findings, 'bad-setting'), settings.hold]).toEqual([250, 'workload']);
  });
});
