import { setTimeout as sleep } from 'node:timers/promises';
import type { Daemon } from '../../scripts/control-plane/processes.ts';
import type { Json } from '../../src/core/json.ts';
import { inParallel, range } from '../api.ts';
import { patchCarefully } from '../baselines/careful-script.ts';
import { BASELINE, installEmptyWebhook } from '../baselines/start.ts';
import { Cluster } from '../cluster.ts';
import { dismiss, install, RESTAMP, restampWith, type Contender } from '../contenders.ts';
import { FLOOR, ofRestamp, quantile, type Figure, type Setup } from '../figures.ts';
import { deployment, source, templatePatch } from '../objects.ts';
import { uncapped } from '../restamp.ts';
import { createAll, RolloutLog } from '../rollout-log.ts';
import { cpuMs, machineCpuMs, peakMiB } from '../usage.ts';

/** A fourth change in a row would back off. */
const ROUNDS = 3;
const CLIENTS = 16;
const PAUSE_MS = 1500;
/** Reloader sends five requests a second, so the peers get a smaller namespace, and Restamp gets that too. */
const FEW = 50;
/** These workloads never get pods, so a trial would never pass. */
const UNSTAGED = restampWith((settle) => [...uncapped(settle), '--halt-after=0']);

interface Field {
  readonly namespace: string;
  readonly stored: readonly Json[];
  readonly log: RolloutLog;
}

interface Cost {
  /** Until the last workload was patched. */
  readonly ms: number;
  /** These two are for one workload. */
  readonly machineCpuMs: number;
  readonly ownCpuMs: number;
}

/** One Secret that many workloads share, from its write to the last patch. */
export function fanOut({ peers, sized }: Setup): Promise<Figure[]> {
  return Cluster.use(async (cluster) => {
    const few = new Map<string, number>();
    for (const contender of peers.length > 0 ? [UNSTAGED, ...peers] : [])
      few.set(contender.name, await once(cluster, contender));

    await installEmptyWebhook(cluster);
    const { daemon } = await install(cluster, UNSTAGED, [], '0s');
    const bare = await plant(cluster, BASELINE, BASELINE, sized(1000));
    const field = await plant(cluster, RESTAMP.name, RESTAMP.name, sized(1000));
    const kubeconfig = await cluster.kubeconfigOf('restamp');
    const patchAll = (): Promise<void> =>
      inParallel(bare.stored, (each) => cluster.api.patch(each, templatePatch()), CLIENTS);
    const confirmAndPatchAll = (): Promise<void> =>
      patchCarefully(kubeconfig, source('Secret', bare.namespace, 'shared'), bare.stored, CLIENTS);
    const [script, floor, restamp]: [Cost[], Cost[], Cost[]] = [[], [], []];
    // Frozen meanwhile, so that its backlog of Events does not slow a script.
    const alone = (turn: number, run: () => Promise<void>): Promise<Cost> => {
      signal(daemon, 'SIGSTOP');
      return costToRoll(bare, daemon, turn, run).finally(() => signal(daemon, 'SIGCONT'));
    };
    for (const round of range(ROUNDS)) {
      script.push(await alone(2 * round, patchAll));
      // Long enough to renew the Lease.
      await sleep(PAUSE_MS);
      floor.push(await alone(2 * round + 1, confirmAndPatchAll));
      restamp.push(await costToRoll(field, daemon, round, () => rotate(cluster, field)));
    }
    for (const { log } of [bare, field]) log.close();
    const compared = (part: keyof Cost): Pick<Figure, 'unit' | 'values' | 'baseline'> => ({
      unit: 'ms',
      values: ofRestamp(median(restamp, part)).set(FLOOR, median(floor, part)),
      baseline: median(script, part),
    });
    return [
      { name: 'One Secret, 1,000 workloads, with staging off', ...compared('ms'), target: { ratio: 1.5 } },
      { name: 'CPU time a workload, all processes', ...compared('machineCpuMs') },
      { name: "Restamp's share of that", unit: 'ms', values: ofRestamp(median(restamp, 'ownCpuMs')) },
      { name: 'Peak RSS through these rollouts', unit: 'MiB', values: ofRestamp(peakMiB(daemon)) },
      ...(few.size > 0 ? [{ name: `One Secret, ${FEW} workloads, with staging off`, unit: 'ms', values: few }] : []),
    ];
  });
}

async function once(cluster: Cluster, contender: Contender): Promise<number> {
  const namespace = await cluster.namespace(`${contender.name}-few`, contender.name);
  const { daemon } = await install(cluster, contender, [namespace], '0s');
  const field = await plant(cluster, namespace, contender.name, FEW);
  const { ms } = await costToRoll(field, daemon, 0, () => rotate(cluster, field));
  field.log.close();
  await dismiss(daemon);
  return ms;
}

async function plant(cluster: Cluster, namespace: string, owner: string, count: number): Promise<Field> {
  const shared = await cluster.api.create(source('Secret', await cluster.namespace(namespace, owner), 'shared'));
  const stored = await createAll(
    cluster.api,
    range(count).map((index) => deployment(namespace, `app-${index}`, [shared])),
  );
  return { namespace, stored, log: await RolloutLog.open(cluster.api, namespace, stored) };
}

function rotate({ api }: Cluster, { namespace }: Field): Promise<Json> {
  return api.replace(source('Secret', namespace, 'shared'));
}

async function costToRoll(
  { log, stored }: Field,
  contender: Daemon,
  round: number,
  change: () => Promise<unknown>,
): Promise<Cost> {
  await sleep(PAUSE_MS);
  const [started, machine, own] = [performance.now(), machineCpuMs(), cpuMs(contender)];
  await change();
  return {
    ms: (await log.allRolled(round + 1)) - started,
    machineCpuMs: (machineCpuMs() - machine) / stored.length,
    ownCpuMs: (cpuMs(contender) - own) / stored.length,
  };
}

function median(costs: readonly Cost[], part: keyof Cost): number {
  return quantile(
    costs.map((cost) => cost[part]),
    0.5,
  );
}

function signal({ pid }: Daemon, name: NodeJS.Signals): void {
  if (pid !== undefined) process.kill(pid, name);
}
