import { describe, expect, it } from 'vitest';
import { DEPLOYMENT } from '../../../../src/core/workload/kinds.ts';
import { parseProgress } from '../../../../src/core/workload/progress.ts';
import { APP, config, configMap, decide, edited, envFrom, reapply, workload } from '../../../support/builders.ts';
import { rolling, waiting } from '../../../support/consumers.ts';
import { CLONE_SET, IN_PLACE } from '../../../support/kruise.ts';
import { podOf, statusOf, written } from '../../../support/status.ts';

it.each([
  ['CloneSet', { type: 'InPlaceIfPossible' }, ['in-place-update']],
  ['CloneSet', { type: 'InPlaceOnly', paused: true }, ['in-place-update']],
  ['CloneSet', { rollingUpdate: { podUpdatePolicy: 'InPlaceOnly' } }, ['in-place-update']],
  ['StatefulSet', { rollingUpdate: { podUpdatePolicy: 'InPlaceIfPossible' } }, ['in-place-update']],
  ['DaemonSet', { rollingUpdate: { rollingUpdateType: 'InPlaceIfPossible' } }, ['in-place-update']],
  ['CloneSet', { type: 'ReCreate', partition: '20%' }, ['no-auto-rollout']],
  ['StatefulSet', { rollingUpdate: { paused: true } }, ['no-auto-rollout']],
  ['DaemonSet', { type: 'OnDelete' }, ['no-auto-rollout']],
  ['CloneSet', { type: 'ReCreate', partition: 0 }, []],
  ['DaemonSet', { rollingUpdate: { rollingUpdateType: 'Standard' } }, []],
])("OpenKruise's %s with the update strategy %j gets %j", (kind, updateStrategy, codes) => {
  const kinds = [{ ...DEPLOYMENT, group: 'apps.kruise.io', kind }];
  expect(decide(workload(undefined, { kind, spec: { updateStrategy } }), config(), { kinds }).codes).toEqual(codes);
});

it('an Advanced DaemonSet reports its progress as a DaemonSet does', () => {
  const status = { desiredNumberScheduled: 3, currentNumberScheduled: 3, updatedNumberScheduled: 1 };
  const kind = { ...CLONE_SET, kind: 'DaemonSet' };
  expect(parseProgress(kind, { status })).toMatchObject({ desired: 3, updated: 1, healthy: false });
});

it('a workload that updates in place is not the trial of a staged change', () => {
  const cloneSets = (spec) => ['b', 'c', 'd'].map((name) => waiting(name, { kind: 'CloneSet', spec }));
  expect(rolling([waiting('a', { kind: 'CloneSet', spec: IN_PLACE }), ...cloneSets({})])).toBe('b');
});

describe('after a change, a pod with the new stamp', () => {
  const kinds = [CLONE_SET];
  const stateOf = (spec, sources, pod, annotations = {}) => {
    const before = { [APP]: configMap({ a: '1', b: '1' }) };
    const created = decide(workload([envFrom(APP)], { kind: 'CloneSet', spec }), before, { kinds });
    const { stored } = reapply(created, sources, { kinds });
    const running = edited(podOf(stored, pod), ({ metadata }) => Object.assign(metadata.annotations, annotations));
    return statusOf(stored, sources, [running], { kinds });
  };
  const CHANGED = written(config('2'), 200);
  const PATCHED = { 'apps.kruise.io/inplace-update-state': '{}' };

  it('is unknown until it restarts, and status says how to bring that about', () => {
    const { state, steps } = stateOf(IN_PLACE, CHANGED, {});
    expect(state).toBe('unknown');
    expect(steps[0].command).toBe('kubectl -n shop delete pod/web-1');
    expect(stateOf(IN_PLACE, CHANGED, { created: 300 }).state).toBe('current');
    expect(stateOf(IN_PLACE, CHANGED, { started: 300, restarts: 1 }, PATCHED).state).toBe('current');
  });

  it('stays unknown when the workload is switched to recreating pods', () => {
    expect(stateOf({}, CHANGED, {}, PATCHED).state).toBe('unknown');
  });

  it('is unknown if the change removed a key, which leaves no time behind', () => {
    expect(stateOf(IN_PLACE, written(config('1'), 50, 200), {}, PATCHED).state).toBe('unknown');
  });
});
