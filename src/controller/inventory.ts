import { at, number, type Json } from '../core/json.ts';
import { apiVersionOf, type WorkloadKind } from '../core/workload/kinds.ts';
import { podSelector } from '../core/workload/selector.ts';
import { parseProgress, type Progress } from '../core/workload/progress.ts';
import { shortHash } from '../core/stamp/stamp.ts';
import { parseWorkload, type Workload } from '../core/workload/workload.ts';
import type { ObjectReference } from '../kube/events.ts';
import { meta, type Resource } from '../kube/resources.ts';

/** One version of a workload, as the cluster holds it. */
export interface Stored {
  readonly key: string;
  readonly namespace: string;
  readonly resource: Resource;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly generation: number;
  readonly templateHash: string;
  readonly selector: string;
  readonly workload: Workload;
  readonly progress: Progress;
}

export function workloadKey({ group, kind }: WorkloadKind, namespace: string, name: string): string {
  return `${namespace}/${kind}.${group}/${name}`;
}

export function templateHash(kind: WorkloadKind, object: Json): string {
  return shortHash(JSON.stringify(at(object, ...kind.templatePath) ?? null), 16);
}

export function referenceTo({ workload: { kind, namespace, name }, uid }: Stored): ObjectReference {
  return { apiVersion: apiVersionOf(kind), kind: kind.kind, namespace, name, uid };
}

/** The workloads in scope, each reduced to what decisions need. */
export class Inventory {
  readonly #stored = new Map<string, Stored>();
  readonly #onChange: (stored: Stored, gone: boolean) => void;

  constructor(onChange: (stored: Stored, gone: boolean) => void) {
    this.#onChange = onChange;
  }

  get(key: string): Stored | undefined {
    return this.#stored.get(key);
  }

  all(): Iterable<Stored> {
    return this.#stored.values();
  }

  /** The answer to our own write may overtake the watch, so an older version is dropped unless it is `certain`. */
  put(kind: WorkloadKind, resource: Resource, object: Json, certain = false): void {
    const namespace = meta(object, 'namespace');
    const key = workloadKey(kind, namespace, meta(object, 'name'));
    const resourceVersion = meta(object, 'resourceVersion');
    const known = this.#stored.get(key);
    if (known && !certain && Number(resourceVersion) <= Number(known.resourceVersion)) return;
    const workload = at(object, 'metadata', 'deletionTimestamp') ? undefined : parseWorkload(kind, object, namespace);
    if (!workload) return this.remove(key);
    const stored = {
      key,
      namespace,
      resource,
      uid: meta(object, 'uid'),
      resourceVersion,
      generation: number(at(object, 'metadata', 'generation')) ?? 0,
      templateHash: templateHash(kind, object),
      selector: podSelector(kind, object),
      workload,
      progress: parseProgress(kind, object),
    };
    if (known?.uid !== stored.uid) this.remove(key);
    this.#stored.set(key, stored);
    this.#onChange(stored, false);
  }

  /** Takes the answer to a request. The watch may have seen the workload's deletion meanwhile, and would not again. */
  update({ key, workload, resource }: Stored, object: Json): void {
    if (this.#stored.has(key)) this.put(workload.kind, resource, object);
  }

  remove(key: string): void {
    const stored = this.#stored.get(key);
    if (stored && this.#stored.delete(key)) this.#onChange(stored, true);
  }
}
