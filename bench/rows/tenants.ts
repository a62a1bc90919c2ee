import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage } from '../../src/core/json.ts';
import { Cluster } from '../cluster.ts';
import { dismiss, firstRollout, plantSentinel, RESTAMP } from '../contenders.ts';
import { ofRestamp, timed, type Figure, type Setup } from '../figures.ts';
import { deployment, source, templateOf } from '../objects.ts';
import { startRestamp, type RunningRestamp } from '../restamp.ts';
import { CASES, type Tenant } from '../tenant-cases.ts';
import { cpuMs, peakMiB } from '../usage.ts';

const CHOSEN = process.env.BENCH_CASES?.split(',');
const PAUSE_MS = 100;
const FEWEST_WRITES = 10;

interface Neighbour {
  readonly times: number[];
  unstamped: number;
}

/** One namespace does its worst, first to a running Restamp and then to one that starts. Another keeps deploying. */
export async function tenants({ sized }: Setup): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const [name, write] of Object.entries(CASES)) {
    if (CHOSEN && !CHOSEN.includes(name)) continue;
    const { mib, cpu, rolloutMs, neighbour } = await Cluster.use((cluster) => measure(cluster, sized, write));
    const { times, unstamped } = neighbour;
    figures.push(
      { name: `${name}: peak RSS`, unit: 'MiB', values: ofRestamp(mib), target: { value: 256 } },
      { name: `${name}: CPU time`, unit: 'ms', values: ofRestamp(cpu) },
      { name: `${name}: unstamped of ${times.length}`, unit: '', values: ofRestamp(unstamped), target: { value: 0 } },
      { name: `${name}: slowest write`, unit: 'ms', values: ofRestamp(Math.max(...times)) },
      { name: `${name}: start to a rollout`, unit: 'ms', values: ofRestamp(rolloutMs) },
    );
  }
  return figures;
}

async function measure(
  cluster: Cluster,
  sized: Setup['sized'],
  write: (tenant: Tenant) => Promise<unknown>,
): Promise<{ mib: number; cpu: number; rolloutMs: number; neighbour: Neighbour }> {
  const { api } = cluster;
  const neighbour: Neighbour = { times: [], unstamped: 0 };
  const tenant: Tenant = {
    namespace: await cluster.namespace('tenant', RESTAMP.name),
    sized,
    create: (resource) => api.create(resource, '', /./),
    dryRun: (resource) => api.create(resource, '?dryRun=All').catch(() => undefined),
  };
  // Its name sorts after the tenant's, so a list gives its workload last.
  const sentinel = await plantSentinel(cluster, await cluster.namespace('well-behaved', RESTAMP.name));
  let cpu = 0;
  const serve = async (work: (restamp: RunningRestamp) => Promise<unknown>): Promise<number> => {
    const restamp = await startRestamp(cluster);
    await restamp.ready();
    await cluster.register(RESTAMP.name, restamp.webhook, restamp.daemon);
    const done = work(restamp).then(() => restamp.caughtUp());
    // If Restamp has died, waiting for it fails with the end of its log.
    await keepDeploying(cluster, sentinel.namespace, neighbour, done).finally(() => restamp.ready());
    const mib = peakMiB(restamp.daemon);
    cpu += cpuMs(restamp.daemon);
    await cluster.unregister(RESTAMP.name);
    await dismiss(restamp.daemon);
    return mib;
  };
  let rolloutMs = NaN;
  const running = await serve(async (restamp) => {
    await firstRollout(cluster, restamp, sentinel);
    await write(tenant);
  });
  const starting = await serve(async (restamp) => {
    await firstRollout(cluster, restamp, sentinel);
    rolloutMs = performance.now() - restamp.startedAt;
  });
  return { mib: Math.max(running, starting), cpu, rolloutMs, neighbour };
}

/** Sends one dry run of a new Deployment after the other, until `work` ends. A warning or an error counts as unstamped. */
async function keepDeploying(
  { api }: Cluster,
  namespace: string,
  neighbour: Neighbour,
  work: Promise<unknown>,
): Promise<void> {
  const web = deployment(namespace, 'web', [source('ConfigMap', namespace, 'sentinel')]);
  const state = { ended: false };
  const ended = work.finally(() => (state.ended = true));
  const deploy = async (): Promise<void> => {
    const template = await api.create(web, '?dryRun=All').then(templateOf, errorMessage);
    if (template.includes('configmap.restamp.dev/sentinel')) return;
    neighbour.unstamped++;
    console.error(`unstamped: ${template.slice(0, 400)}`);
  };
  ended.catch(() => undefined);
  for (let writes = 0; writes < FEWEST_WRITES || !state.ended; writes++) {
    neighbour.times.push(await timed(deploy));
    await sleep(PAUSE_MS);
  }
  await ended;
}
