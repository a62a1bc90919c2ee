import { expect } from 'vitest';
import { DRY_RUN } from '../support/api.ts';
import { deployment, envFrom, KINDS, secret } from '../support/builders.ts';
import { kubectl } from '../support/clients.ts';
import { expectSameTemplate, upToDate } from '../support/convergence.ts';
import { eventually, failureOf } from '../support/eventually.ts';
import { KUBELET } from '../support/kubelet.ts';
import { PINNED, PINNING, podsOf, replacePods, runsOn } from '../support/pins.ts';
import { stampsOf, stateOf } from '../support/readings.ts';
import { allReasons, announced, config, USES } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';
import { backUp, restore } from '../support/velero.ts';

// A controller for the whole cluster would also act in the namespace whose own Restamp is down.
const it = withRestamp({ ...PINNING, namespaces: 7 }, KUBELET);
const uidsOf = (pods) => pods.map(({ metadata }) => metadata.uid);

async function orphan(ns, app) {
  await ns.send('DELETE', `${ns.path(app)}?propagationPolicy=Orphan`);
  await eventually(async () => expect(await failureOf(ns.get(app))).toMatch(/^404 /));
}

it('a replace that the webhook misses is taken back while the old pods still run', async ({ ns, kubelet }) => {
  kubelet(ns, ({ metadata }) => (metadata.annotations ? 'ready' : 'pending'));
  const app = deployment({ uses: USES, replicas: 1 });
  const { object } = await ns.applyAll(config('1'), app);
  const pods = await runsOn(ns, app, '1');
  await ns.unseen.replace(app);
  await announced(ns, app, 'StampsRestored');
  await expectSameTemplate(ns, object);
  expect(uidsOf(await runsOn(ns, app, '1'))).toEqual(uidsOf(pods));
});

it('rejected content stays out through a replace while Restamp is down', async ({ install, kubelet }) => {
  const { restamp, ns } = await install({ namespaces: 1 });
  const node = kubelet(ns);
  const apps = await Promise.all(KINDS.map((kind) => node.workload(kind, { ...PINNED, name: kind.toLowerCase() })));
  const allRunOn = (value) => Promise.all(apps.map((app) => runsOn(ns, app, value)));
  await ns.applyAll(config('good'), ...apps);
  await allRunOn('good');
  await ns.apply(config('bad'));
  await allRunOn('bad');
  await kubectl(ns, ['rollout', 'undo', ...apps.map(({ kind, metadata }) => `${kind}/${metadata.name}`)]);
  await allRunOn('good');

  await restamp.stop();
  for (const app of apps) await ns.replace(app);
  await allRunOn('bad');
  await restamp.start();
  await allRunOn('good');
  for (const app of apps) expect(stateOf(await ns.get(app)).rejected).toHaveProperty(['configmap/config']);
});

it.for(KINDS)(
  'an adopted %s that is orphaned and applied again keeps its pods, unless its config has changed',
  async (kind, { ns, kubelet }) => {
    const app = await kubelet(ns).workload(kind, { uses: USES });
    await ns.unseen.applyAll(config('1'), app);
    const pods = await runsOn(ns, app, '1');
    const before = await upToDate(ns, app);
    await orphan(ns, app);
    expect(stampsOf((await ns.create(app, DRY_RUN)).object)).toEqual({});
    await ns.apply(app);
    expect(uidsOf(await runsOn(ns, app, '1'))).toEqual(uidsOf(pods));
    await expectSameTemplate(ns, before);

    await orphan(ns, app);
    expect(stampsOf((await ns.applyAll(config('2'), app)).object)).toEqual(await ns.currentStamps(app));
  },
);

it("a backup of an adopted Deployment that is restored over a newer one runs the backup's ReplicaSet", async ({
  ns,
}) => {
  const app = deployment({ uses: USES });
  await ns.unseen.applyAll(config('1'), app);
  const before = await upToDate(ns, app);
  const backup = await backUp(ns);
  await ns.deploy(deployment({ uses: USES, image: 'app:2' }));
  await restore(ns, backup);
  await expectSameTemplate(ns, before);
  expect(await ns.revisions(app)).toHaveLength(2);
  await ns.apply(config('2'));
  await ns.converged(app);
});

it('a workload with pinned Secrets keeps its restored pod in another namespace', async ({ ns, sandbox, kubelet }) => {
  const login = (value) => secret('login', { value });
  const app = deployment({ uses: [envFrom('secret/login')], replicas: 1, settings: { pin: 'all' } });
  const target = await sandbox();
  kubelet(ns);
  kubelet(target);
  const { object } = await ns.applyAll(login('1'), app);
  const [pod] = await runsOn(ns, app, '1');
  await restore(target, await backUp(ns));
  await runsOn(target, app, '1');
  expect(await allReasons(target, app)).toEqual([]);
  expect(await podsOf(target, app)).toMatchObject([{ metadata: { name: pod.metadata.name } }]);

  await replacePods(target, app, '1');
  await expectSameTemplate(target, object);
  await target.replace(login('2'));
  await runsOn(target, app, '2');
});
