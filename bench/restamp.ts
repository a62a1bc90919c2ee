import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { answersOk, freePort, send } from '../scripts/control-plane/loopback.ts';
import { IMAGE_SETTINGS } from '../scripts/image-settings.ts';
import type { Cluster } from './cluster.ts';
import type { Running } from './contenders.ts';

export interface RunningRestamp extends Running {
  readonly webhook: string;
  readonly metrics: string;
  hasLed(): boolean;
  /** Resolves once the controller has looked at every workload. */
  caughtUp(): Promise<unknown>;
  /** Resolves once `/readyz` says so. */
  ready(): Promise<unknown>;
}

/** For profiling, or trying a flag out. */
const MORE_FLAGS = process.env.BENCH_NODE_FLAGS?.split(' ').filter(Boolean) ?? [];
const POLL_MS = 20;

/** The pacing flags for a row in which nothing finishes a rollout, so that a cap would never make room. */
export function uncapped(settle = '5s'): string[] {
  return [`--settle=${settle}`, '--max-concurrent-rollouts=0'];
}

/** The built program with the image's flags and environment. */
export async function startRestamp(cluster: Cluster, pacing: readonly string[] = uncapped()): Promise<RunningRestamp> {
  const [webhook, probes] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const { daemon, log } = cluster.launch(
    process.execPath,
    [
      ...IMAGE_SETTINGS.nodeFlags,
      ...MORE_FLAGS,
      resolve('dist/restamp.js'),
      'serve',
      `--kubeconfig=${await cluster.kubeconfigOf('restamp')}`,
      `--listen=${webhook}`,
      `--metrics-listen=${probes}`,
      `--tls-cert-file=${cluster.tls.certFile}`,
      `--tls-key-file=${cluster.tls.keyFile}`,
      ...pacing,
    ],
    IMAGE_SETTINGS.env,
  );
  const hasLed = (): boolean => readFileSync(log, 'utf8').includes('controller started');
  const isCaughtUp = async (): Promise<boolean> =>
    hasLed() && /^restamp_queue_depth 0$/m.test((await send(`http://${probes}/metrics`)).body);
  return {
    daemon,
    startedAt: performance.now(),
    webhook: `https://${webhook}/mutate`,
    metrics: `http://${probes}/metrics`,
    hasLed,
    ready: () => daemon.waitFor('Restamp', () => answersOk(`http://${probes}/readyz`), POLL_MS),
    caughtUp: () => daemon.waitFor('the controller', isCaughtUp, 3 * POLL_MS),
  };
}
