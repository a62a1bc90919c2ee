/** Finds what is left of a workload's lost marks: in this replica's memory, and in the workload's revisions and pods. */
import { LRUCache } from 'lru-cache';
import { at, number, object, objects, stringMap, text, timeOf, type Json } from '../core/json.ts';
import { LIMITS } from '../core/limits.ts';
import type { Remembered, Revision, Traced, Traces } from '../core/plan/traces.ts';
import { isUnmarked, type Marks } from '../core/stamp/marks.ts';
import { formatState } from '../core/stamp/state.ts';
import { isApps } from '../core/workload/kinds.ts';
import { podSelector } from '../core/workload/selector.ts';
import { parseEarlier, sameTemplate, type Workload } from '../core/workload/workload.ts';
import { hasStatus, type CallOptions, type KubeClient } from '../kube/client.ts';
import { builtInResource } from '../kube/discovery.ts';
import { nameStem } from '../kube/pod-owner.ts';
import { appsResource, meta, pathOf, PODS } from '../kube/resources.ts';
import { until } from './deadline.ts';
import { keyOf, templateHash, type Stored, type WorkloadIndex } from './workload-index.ts';

interface Memory extends Marks {
  readonly uid: string;
  readonly templateHash: string;
}

interface Listed {
  readonly name: string;
  readonly number: number;
  readonly createdAt: number;
  readonly marks: Marks;
  readonly bytes: number;
  readonly sameTemplate: boolean;
}

/** Enough for some thousands of workloads. What is forgotten is still looked for in the revisions. */
const MEMORY_BYTES = 2 * 1024 * 1024;
const ENTRY_BYTES = 300;
const UNFINISHED = 'status.phase!=Failed,status.phase!=Succeeded';

export class TraceReader {
  readonly #client: KubeClient;
  readonly #index: WorkloadIndex;
  readonly #lost = new LRUCache<string, Memory>({
    maxSize: MEMORY_BYTES,
    sizeCalculation: bytesOf,
  });

  constructor(client: KubeClient, index: WorkloadIndex) {
    this.#client = client;
    this.#index = index;
  }

  /** Remembers the marks of each workload that is deleted or loses them, until the signal aborts. */
  follow(signal: AbortSignal): void {
    this.#index.subscribe((key, before, after) => {
      if (after && !isUnmarked(after.workload)) this.#lost.delete(key);
      else if (before && !isUnmarked(before.workload)) this.#lost.set(key, memoryOf(before));
    }, signal);
  }

  /** Throws if the revisions cannot be listed, unless Restamp lacks the permission. */
  async find(traced: Traced, deadline: number): Promise<Traces> {
    const { workload } = traced;
    const { kind, generation, annotations } = workload;
    const key = keyOf(workload);
    // The watch may have yet to report the loss.
    const known = this.#index.get(key);
    const memory = known && !isUnmarked(known.workload) ? memoryOf(known) : this.#lost.get(key);
    const remembered = memory && { ...memory, change: changeSince(memory, traced) };
    // One that was never edited has lost nothing, unless it took over orphans. That is worth a list only if it is pinned.
    const unedited = traced.type !== 'new' && generation <= 1 && !memory && !('restamp.dev/pin' in annotations);
    if (remembered?.change === 'state' || unedited || kind.group !== 'apps') return { remembered, revisions: [] };
    try {
      return { remembered, revisions: await until(deadline, this.#revisions(traced, remembered, deadline)) };
    } catch (error) {
      if (hasStatus(error, 403)) return { remembered, revisions: [] };
      throw error;
    }
  }

  async #revisions(traced: Traced, remembered: Remembered | undefined, deadline: number): Promise<Revision[]> {
    const { workload } = traced;
    const { kind, namespace, name } = workload;
    const labelSelector = traced.type === 'indexed' ? traced.selector : podSelector(kind, traced.resource);
    if (!labelSelector) return [];
    const resource =
      traced.type === 'indexed'
        ? await this.#client.get(pathOf(builtInResource(kind), namespace, name), within(deadline))
        : traced.resource;
    if (!resource) return [];
    let listed: Listed[] = [];
    const path = pathOf(appsResource(isApps(kind, 'Deployment') ? 'replicasets' : 'controllerrevisions'), namespace);
    await this.#list(path, { query: { labelSelector } }, deadline, (item) => {
      const revision = isOwnOrOrphan(item, traced) && parseRevision(workload, resource, item);
      if (revision) listed = latest([...listed, revision]);
    });
    // A revision with no marks matters if memory has them. Those of a deleted workload fit only a revision that it left.
    const since = remembered?.change === 'deleted' ? timeOf(at(resource, 'metadata', 'creationTimestamp')) : undefined;
    const matters = ({ marks, createdAt }: Listed): boolean =>
      traced.type === 'new' || !isUnmarked(marks) || (remembered !== undefined && createdAt < (since ?? Infinity));
    if (!listed.some(matters)) return [];
    const pods = new Map<string, number[]>();
    const query = { labelSelector, fieldSelector: UNFINISHED };
    await this.#list(pathOf(PODS, namespace), { metadataOnly: true, query }, deadline, (pod) => {
      const { labels, deletionTimestamp, creationTimestamp } = object(pod.metadata);
      const hash = hashIn(text(at(labels, 'controller-revision-hash') ?? at(labels, 'pod-template-hash')));
      if (!deletionTimestamp) (pods.get(hash) ?? pods.set(hash, []).get(hash))?.push(timeOf(creationTimestamp) ?? 0);
    });
    return listed.map((each) => ({
      ...each.marks,
      createdAt: each.createdAt,
      sameTemplate: each.sameTemplate,
      pods: pods.get(hashIn(each.name)) ?? [],
    }));
  }

  /** A long list must not go on after its caller has given up. */
  #list(path: string, options: CallOptions, deadline: number, visit: (item: Json) => void): Promise<unknown> {
    return this.#client.list(path, { ...options, ...within(deadline) }, (item) => {
      if (Date.now() > deadline) throw new Error('the list took too long');
      visit(item);
    });
  }
}

function bytesOf({ stamps, state }: Marks): number {
  return ENTRY_BYTES + JSON.stringify(stamps).length + (formatState(state)?.length ?? 0);
}

/** As many as the limits allow, with the latest first. */
function latest(revisions: Listed[]): Listed[] {
  let bytes = 0;
  return revisions
    .sort((a, b) => b.number - a.number)
    .filter((each, index) => (bytes += each.bytes) <= LIMITS.revisionBytes && index < LIMITS.revisions);
}

function within(deadline: number): CallOptions {
  return { timeoutMs: Math.max(deadline - Date.now(), 1) };
}

function memoryOf({ uid, templateHash: hash, workload: { stamps, pin, state } }: Stored): Memory {
  return { uid, templateHash: hash, stamps, pin, state };
}

function changeSince(memory: Memory, traced: Traced): Remembered['change'] {
  if (traced.type === 'new' || memory.uid !== uidOf(traced)) return 'deleted';
  const hash = traced.type === 'indexed' ? traced.templateHash : templateHash(traced.workload.kind, traced.resource);
  return hash === memory.templateHash ? 'state' : 'template';
}

function uidOf(traced: Traced): string {
  return traced.type === 'indexed' ? traced.uid : meta(traced.resource, 'uid');
}

/** A revision's name ends in its hash. A StatefulSet's pods have the whole name as their label, and others the hash. */
function hashIn(name: string): string {
  return name.slice(name.lastIndexOf('-') + 1);
}

/** A revision that still names a deleted owner is about to be collected, together with its pods. */
function isOwnOrOrphan(item: Json, traced: Traced): boolean {
  const { ownerReferences, deletionTimestamp, name } = object(item.metadata);
  const owner = objects(ownerReferences).find(({ controller }) => controller === true);
  if (deletionTimestamp) return false;
  if (owner) return traced.type !== 'new' && owner.uid === uidOf(traced);
  return nameStem(text(name).replace(/-[^-]+$/, '')) === nameStem(traced.workload.name);
}

function parseRevision(workload: Workload, resource: Json, item: Json): Listed | undefined {
  const { $patch: _, metadata, ...rest } = object(at(item.data ?? item, 'spec', 'template'));
  const labels = stringMap(at(metadata, 'labels'), (key) => key !== 'pod-template-hash');
  const asWorkload = {
    metadata: item.metadata,
    spec: { template: { ...rest, metadata: { ...object(metadata), labels } } },
  };
  const parsed = parseEarlier(workload, asWorkload);
  return (
    parsed && {
      name: meta(item, 'name'),
      number:
        number(item.revision) ??
        (Number(at(item, 'metadata', 'annotations', 'deployment.kubernetes.io/revision')) || 0),
      createdAt: timeOf(at(item, 'metadata', 'creationTimestamp')) ?? 0,
      marks: { stamps: parsed.stamps, pin: parsed.pin, state: parsed.state },
      bytes: bytesOf(parsed),
      sameTemplate: sameTemplate(workload.kind, resource, asWorkload),
    }
  );
}
