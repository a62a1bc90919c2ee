import { at, object, objects, text, type Json } from '../core/json.ts';
import { belongsTo, isLive } from '../core/pods.ts';
import type { Workload } from '../core/workload/workload.ts';
import { meta } from '../kube/resources.ts';

/** What is sure to be left of a Deployment's name in its ReplicaSet's: 253, less a dash and a hash of up to 10. */
const UNCUT_LENGTH = 242;

function keyOf(namespace: string, name: string): string {
  return `${namespace}/${name.slice(0, UNCUT_LENGTH)}`;
}

/** Hands each pod to its workload by the name of its owner, with no search through selectors. */
export class PodOwners {
  readonly #byName = new Map<string, Workload[]>();
  readonly #pods = new Map<Workload, Json[]>();

  constructor(workloads: readonly Workload[]) {
    for (const workload of workloads.filter(({ kind }) => !kind.runsToCompletion)) {
      const key = keyOf(workload.namespace, workload.name);
      this.#byName.set(key, [...(this.#byName.get(key) ?? []), workload]);
      if (workload.kind.group === 'apps') this.#pods.set(workload, []);
    }
  }

  get isEmpty(): boolean {
    return this.#byName.size === 0;
  }

  add(pod: Json): void {
    const owner = objects(at(pod, 'metadata', 'ownerReferences')).find(({ controller }) => controller === true);
    if (!owner || !isLive(pod)) return;
    const name = owner.kind === 'ReplicaSet' ? text(owner.name).replace(/-[^-]*$/, '') : text(owner.name);
    const workload = this.#byName.get(keyOf(meta(pod, 'namespace'), name))?.find((each) => owns(each, pod, owner));
    if (!workload) return;
    const { managedFields: _, ...metadata } = object(pod.metadata);
    const pods = this.#pods.get(workload) ?? [];
    this.#pods.set(workload, pods);
    pods.push({ ...pod, metadata });
  }

  /** Undefined for a custom kind with none: it may own its pods in a way that is not known here. */
  podsOf(workload: Workload): readonly Json[] | undefined {
    return this.#pods.get(workload);
  }
}

/** A custom kind owns its pods itself, or through ReplicaSets that lack the label which a Deployment gives its own. */
function owns(workload: Workload, pod: Json, owner: Json): boolean {
  if (workload.kind.group === 'apps') return belongsTo(pod, workload);
  if (owner.kind !== 'ReplicaSet') return owner.kind === workload.kind.kind;
  return at(pod, 'metadata', 'labels', 'pod-template-hash') === undefined;
}
