import { expect } from 'vitest';
import { deployment, envFrom, KINDS, secret } from '../support/builders.ts';
import { eventually } from '../support/eventually.ts';
import { KUBELET, POD } from '../support/kubelet.ts';
import { changedStamps, codesOf, stampsOf, stateOf } from '../support/readings.ts';
import { allReasons, announced, config, held, metric, QUICK, running, USES } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp({ args: QUICK, namespaces: 1 }, KUBELET);

const cap = (count) => ['--max-concurrent-rollouts', String(count)];
/** A staged change would start with one workload, whatever the cap. */
const UNSTAGED = ['--halt-after', '0'];
/** Without a probe, the state stays until the journal has seen the pods run for the bake. */
const SHORT_BAKE = ['--bake', '300ms'];
const apps = (count, options) =>
  Array.from({ length: count }, (_, index) =>
    deployment({ name: `app-${index}`, replicas: 1, uses: USES, ...options }),
  );

/** Starts the workloads, then changes their config. Their new pods stay pending until the fate is replaced. */
async function stall(ns, node, workloads) {
  await ns.apply(config(1));
  await running(ns, ...workloads);
  const old = new Set((await ns.list(POD)).map(({ metadata }) => metadata.uid));
  node.fate = ({ metadata }) => (old.has(metadata.uid) ? 'ready' : 'pending');
  await ns.apply(config(2));
}

/** Waits until so many roll and all others are queued, and gives the queued ones. */
function queuedBehind(ns, workloads, rolling) {
  return eventually(async () => {
    const states = await Promise.all(workloads.map(async (app) => stateOf(await ns.get(app))));
    const queued = workloads.filter((_, index) => states[index]?.hold?.reason === 'queued');
    expect(states.filter((state) => state?.good)).toHaveLength(rolling);
    expect(queued).toHaveLength(workloads.length - rolling);
    return queued;
  });
}

it('never passes the cap, and finishes all workloads that share a Secret (R#220)', async ({ install, kubelet }) => {
  const { ns } = await install({ args: [...cap(5), ...UNSTAGED, ...SHORT_BAKE] });
  const node = kubelet(ns);
  const all = apps(15, { uses: [envFrom('secret/shared')] });
  await ns.apply(secret('shared', { token: 'one' }));
  await running(ns, ...all);
  let most = 0;
  // No new pod starts until the test has seen every slot in use.
  const old = new Set((await ns.list(POD)).map(({ metadata }) => metadata.uid));
  node.fate = ({ metadata }) => (old.has(metadata.uid) || most >= 5 ? 'ready' : 'pending');
  await ns.apply(secret('shared', { token: 'two' }));
  const stamps = await ns.currentStamps(all[0]);
  await eventually(async () => {
    const stored = await ns.list(all[0]);
    const current = stored.filter((app) => stampsOf(app)['secret/shared'] === stamps['secret/shared']);
    const unfinished = current.filter(
      (app) =>
        stateOf(app)?.good &&
        (app.status.observedGeneration < app.metadata.generation || app.status.replicas > app.status.updatedReplicas),
    );
    most = Math.max(most, unfinished.length);
    expect(current.filter((app) => !stateOf(app))).toHaveLength(all.length);
  }, 60_000);
  expect(most).toBe(5);
  expect(await ns.list({ apiVersion: 'apps/v1', kind: 'ReplicaSet' })).toHaveLength(2 * all.length);
});

it('keeps the queue through a re-apply and a restart, for every kind', async ({ install, kubelet }) => {
  const { ns, restamp } = await install({ args: cap(1) });
  const node = kubelet(ns);
  const all = await Promise.all(KINDS.map((kind) => node.workload(kind, { name: kind.toLowerCase(), uses: USES })));
  await stall(ns, node, all);
  const queued = await queuedBehind(ns, all, 1);
  for (const app of queued) {
    const before = await ns.get(app);
    const reply = await ns.apply(app);
    expect(changedStamps(before, reply.object)).toEqual([]);
    expect(codesOf(reply)).toContain('config-held');
    await announced(ns, app, 'RolloutQueued');
  }

  await restamp.restart();
  await eventually(async () => expect(await metric(restamp, 'restamp_held_workloads{reason="queued"}')).toBe(2));
  expect(await metric(restamp, 'restamp_rollouts_in_progress')).toBe(1);
  expect(await queuedBehind(ns, all, 1)).toEqual(queued);

  node.fate = () => 'ready';
  for (const app of all) await ns.converged(app);
  await eventually(async () => expect(await metric(restamp, 'restamp_rollouts_in_progress')).toBe(0));
  for (const app of all) expect(await ns.revisions(app)).toHaveLength(2);
  for (const app of queued) expect(await ns.events(app, 'RolloutQueued')).toHaveLength(1);
});

it('takes the slot from a stuck workload at the deadline', async ({ install, kubelet }) => {
  const { ns } = await install({ args: [...cap(1), '--rollout-deadline', '3s'] });
  const all = apps(2);
  await stall(ns, kubelet(ns), all);
  for (const app of all) {
    await ns.converged(app);
    expect(await announced(ns, app, 'RolloutFailed')).toEqual([expect.stringContaining('missed its deadline')]);
  }
});

it('gives a free slot to a quiet namespace before a noisy one that asked first', async ({ install, kubelet }) => {
  const { ns: noisy, restamp } = await install({ args: [...cap(2), ...UNSTAGED], namespaces: 2 });
  const quiet = await restamp.sandbox();
  const [many, one] = [apps(5), apps(1)];
  await stall(noisy, kubelet(noisy), many);
  const queued = await queuedBehind(noisy, many, 2);
  await stall(quiet, kubelet(quiet), one);
  await held(quiet, one[0], 'queued');

  await noisy.delete(many.find((app) => !queued.includes(app)));
  await quiet.converged(one[0]);
  await queuedBehind(noisy, queued, 0);
  await quiet.empty();
});

it('does not blame the change that undoes a failed one for its missed deadline', async ({ install, kubelet }) => {
  const { ns } = await install({ args: SHORT_BAKE });
  const [app] = apps(1, { spec: { progressDeadlineSeconds: 2 } });
  await stall(ns, kubelet(ns), [app]);
  await announced(ns, app, 'RolloutFailed');
  await ns.apply(config(1));
  await eventually(async () => expect(stateOf(await ns.get(app))).toBeUndefined());
  expect((await allReasons(ns, app)).filter((reason) => reason === 'RolloutFailed')).toHaveLength(1);
});

it("keeps a Deployment's own deadline when Kubernetes does not time its rollout", async ({ install, kubelet }) => {
  const { ns } = await install({ args: SHORT_BAKE });
  const [app] = apps(1, { spec: { strategy: { type: 'Recreate' } } });
  const node = kubelet(ns);
  await ns.apply(config(1));
  await running(ns, app);
  await ns.apply(config(2));
  await ns.converged(app);
  await eventually(async () => expect(stateOf(await ns.get(app))).toBeUndefined());
  const [second] = await ns.list(POD);

  // This returns to the first ReplicaSet, and Kubernetes goes on saying that the Deployment has progressed.
  await ns.patch(app, { spec: { progressDeadlineSeconds: 1 } });
  node.fate = ({ metadata }) => (metadata.uid === second.metadata.uid ? 'ready' : 'unready');
  await ns.apply(config(1));
  expect(await announced(ns, app, 'RolloutFailed')).toEqual([expect.stringContaining('missed its deadline')]);
});
