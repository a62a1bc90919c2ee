import { expect } from 'vitest';
import { deployment } from '../../cluster/support/builders.ts';
import { eventually } from '../../cluster/support/eventually.ts';
import { Kubelet } from '../../cluster/support/kubelet.ts';
import { changedStamps, stampedSources, stateOf } from '../../cluster/support/readings.ts';
import { Cycle, type Step } from './cycle.ts';
import { usesOf } from './traffic.ts';

/** As many as a cycle has steps. */
export const SHARED_SOURCES = ['configmap/shared-0', 'secret/shared-1', 'configmap/shared-2', 'secret/shared-3'];
/** The fewest for which a change is staged. */
const CONSUMERS = 4;

/** The contents of a shared source are good and bad in turn. */
export const isBad = (content: number) => content % 2 === 1;

/** Shared sources that are broken and fixed again and again, and the only workloads of the run that have pods. */
export class Staging {
  private readonly fates = new Map();
  private kubelet?: Kubelet;

  constructor(
    private readonly ns,
    private readonly traffic,
    private readonly dice,
  ) {}

  start() {
    this.startKubelet();
    return Promise.all(SHARED_SOURCES.map(async (source, index) => new Cycle(await this.stepsFor(source), index)));
  }

  /** As with a real kubelet, a pod gets the content that its source has when the pod starts. */
  startKubelet() {
    this.kubelet = new Kubelet(this.ns, (pod) => {
      const [source] = stampedSources({ spec: { template: pod } });
      const { uid } = pod.metadata;
      if (!this.fates.has(uid)) this.fates.set(uid, isBad(this.traffic.edits.get(source)) ? 'crash' : 'ready');
      return this.fates.get(uid);
    });
  }

  async stopKubelet() {
    await this.kubelet?.stop();
  }

  /** An edit's step ends as soon as its trial begins, so the next fault meets the verdict, the bake and the rest. */
  private async stepsFor(source: string): Promise<Step[]> {
    const manifests = Array.from({ length: CONSUMERS }, (_, index) =>
      deployment({ name: `${source.split('/')[1]}-${index}`, replicas: 1, uses: usesOf([source]) }),
    );
    const read = () => Promise.all(manifests.map((manifest) => this.ns.get(manifest)));
    await this.traffic.add([source], manifests);
    await eventually(async () => (await read()).forEach(expectHealthy));

    let before;
    const changed = (workloads) => workloads.filter((each, index) => changedStamps(before[index], each).length > 0);
    const reapply = () => Promise.all(manifests.map((manifest) => this.traffic.deploy(manifest)));
    const edit = async () => {
      const byGitOps = this.dice.pick([true, false]);
      before = await read();
      await this.traffic.edit(source);
      if (byGitOps) await reapply();
    };
    const tried = async () => expect(changed(await read()).length, 'workloads that took it').toBeGreaterThan(0);
    const halted = async () => {
      const workloads = await read();
      const spared = workloads.filter((each) => !changed(workloads).includes(each));
      expect(spared.map((each) => stateOf(each)?.hold?.reason)).toEqual(spared.map(() => 'halted'));
    };
    const reachedAll = async () => {
      const workloads = await read();
      expect(changed(workloads).length, 'workloads that took it').toBe(CONSUMERS);
      workloads.forEach(expectHealthy);
    };
    return [
      { name: `the trial of a bad ${source}`, act: edit, check: tried },
      { name: `the halt of ${source}`, act: reapply, check: halted },
      { name: `the trial of the fix of ${source}`, act: edit, check: tried },
      { name: `the fix of ${source} on all`, act: reapply, check: reachedAll },
    ];
  }
}

function expectHealthy({ metadata, status }) {
  const counts = { replicas: 1, updatedReplicas: 1, availableReplicas: 1 };
  expect(status, metadata.name).toMatchObject({ observedGeneration: metadata.generation, ...counts });
}
