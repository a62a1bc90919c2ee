import type { Workload } from '../core/workload/workload.ts';
import { leadsTo, nameStem } from '../kube/pod-owner.ts';
import type { Pod } from '../kube/pod.ts';

function keyOf(namespace: string, name: string): string {
  return `${namespace}/${nameStem(name)}`;
}

/** Hands each pod to its workload by the name of its owner, with no search through selectors. */
export class PodOwners {
  readonly #byName = new Map<string, Workload[]>();
  readonly #pods = new Map<Workload, Pod[]>();

  constructor(workloads: readonly Workload[]) {
    for (const workload of workloads.filter(({ kind }) => !kind.runsToCompletion)) {
      const key = keyOf(workload.namespace, (workload.driver ?? workload).name);
      this.#byName.set(key, [...(this.#byName.get(key) ?? []), workload]);
      if (workload.kind.group === 'apps') this.#pods.set(workload, []);
    }
  }

  get isEmpty(): boolean {
    return this.#byName.size === 0;
  }

  add(pod: Pod): void {
    const { owner } = pod;
    if (!owner || !pod.live) return;
    const workload = this.#byName.get(keyOf(pod.namespace, owner.workloadName))?.find((each) => leadsTo(owner, each));
    if (!workload) return;
    const pods = this.#pods.get(workload) ?? [];
    this.#pods.set(workload, pods);
    pods.push(pod);
  }

  /** Undefined for a custom kind with none: it may own its pods in a way that is not known here. */
  podsOf(workload: Workload): readonly Pod[] | undefined {
    return this.#pods.get(workload);
  }
}
