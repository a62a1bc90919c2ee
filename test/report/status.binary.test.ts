import { expect, it } from 'vitest';
import { snapshotName } from '../../src/core/stamp/snapshot.ts';
import { APP, APP_STAMP, configMap, decide, edited, envFrom, volume, workload } from '../support/builders.ts';
import { podOf, statusOf, written } from '../support/status.ts';

const holding = (a, logo) => ({ [APP]: configMap({ a }, { binaryData: { logo } }) });
const BEFORE = holding('1', 'AP8=');
const LATER = [holding('1', 'AAA='), holding('2', 'AAA=')].map((sources) => written(sources, 200));

/** A workload with a stamp that counts binary keys, as the release wrote it, once the controller has seen it. */
function upgraded(set) {
  const stamp = decide(workload([volume(APP)], { set }), BEFORE).stamps[APP_STAMP];
  const { stored } = decide(workload([envFrom(APP)], { set }), BEFORE);
  stored.spec.template.metadata.annotations[APP_STAMP] = stamp;
  return { stamp, app: decide(stored, BEFORE, { reconcile: {} }).stored };
}

it('a pod stays current through a change of a binary key that it cannot see', () => {
  const app = decide(workload([envFrom(APP)]), BEFORE).stored;
  expect(LATER.map((sources) => statusOf(app, sources, [podOf(app)]).state)).toEqual(['current', 'stale']);
});

it('a pod from before the upgrade is not called stale for such a change', () => {
  const { app } = upgraded({});
  expect(LATER.map((sources) => statusOf(app, sources, [podOf(app)]).state)).toEqual(['unknown', 'stale']);
});

it('a pinned pod from before the upgrade is judged by the variables in its snapshot', () => {
  const { app, stamp } = upgraded({ pin: 'all' });
  const name = snapshotName(APP, stamp);
  const pod = edited(podOf(app), ({ spec }) => (spec.containers[0].envFrom[0].configMapRef.name = name));
  const snapshots = { [`configmap/${name}`]: BEFORE[APP] };
  expect(LATER.map((sources) => statusOf(app, sources, [pod], { snapshots }).state)).toEqual(['current', 'stale']);
});
