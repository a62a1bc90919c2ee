import { followedKinds, isStamping } from '../core/settings/settings.ts';
import { ACCEPT, serves } from '../core/stamp/snapshot.ts';
import { isValidName, sourceKind, sourceName, type SourceId } from '../core/source/id.ts';
import { isOverLimit, type Reading } from '../core/source/reading.ts';
import { stampOf, type Stamp } from '../core/stamp/stamp.ts';
import { plain } from '../core/text.ts';
import type { Use } from '../core/source/uses.ts';
import { parseWorkload } from '../core/workload/workload.ts';
import type { KubeClient } from '../kube/client.ts';
import { builtInResource } from '../kube/discovery.ts';
import { builtInWorkloadOf } from '../kube/pod-owner.ts';
import type { Pod } from '../kube/pod.ts';
import { pathOf } from '../kube/resources.ts';
import { planWorkload, type Installation, type Planned } from '../sources/assess.ts';
import { orderFor } from './ensure-snapshots.ts';
import { keysFor, snapshotId, verify, whyUnusable, type SnapshotStore } from './snapshot-store.ts';

export interface PodContext extends Installation {
  readonly client: KubeClient;
  readonly store: SnapshotStore;
}

export interface PodRequest {
  readonly pod: Pod;
  readonly namespace: string;
  readonly dryRun: boolean;
  readonly deadline: number;
}

export type PodVerdict = { readonly patch: readonly object[] } | { readonly refusal: string };

interface Reference {
  readonly source: SourceId;
  readonly stamp: Stamp;
  readonly uses: readonly Use[];
}

/**
 * Points a new Pod's references at the snapshots that its stamps name. A reference that already names a snapshot has no
 * stamp, so a second pass changes nothing. It throws when it cannot tell, and the Pod must then be refused.
 */
export async function pinPod(context: PodContext, request: PodRequest): Promise<PodVerdict> {
  const { pod, namespace, deadline } = request;
  const { stamps, uses } = pod;
  const stamped = [...new Set(uses.map((use) => use.source))].flatMap((source): Reference[] => {
    const stamp = stampOf(stamps, source);
    // A snapshot that Restamp may not read cannot be verified, so the pod gets the live source.
    const pinned = stamp?.pinned && followedKinds(context.flags).includes(sourceKind(source));
    return pinned ? [{ source, stamp, uses: uses.filter((use) => use.source === source) }] : [];
  });
  if (stamped.length === 0) return { patch: [] };

  const ids = stamped.map(({ source, stamp }) => snapshotId(source, stamp.text));
  const [owner, readings] = await Promise.all([
    planOwner(context, request),
    context.provider.read(namespace, ids, { deadline, fresh: true }),
  ]);
  const patch: object[] = [];
  for (const reference of stamped.filter(({ source }) => !isLive(owner, source))) {
    const id = snapshotId(reference.source, reference.stamp.text);
    // A limit must not keep a pod from starting, so it reads the source itself.
    if (isOverLimit(readings.get(id))) continue;
    const served = await servedUses(context, request, { reference, owner, reading: readings.get(id) });
    if (typeof served === 'string') return { refusal: refusal(reference.source, served) };
    patch.push(...rewrite(reference.uses, served, sourceName(id)));
  }
  return { patch };
}

/** A setting changes no template, so only the workload can say that a pinned stamp has become a leftover. */
function isLive(owner: Planned | undefined, source: SourceId): boolean {
  if (!owner) return false;
  const { mode, ignore } = owner.input.settings;
  const dependency = owner.plan.dependencies.find((candidate) => candidate.source === source);
  // The mode may come from the namespace, a flag or a typing error, none of which accepts rejected content.
  const rejected = source in owner.plan.marks.state.rejected && !owner.plan.drift.includes(source);
  return (
    (!isStamping(mode) && !rejected) ||
    ignore.has(source) ||
    dependency?.untracked === 'ignored' ||
    dependency?.refreshes !== undefined
  );
}

/** Tells which uses the snapshot serves, after rebuilding it if need be; or why it serves none. */
async function servedUses(
  { provider, store }: PodContext,
  request: PodRequest,
  { reference, owner, reading }: { reference: Reference; owner: Planned | undefined; reading: Reading | undefined },
): Promise<((use: Use) => boolean) | string> {
  const { source, stamp, uses } = reference;
  const name = sourceName(snapshotId(source, stamp.text));
  const dependency = owner?.plan.dependencies.find((candidate) => candidate.source === source);
  if (reading?.status === 'present') {
    const recipe = verify(
      reading,
      request.namespace,
      { source, stamp: stamp.text },
      keysFor(reading, stamp, dependency?.values ?? [], await provider.keys({ ...request, fresh: false })),
    );
    return recipe ? (use) => serves(recipe, use) : whyUnusable(reading, name);
  }
  if (reading?.status !== 'missing') return whyUnusable(reading, name);
  if (stamp.absent && uses.some((use) => use.optional)) return (use) => use.optional;
  const order = owner && dependency && orderFor(owner, owner.plan.marks, { dependency, stamp });
  if (!order) return whyUnusable(reading, name);
  return (await store.create(order, request))?.cause ?? ((use) => serves(order.recipe, use));
}

/** Mounts share their volume's reference, which moves only if the snapshot serves them all. */
function rewrite(uses: readonly Use[], served: (use: Use) => boolean, value: string): object[] {
  const pointer = (use: Use): string => `/${use.path.join('/')}`;
  const staying = new Set(uses.filter((use) => !served(use)).map(pointer));
  return [...new Set(uses.map(pointer))]
    .filter((path) => !staying.has(path))
    .map((path) => ({ op: 'replace', path, value }));
}

function refusal(source: SourceId, cause: string): string {
  return (
    `this pod is pinned to a snapshot of ${plain(source)}, but ${plain(cause)}. Restore the snapshot, or move the workload ` +
    `to current config: annotate it ${ACCEPT}=true if it was rolled back, else run kubectl rollout restart`
  );
}

/** Undefined for a Pod whose workload is not there, as in a restore. Its stamps then stand as they are. */
async function planOwner(context: PodContext, { pod, namespace, deadline }: PodRequest): Promise<Planned | undefined> {
  const named = builtInWorkloadOf(pod.owner);
  if (!named || !isValidName(named.name)) return undefined;
  const { kind, name } = named;
  const resource = await context.client.get(pathOf(builtInResource(kind), namespace, name), {
    timeoutMs: Math.max(deadline - Date.now(), 1),
  });
  const workload = resource && parseWorkload(kind, resource, namespace);
  return workload && planWorkload(context, workload, { type: 'reconcile' }, { deadline, fresh: true });
}
