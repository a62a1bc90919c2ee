// The release, built from git history, leaves a workload in each state. Then the current build takes over.
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { deployment, envFrom, KINDS, secret, settings, volume } from '../cluster/support/builders.ts';
import {
  canary,
  CANARIES,
  DEPLOYMENT,
  DESTINATION_RULE,
  destinationRule,
  imageOf,
  installCanaryCrds,
  namesOf,
  reaches,
  service,
  shareOf,
  stable,
  SUCCEEDED,
  VIRTUAL_SERVICE,
  virtualService,
  WAITS,
} from '../cluster/support/canaries.ts';
import { kubectl, restampCommand } from '../cluster/support/clients.ts';
import { upToDate } from '../cluster/support/convergence.ts';
import { eventually } from '../cluster/support/eventually.ts';
import { POD } from '../cluster/support/kubelet.ts';
import { podsOf, sourceOf } from '../cluster/support/pins.ts';
import { codesOf, stampsOf, stateOf } from '../cluster/support/readings.ts';
import { announced, held, metric, QUICK, running } from '../cluster/support/rollouts.ts';
import { ownConfig, Upgrade } from '../cluster/support/upgrade.ts';

const PINNED = { pin: 'configmaps' };
const ROLLS_BACK = { ...PINNED, 'on-failure': 'rollback' };

const app = (name, options = {}) => deployment({ ...ownConfig(name), replicas: 1, ...options });
const login = (name, value) => secret(name, { value });
const readsSecret = (name) => ({ uses: [envFrom(`secret/${name}`)] });

/** By kind. A DaemonSet needs a Node, so these are made with the installation. */
const stamped = {};
const stampedSecret = app('stamped-secret', readsSecret('stamped-secret'));
const adopted = app('adopted');
const onHold = app('on-hold');
const broken = app('broken');
const halted = app('halted', { uses: ownConfig('broken').uses });
const pinned = app('pinned', { settings: PINNED });
const pinnedSecret = app('pinned-secret', { ...readsSecret('pinned-secret'), settings: { pin: 'all' } });
const rolledBack = app('rolled-back', { settings: ROLLS_BACK });
const undone = app('undone', { settings: PINNED });
const failsLater = app('fails-later', { settings: ROLLS_BACK });
const hotReloaded = app('hot', { uses: [volume('configmap/hot')], settings: { 'hot-reload': 'true' } });
const guarded = stable({ ...ownConfig('guarded'), settings: PINNED });
const meshed = stable();
const rolling = app('rolling');
const queued = app('queued');

const steps = [{ weight: 30, ...WAITS }];
const configRelease = canary({ appName: 'guarded', canary: undefined, onConfigChange: true, steps }, 'config');
const imageRelease = canary({ istioVirtualServiceName: 'route', steps }, 'image');

/** A reached cap stops every other rollout, so `rolling` and `queued` have an installation of their own. */
let main: Upgrade;
let capped: Upgrade;
let removeCrds;
/** What the release left. */
let before;

async function rollTo(upgrade, workload, value) {
  await upgrade.change(workload, value);
  await announced(upgrade.ns, workload, 'ConfigRollout');
  await upgrade.tries(workload, value);
}

/** Each leaves its workloads at rest, with every Event sent. */
const PREPARATIONS = [
  ...KINDS.map((kind) => async () => {
    stamped[kind] = await main.node.workload(kind, ownConfig(kind.toLowerCase()));
    await main.deploy(stamped[kind]);
    await rollTo(main, stamped[kind], 'v2');
    await main.runs(stamped[kind], 'v2');
  }),
  ...[stampedSecret, pinnedSecret].map((workload) => async () => {
    await main.ns.apply(login(workload.metadata.name, 'v1'));
    await running(main.ns, workload);
  }),
  async () => {
    await main.deploy(adopted, main.ns.unseen);
    expect(stampsOf(await upToDate(main.ns, adopted))).toEqual({});
  },
  async () => {
    await main.deploy(onHold);
    await main.ns.annotate(onHold, settings({ hold: 'true' }));
    await main.change(onHold, 'v2');
    await announced(main.ns, onHold, 'RolloutHeld');
  },
  async () => {
    await main.deploy(broken);
    await running(main.ns, halted);
    // The hold makes `broken` go first.
    await main.ns.annotate(halted, settings({ hold: 'true' }));
    await rollTo(main, broken, 'bad');
    await announced(main.ns, broken, 'RolloutFailed');
    await main.ns.unseen.annotate(halted, settings({ hold: null }));
    await held(main.ns, halted, 'halted');
  },
  () => main.deploy(pinned),
  async () => {
    await main.deploy(rolledBack);
    await main.change(rolledBack, 'bad');
    await announced(main.ns, rolledBack, 'ConfigRolledBack');
    await main.runs(rolledBack, 'v1');
  },
  async () => {
    await main.deploy(undone);
    await rollTo(main, undone, 'v2');
    await main.runs(undone, 'v2');
    await kubectl(main.ns, ['rollout', 'undo', 'deployment/undone']);
    await main.runs(undone, 'v1');
  },
  async () => {
    await main.deploy(failsLater);
    await rollTo(main, failsLater, 'slow');
  },
  async () => {
    await main.deploy(hotReloaded);
    await main.caughtUp();
    await main.change(hotReloaded, 'v2');
    await announced(main.ns, hotReloaded, 'ConfigRefreshed');
  },
  async () => {
    await main.deploy(guarded);
    await main.ns.apply(configRelease);
    await held(main.ns, guarded, 'canary');
    await main.change(guarded, 'v2');
    await reaches(main.ns, configRelease, { phase: 'Paused', weight: 33 });
  },
  async () => {
    await main.ns.applyAll(service(), destinationRule(), virtualService());
    await running(main.ns, meshed);
    await main.ns.apply(imageRelease);
    await reaches(main.ns, imageRelease, { phase: 'Paused', weight: 30 });
  },
  async () => {
    await Promise.all([rolling, queued].map((workload) => capped.deploy(workload)));
    await rollTo(capped, rolling, 'slow');
    await capped.change(queued, 'v2');
    await announced(capped.ns, queued, 'RolloutQueued');
  },
];

const showLogs = () => console.error(`Restamp's log:\n${main?.restamp.logs()}${capped?.restamp.logs()}`);
const recordAll = async () => ({ ...(await main.record()), ...(await capped.record()) });

beforeAll(async () => {
  removeCrds = await installCanaryCrds(VIRTUAL_SERVICE, DESTINATION_RULE);
  const args = [...QUICK, '--max-concurrent-rollouts'];
  main = await Upgrade.fromRelease({ ...CANARIES, args: [...args, '0', '--halt-after', '1'] });
  capped = await Upgrade.fromRelease({ args: [...args, '1'] });
  try {
    await Promise.all(PREPARATIONS.map((prepare) => prepare()));
    before = Object.assign({}, ...(await Promise.all([main.takeOver(), capped.takeOver()])));
  } catch (error) {
    showLogs();
    throw error;
  }
});

beforeEach(({ onTestFailed }) => onTestFailed(showLogs));

afterAll(async () => {
  await Promise.all([main?.remove(), capped?.remove()]);
  await removeCrds?.();
});

describe('taking over from the release', () => {
  it('restarts nothing, keeps all state and repeats no Event of a rollout', async () => {
    expect(await recordAll()).toEqual(before);
  });

  it('counts the holds, rejections and rollouts that the release left', async () => {
    const heldFor = ({ restamp }, reason) => metric(restamp, `restamp_held_workloads{reason="${reason}"}`);
    await eventually(async () => {
      const reasons = ['setting', 'halted', 'canary', 'rejected'];
      expect(await Promise.all(reasons.map((reason) => heldFor(main, reason)))).toEqual([1, 1, 1, 2]);
      expect(await heldFor(capped, 'queued')).toBe(1);
      expect(await metric(capped.restamp, 'restamp_rollouts_in_progress')).toBe(1);
    });
  });

  it('restarts nothing when every manifest is applied again', async () => {
    const current = [...Object.values(stamped), stampedSecret, adopted, broken, pinned, pinnedSecret, failsLater];
    for (const workload of [...current, hotReloaded, meshed]) await main.ns.apply(workload);
    for (const workload of [onHold, halted, rolledBack, undone, guarded])
      expect(codesOf(await main.ns.apply(workload)), workload.metadata.name).toContain('config-held');
    await capped.ns.apply(rolling);
    expect(codesOf(await capped.ns.apply(queued))).toContain('config-held');
    await Promise.all([main.caughtUp(), capped.caughtUp()]);
    expect(await recordAll()).toEqual(before);
  });
});

describe.concurrent('after the takeover', () => {
  /** Waits until a workload runs this value, and checks that it took one new revision and one Event. */
  async function rollsOnce(upgrade, workload, value) {
    const { revisions, events } = before[workload.metadata.name];
    const count = events.filter(({ reason }) => reason === 'ConfigRollout').length + 1;
    await upgrade.runs(workload, value);
    expect(await announced(upgrade.ns, workload, 'ConfigRollout', count)).toHaveLength(count);
    expect(await upgrade.ns.revisions(workload)).toHaveLength(revisions.length + 1);
  }

  async function replacePods(workload) {
    for (const { metadata } of await podsOf(main.ns, workload)) await main.ns.delete({ ...POD, metadata });
  }

  async function promote(release) {
    await reaches(main.ns, release, { phase: 'Paused' });
    await restampCommand(main.ns, ['promote', release.metadata.name]);
    await reaches(main.ns, release, SUCCEEDED);
    expect(await announced(main.ns, release, 'CanaryStarted')).toHaveLength(1);
    expect(await namesOf(main.ns, DEPLOYMENT)).not.toContain(`${release.spec.appName}-canary`);
  }

  it.for(KINDS)('a stamped %s rolls once for its next change', async (kind) => {
    await main.change(stamped[kind], 'v3');
    await rollsOnce(main, stamped[kind], 'v3');
  });

  it.for([stampedSecret, pinnedSecret])(
    '$metadata.name rolls once for the next change to its Secret',
    async (workload) => {
      await main.ns.apply(login(workload.metadata.name, 'v2'));
      await rollsOnce(main, workload, 'v2');
    },
  );

  it('an adopted workload rolls once for its next change', async () => {
    await main.change(adopted, 'v2');
    await rollsOnce(main, adopted, 'v2');
  });

  it("a pinned workload starts new pods on the release's snapshot, and rolls once for its next change", async () => {
    const snapshots = async () => (await podsOf(main.ns, pinned)).map((pod) => sourceOf(pod).metadata.name);
    const old = await snapshots();
    await replacePods(pinned);
    await main.runs(pinned, 'v1');
    expect(await snapshots()).toEqual(old);
    await main.change(pinned, 'v2');
    await rollsOnce(main, pinned, 'v2');
  });

  it('a held workload stays held through a further change, and rolls once when the hold is lifted', async () => {
    await main.change(onHold, 'v3');
    await main.caughtUp();
    expect((await main.record())['on-hold']).toEqual(before['on-hold']);
    await main.ns.annotate(onHold, settings({ hold: null }));
    await rollsOnce(main, onHold, 'v3');
  });

  it('a halt ends when the source is fixed, and each workload rolls once', async () => {
    // With this field, `restamp approve` also works on a workload that the release halted.
    expect(stateOf(await held(main.ns, halted, 'halted')).hold.change).toEqual(expect.any(String));
    await main.change(broken, 'fixed');
    for (const workload of [broken, halted]) await rollsOnce(main, workload, 'fixed');
  });

  it.for([rolledBack, undone])(
    '$metadata.name keeps rejected content out until the source changes',
    async (workload) => {
      await replacePods(workload);
      await main.runs(workload, 'v1');
      await main.change(workload, 'v3');
      await rollsOnce(main, workload, 'v3');
      expect(stateOf(await main.ns.get(workload))?.rejected).toBeUndefined();
    },
  );

  it('a rollout that the release began is rolled back when it fails', async () => {
    main.fates.set('fails-later', 'crash');
    await announced(main.ns, failsLater, 'ConfigRolledBack');
    await main.runs(failsLater, 'v1');
    const { good } = JSON.parse(before['fails-later'].state);
    expect((await main.ns.get(failsLater)).spec.template.metadata.annotations).toEqual(good);
  });

  it('a rollout that the release began completes, and gives its slot to the queued workload', async () => {
    capped.fates.set('rolling', 'ready');
    await capped.runs(rolling, 'slow');
    await rollsOnce(capped, queued, 'v2');
    expect(await capped.ns.events(rolling, 'ConfigRollout')).toHaveLength(1);
    expect(await capped.ns.revisions(rolling)).toHaveLength(2);
  });

  it("a hot-reloaded workload's pods are annotated in the released format", async () => {
    const [{ uid, annotations }] = before.hot.pods;
    expect(annotations).toEqual({ 'restamp.dev/refreshed': '7ac926796a40dacd' });
    await main.change(hotReloaded, 'v3');
    await announced(main.ns, hotReloaded, 'ConfigRefreshed', 2);
    const [{ metadata }] = await podsOf(main.ns, hotReloaded);
    expect(metadata).toMatchObject({ uid, annotations: { 'restamp.dev/refreshed': 'cdff2e20c46b2fe0' } });
  });

  it('a canary of a config change continues to promotion', async () => {
    await promote(configRelease);
    await main.runs(guarded, 'v2');
    expect(await main.ns.revisions(guarded)).toHaveLength(2);
  });

  it('a canary of an image keeps its traffic, continues to promotion and gives the route back', async () => {
    expect(shareOf(await main.ns.get(virtualService()))).toBe(30);
    await promote(imageRelease);
    expect(imageOf(await main.ns.get(meshed))).toBe('app:2');
    expect(await main.ns.revisions(meshed)).toHaveLength(2);
    const route = await main.ns.get(virtualService());
    expect([route.spec, route.metadata.annotations]).toEqual([virtualService().spec, undefined]);
  });
});
