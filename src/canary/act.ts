import { guardOf, withGuard, withRejected } from '../core/stamp/canary-hold.ts';
import { at, type Json } from '../core/json.ts';
import { DEPLOYMENT } from '../core/workload/kinds.ts';
import { mergePatchFor, patchFor } from '../core/stamp/patch.ts';
import { parseStamp } from '../core/stamp/stamp.ts';
import { formatState, STATE, type State } from '../core/stamp/state.ts';
import { parseWorkload } from '../core/workload/workload.ts';
import { ApiError, type KubeClient } from '../kube/client.ts';
import { DEPLOYMENTS, meta, pathOf, precondition, SERVICES } from '../kube/resources.ts';
import { ensureSnapshots } from '../pinning/ensure-snapshots.ts';
import { SnapshotStore } from '../pinning/snapshot-store.ts';
import type { Assessment } from '../sources/assess.ts';
import type { Candidate, Stable } from './candidate.ts';
import { canaryDeployment, canaryService, ownerOf, type Blueprint } from './copy.ts';
import type { Orders } from './machine.ts';
import { copyName, previewName } from './names.ts';
import type { Access, Sight } from './observe.ts';
import { isClosing, type Release } from './status.ts';
import type { Canary } from './world.ts';

const TIMEOUT_MS = 15_000;
const HOLD = 'restamp.dev/hold';

/** Makes the cluster follow a release's orders. Traffic goes first, so that no pod is taken from under it. */
export async function act(
  access: Access,
  canary: Canary,
  release: Release,
  sight: Sight,
  orders: Orders,
): Promise<void> {
  const { client } = access;
  const { stable, layout, candidate } = sight;
  const { weight, replicas } = orders;
  await steer(release, sight, weight);
  if (orders.reject && stable) await writeState(client, stable, withRejected(stable.workload, release.config));
  if (replicas === undefined || isLeftover(canary, sight)) return removeCopy(client, canary, sight.copy);
  if (canary.spec.onConfigChange && release.generation === canary.generation) await guardCopy(client, canary, sight);
  if (isClosing(release) || !layout) return scale(client, sight, replicas);
  await provideCopy(access, { canary, release, layout }, sight, replicas);
  if (orders.promote && stable && candidate?.change.type === 'due') await promote(access, stable, candidate);
}

async function steer(release: Release, { route, layout }: Sight, weight: number): Promise<void> {
  const closing = isClosing(release);
  const backends = closing ? release.backends : layout;
  if (weight === 0) await route?.steer(undefined, closing);
  else if (backends) await route?.steer({ weight, stable: backends.stable, canary: backends.canary }, closing);
}

/** Another release's, as after a restore of objects from different times. */
function isLeftover({ name }: Canary, { copy, world }: Sight): boolean {
  return copy !== undefined && ownerOf(copy) === name && !world.copy;
}

/** Places or lifts the hold that sends config changes through this resource. True if it wrote. */
export async function keepGuard(client: KubeClient, name: string, stable: Stable, wanted: boolean): Promise<boolean> {
  const { state, pin } = stable.workload;
  if ((guardOf(state) ?? name) !== name) return false;
  return writeState(client, stable, withGuard(state, wanted && pin ? name : undefined));
}

/**
 * An earlier version froze the canary with `restamp.dev/hold`, which keeps unpinned sources from it too. Such a canary
 * gets the guard instead once the stable Deployment has rolled for one of them.
 */
async function guardCopy(client: KubeClient, { namespace, name }: Canary, { copy, stable }: Sight): Promise<void> {
  const workload = copy && parseWorkload(DEPLOYMENT, copy, namespace);
  if (!copy || !stable || !workload?.pin || guardOf(workload.state) === name) return;
  const isBehind = ([key, stamp]: [string, string]): boolean =>
    !parseStamp(stamp).pinned && stamp !== (stable.workload.stamps[key] ?? stamp);
  if (!Object.entries(workload.stamps).some(isBehind)) return;
  const annotations = {
    [STATE]: formatState(withGuard(workload.state, name)),
    [HOLD]: stable.workload.annotations[HOLD] ?? null,
  };
  const metadata = { resourceVersion: meta(copy, 'resourceVersion'), annotations };
  await client.patch(pathOf(DEPLOYMENTS, namespace, workload.name), { metadata });
}

async function writeState(client: KubeClient, { object, workload }: Stable, state: State): Promise<boolean> {
  if (formatState(state) === formatState(workload.state)) return false;
  // A pending `restamp.dev/accept` is for the next plan to take up.
  const patch = mergePatchFor(
    { ...workload, annotations: {} },
    { ...workload, state },
    meta(object, 'resourceVersion'),
    object,
  );
  await client.patch(pathOf(DEPLOYMENTS, workload.namespace, workload.name), patch);
  return true;
}

async function provideCopy(access: Access, blueprint: Blueprint, sight: Sight, replicas: number): Promise<void> {
  const { client } = access;
  const { namespace } = blueprint.canary;
  const { candidate } = sight;
  const service = sight.service ? undefined : canaryService(blueprint);
  if (service) await client.create(pathOf(SERVICES, namespace), service);
  if (sight.copy || candidate?.change.type !== 'due') return scale(client, sight, replicas);
  const copy = canaryDeployment(blueprint, candidate.object, await withSnapshots(access, candidate), replicas);
  await client.create(pathOf(DEPLOYMENTS, namespace), copy);
}

async function scale(client: KubeClient, { copy, world }: Sight, replicas: number): Promise<void> {
  if (!copy || !world.copy || at(copy, 'spec', 'replicas') === replicas) return;
  await client.patch(pathOf(DEPLOYMENTS, meta(copy, 'namespace'), meta(copy, 'name')), { spec: { replicas } });
}

/** The Deployment goes last, since its absence tells that all is gone. */
async function removeCopy(
  client: KubeClient,
  { namespace, name, spec }: Canary,
  copy: Json | undefined,
): Promise<void> {
  // The label alone proves nothing: `kubectl expose` copies it to a user's own Service.
  for (const made of [copyName(spec.appName), previewName(spec.appName)]) {
    const path = pathOf(SERVICES, namespace, made);
    const service = await client.get(path);
    if (service && ownerOf(service) === name) await client.delete(path, meta(service, 'uid'));
  }
  if (copy && ownerOf(copy) === name)
    await client.delete(pathOf(DEPLOYMENTS, namespace, meta(copy, 'name')), meta(copy, 'uid'));
}

/** One patch, and so one rollout, for image, `envFrom` and stamps. */
async function promote(access: Access, { object, workload }: Stable, candidate: Candidate): Promise<void> {
  const { decision } = await withSnapshots(access, candidate);
  const marks = { ...decision, state: withGuard(decision.state, guardOf(workload.state)) };
  const patch = [precondition(object), ...candidate.edits, ...patchFor(DEPLOYMENT, object, marks)];
  await access.client.patch(pathOf(DEPLOYMENTS, workload.namespace, workload.name), patch);
}

/** A candidate that lacks a snapshot is another candidate, so nothing is written. */
async function withSnapshots({ client, installation }: Access, { assessment }: Candidate): Promise<Assessment> {
  const store = new SnapshotStore(client);
  const access = {
    provider: installation.provider,
    store,
    dryRun: false,
    fresh: true,
    deadline: Date.now() + TIMEOUT_MS,
  };
  const [failure] = (await ensureSnapshots(assessment, access)).plan.unpinnable.values();
  if (failure) throw new ApiError(422, { message: `no snapshot: ${failure.cause}` });
  return assessment;
}
