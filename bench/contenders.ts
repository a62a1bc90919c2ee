import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Daemon } from '../scripts/control-plane/processes.ts';
import type { Json } from '../src/core/json.ts';
import type { Cluster } from './cluster.ts';
import { deployment, source, templateOf } from './objects.ts';
import { startRestamp, uncapped } from './restamp.ts';

export interface Running {
  readonly daemon: Daemon;
  readonly startedAt: number;
  readonly webhook?: string;
}

/** Restamp or a peer. */
export interface Contender {
  readonly name: string;
  readonly hasWebhook: boolean;
  /** A peer that is given namespaces watches no others. `settle` is Restamp's alone. */
  start(cluster: Cluster, options: { namespaces?: readonly string[]; settle?: string }): Promise<Running>;
}

/** It stages a change to a source with over three consumers, and a trial never ends unless a `StandIn` runs. */
export const RESTAMP = restampWith(uncapped);

export function restampWith(pacing: (settle?: string) => readonly string[]): Contender {
  return { name: 'restamp', hasWebhook: true, start: (cluster, { settle }) => startRestamp(cluster, pacing(settle)) };
}

/** With its webhook on, and its rate limit lifted as Restamp's cap is. Its port is fixed. */
export function wave(binary: string): Contender {
  const args = ['--enable-webhooks', '--update-rate=100000', '--update-burst=100000', '--zap-log-level=info'];
  return peer('wave', binary, args, 'https://127.0.0.1:9443/mutate-apps-v1-deployment');
}

export function reloader(binary: string): Contender {
  return peer('reloader', binary, []);
}

function peer(name: string, binary: string, args: readonly string[], webhook?: string): Contender {
  return {
    name,
    hasWebhook: webhook !== undefined,
    async start(cluster, { namespaces }) {
      const scope = namespaces ? [`--namespaces=${namespaces.join()}`] : [];
      const env = { KUBECONFIG: await cluster.kubeconfigOf(name) };
      const { daemon } = cluster.launch(resolve(binary), [...args, ...scope], env);
      return { daemon, startedAt: performance.now(), webhook };
    },
  };
}

/** Starts it for one namespace or more, and returns once its webhook and its controller both work. */
export async function install(
  cluster: Cluster,
  contender: Contender,
  namespaces: readonly string[],
  settle?: string,
): Promise<Running> {
  const probe = await cluster.namespace(`${contender.name}-probe`, contender.name);
  const running = await contender.start(cluster, { namespaces: [...namespaces, probe], settle });
  if (running.webhook) await cluster.register(contender.name, running.webhook, running.daemon);
  await firstRollout(cluster, running, await plantSentinel(cluster, probe));
  return running;
}

export interface Sentinel {
  readonly namespace: string;
  readonly workload: Json;
}

export async function plantSentinel({ api }: Cluster, namespace: string): Promise<Sentinel> {
  const config = await api.apply(source('ConfigMap', namespace, 'sentinel'));
  const workload = await api.apply(deployment(namespace, 'sentinel', [config]));
  await api.patch(workload, { metadata: { annotations: { 'restamp.dev/settle': '0s' } } });
  return { namespace, workload };
}

/** Nothing finishes the rollout of Restamp's sentinel, so it would hold a slot and have its pods polled. */
export async function removeSentinel({ api }: Cluster): Promise<void> {
  await api.send('DELETE', `/apis/apps/v1/namespaces/${RESTAMP.name}-probe/deployments/sentinel`);
}

/** Edits the sentinel's config until it rolls: the one sign of life that all contenders give. */
export async function firstRollout({ api }: Cluster, { daemon }: Running, sentinel: Sentinel): Promise<void> {
  const before = templateOf(await api.get(sentinel.workload));
  await daemon.waitFor('a first rollout', async () => {
    if (templateOf(await api.get(sentinel.workload)) !== before) return true;
    await api.apply(source('ConfigMap', sentinel.namespace, 'sentinel'));
    return false;
  });
}

/** Gives it time to hand its Lease back, but not to wait for the API server's connections. */
export async function dismiss(daemon: Daemon): Promise<void> {
  await Promise.race([daemon.stop('SIGTERM'), sleep(500)]);
  await daemon.stop();
}
