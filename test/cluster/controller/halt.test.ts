import { expect } from 'vitest';
import { KINDS, settings } from '../support/builders.ts';
import { eventually } from '../support/eventually.ts';
import { KUBELET, POD } from '../support/kubelet.ts';
import { codesOf, stateOf } from '../support/readings.ts';
import { announced, config, metric, QUICK, running, USES } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp({ args: [...QUICK, '--max-concurrent-rollouts', '1'], namespaces: 1 }, KUBELET);

/** Six workloads share a source, whose new value crashes every pod. Gives the three that were spared. */
async function breakThree(ns, node) {
  const all = await Promise.all(
    [...KINDS, ...KINDS].map((kind, index) => node.workload(kind, { name: `app-${index}`, uses: USES })),
  );
  await ns.apply(config('good'));
  await running(ns, ...all);
  const old = new Set((await ns.list(POD)).map(({ metadata }) => metadata.uid));
  node.fate = ({ metadata }) => (old.has(metadata.uid) ? 'ready' : 'crash');
  await ns.apply(config('bad'));
  const spared = await eventually(async () => {
    const states = await Promise.all(all.map(async (app) => stateOf(await ns.get(app))));
    const halted = all.filter((_, index) => states[index]?.hold?.reason === 'halted');
    expect(halted.length + states.filter((state) => state?.good).length).toBe(all.length);
    return halted;
  });
  expect(spared).toHaveLength(3);
  return { all, spared };
}

it('halts a change that broke three workloads for the rest, until it is fixed', async ({ install, kubelet }) => {
  const { ns, restamp } = await install();
  const node = kubelet(ns);
  const { all, spared } = await breakThree(ns, node);
  for (const app of all) {
    const reason = spared.includes(app) ? 'RolloutHalted' : 'RolloutFailed';
    expect(await announced(ns, app, reason)).toEqual([expect.stringContaining('configmap/config')]);
  }

  await restamp.restart();
  await eventually(async () => expect(await metric(restamp, 'restamp_held_workloads{reason="halted"}')).toBe(3));
  for (const app of spared) expect(codesOf(await ns.apply(app))).toContain('config-held');

  node.fate = () => 'ready';
  await ns.apply(config('fixed'));
  for (const app of all) await ns.converged(app);
  for (const app of spared) expect(await ns.revisions(app)).toHaveLength(2);
});

it('starts no further rollout after the first failure, until the source says restamp.dev/halt: "false"', async ({
  install,
  kubelet,
}) => {
  const { ns } = await install({ args: ['--max-concurrent-rollouts', '3'] });
  const { spared } = await breakThree(ns, kubelet(ns));
  for (const app of spared) expect(await ns.revisions(app)).toHaveLength(1);

  await ns.annotate(config('bad'), settings({ halt: 'false' }));
  for (const app of spared) await ns.converged(app);
});
