import type { Json } from '../src/core/json.ts';
import { inParallel } from './api.ts';
import type { Cluster } from './cluster.ts';
import { dismiss, firstRollout, install, plantSentinel, RESTAMP, type Contender } from './contenders.ts';
import { templatePatch } from './objects.ts';
import { startRestamp, type RunningRestamp } from './restamp.ts';
import { peakMiB } from './usage.ts';

/** Times count from the start of the process. */
export interface Footprint {
  /** Until it rolls a workload for a change. */
  readonly activeMs: number;
  readonly mib: number;
}

export interface RestampFootprint extends Footprint {
  readonly readyMs: number;
  readonly caughtUpMs: number;
}

/** Creates workloads through Restamp's webhook, so that a later start finds them stamped. */
export async function createStamped(cluster: Cluster, workloads: readonly Json[]): Promise<void> {
  const { daemon } = await install(cluster, RESTAMP, []);
  await inParallel(workloads, (workload) => cluster.api.create(workload));
  await cluster.unregister(RESTAMP.name);
  await dismiss(daemon);
}

/** A new process catches up, and then admits one write of each of `rewritten`. */
export async function restampFootprint(cluster: Cluster, rewritten: readonly Json[]): Promise<RestampFootprint> {
  const namespace = 'restamp-probe';
  const sentinel = {
    namespace,
    workload: { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name: 'sentinel' } },
  };
  const restamp = await startRestamp(cluster);
  const since = (): number => performance.now() - restamp.startedAt;
  const [readyMs, caughtUpMs, activeMs] = await Promise.all([
    restamp.ready().then(since),
    restamp.caughtUp().then(since),
    firstRollout(cluster, restamp, sentinel).then(since),
  ]);
  const mib = await peakAfterAdmitting(cluster, restamp, rewritten);
  await dismiss(restamp.daemon);
  return { readyMs, caughtUpMs, activeMs, mib };
}

/** The peak RSS of a second replica, which never leads, and admits one write of each of `rewritten`. */
export async function followerMiB(cluster: Cluster, rewritten: readonly Json[]): Promise<number> {
  const leader = await startRestamp(cluster);
  await leader.caughtUp();
  const follower = await startRestamp(cluster);
  await follower.ready();
  const mib = await peakAfterAdmitting(cluster, follower, rewritten);
  if (follower.hasLed()) throw new Error('the second replica took the lead');
  await dismiss(follower.daemon);
  await dismiss(leader.daemon);
  return mib;
}

async function peakAfterAdmitting(
  cluster: Cluster,
  { webhook, daemon }: RunningRestamp,
  rewritten: readonly Json[],
): Promise<number> {
  await cluster.register(RESTAMP.name, webhook, daemon);
  await inParallel(rewritten, (workload) => cluster.api.patch(workload, templatePatch()), 4);
  await cluster.unregister(RESTAMP.name);
  return peakMiB(daemon);
}

/** A peer is stopped at its first rollout, which flatters it. */
export async function peerFootprints(cluster: Cluster, peers: readonly Contender[]): Promise<Map<string, Footprint>> {
  const footprints = new Map<string, Footprint>();
  for (const peer of peers) {
    const sentinel = await plantSentinel(cluster, await cluster.namespace(`${peer.name}-probe`, peer.name));
    const running = await peer.start(cluster, {});
    await firstRollout(cluster, running, sentinel);
    footprints.set(peer.name, { activeMs: performance.now() - running.startedAt, mib: peakMiB(running.daemon) });
    await running.daemon.stop();
  }
  return footprints;
}
