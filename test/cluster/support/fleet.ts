// What tests of staged changes build and wait for.
import { expect } from 'vitest';
import { eventually } from './eventually.ts';
import { valueOf } from './pins.ts';
import { changedStamps, stateOf } from './readings.ts';
import { config, running, USES } from './rollouts.ts';

/** More than the three that a change may reach without a trial. */
const FIVE = Array(5).fill('Deployment');

/** Workloads that share a source, in one namespace or several. They start on the value `good`. */
export class Fleet {
  /** Each is `{ ns, app, before }`, with the manifest and the workload as it first ran. */
  readonly members = [];
  /** The fate of a pod that started on the value `bad`. */
  onBad = 'crash';
  /** Overrides that, or any other pod's fate, unless it gives undefined. */
  except = (_pod) => undefined;
  private readonly startValues = new Map();

  /** `kubelet` is the fixture of that name. */
  constructor(private readonly kubelet) {}

  /** Starts one workload of each of `kinds`, named `app-0` and so on. `deploy` replaces the plain apply. */
  async start(ns, { kinds = FIVE, source = config('good'), deploy, ...options } = {}) {
    const node = this.kubelet(ns, (pod) => this.fateOf(ns, pod));
    const apps = await Promise.all(
      kinds.map((kind, index) => node.workload(kind, { name: `app-${index}`, uses: USES, ...options })),
    );
    await (deploy ? deploy(apps) : ns.apply(source));
    const stored = deploy ? await Promise.all(apps.map((app) => ns.get(app))) : await running(ns, ...apps);
    this.members.push(...apps.map((app, index) => ({ ns, app, before: stored[index] })));
    return apps;
  }

  /** How many pods have read their config so far. */
  async podsStarted() {
    return (await Promise.all(this.startValues.values())).length;
  }

  /** The members whose stamps have changed, and the others, each with its present `state`. */
  async split() {
    const now = await Promise.all(
      this.members.map(async (member) => {
        const stored = await member.ns.get(member.app);
        return { ...member, state: stateOf(stored), rolled: changedStamps(member.before, stored).length > 0 };
      }),
    );
    return { took: now.filter(({ rolled }) => rolled), spared: now.filter(({ rolled }) => !rolled) };
  }

  /** Waits until `count` members have taken the change, and all others have a hold with this reason. */
  stopsAt(count: number, reason: string) {
    return eventually(async () => {
      const { took, spared } = await this.split();
      expect(took).toHaveLength(count);
      expect(spared.map(({ state }) => state?.hold?.reason)).toEqual(spared.map(() => reason));
      return { took, spared };
    });
  }

  /** Per member. Unlike its stamps, this also shows a restart that was undone. */
  revisionCounts(members = this.members) {
    return Promise.all(members.map(async ({ ns, app }) => (await ns.revisions(app)).length));
  }

  private async fateOf(ns, pod) {
    const { uid } = pod.metadata;
    // A container reads its variables once. The source is gone only when the test is over.
    if (!this.startValues.has(uid))
      this.startValues.set(
        uid,
        valueOf(ns, pod).catch(() => 'bad'),
      );
    const value = await this.startValues.get(uid);
    return this.except(pod) ?? (value === 'bad' ? this.onBad : 'ready');
  }
}

/** For `withRestamp`, beside `KUBELET`. */
export const FLEET = { fleet: ({ kubelet }, use) => use(new Fleet(kubelet)) };
