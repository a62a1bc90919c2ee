import type { Json } from '../../src/core/json.ts';
import { inParallel, range } from '../api.ts';
import { syncInformer } from '../baselines/start.ts';
import { Cluster } from '../cluster.ts';
import { RESTAMP } from '../contenders.ts';
import { mapValues, ofRestamp, type Figure, type Setup } from '../figures.ts';
import { createStamped, followerMiB, peerFootprints, restampFootprint } from '../footprint.ts';
import { deployment, nthSource, source } from '../objects.ts';

const NAMESPACES = 20;
const BYTES = 23_000;

const team = (index: number): string => `team-${index % NAMESPACES}`;

/** Memory and start in a cluster with much config, and then with ten times as many unused sources on top. */
export function memory({ peers, sized }: Setup): Promise<Figure[]> {
  return Cluster.use(async (cluster) => {
    const [secrets, configMaps] = [sized(5900), sized(3200)];
    const workloads = await populate(cluster, secrets, configMaps, sized(520));
    const informer = await syncInformer(cluster);
    const restamp = await restampFootprint(cluster, workloads);
    const follower = await followerMiB(cluster, workloads);
    const all = new Map([[RESTAMP.name, restamp], ...(await peerFootprints(cluster, peers))]);

    await inParallel(
      range(10 * (secrets + configMaps)),
      (index) => cluster.api.create(nthSource(team(index >> 1), index)),
      32,
    );
    const crowded = new Map([
      [RESTAMP.name, await restampFootprint(cluster, workloads)],
      ...(await peerFootprints(cluster, peers)),
    ]);
    return [
      {
        name: 'Peak RSS',
        unit: 'MiB',
        values: mapValues(all, ({ mib }) => mib),
        baseline: informer.mib,
        target: { value: 128, ratio: 0.2 },
      },
      {
        name: 'Peak RSS of a replica that does not lead',
        unit: 'MiB',
        values: ofRestamp(follower),
        baseline: informer.mib,
        target: { value: 128, ratio: 0.2 },
      },
      {
        name: 'Peak RSS, 10× unused sources',
        unit: 'MiB',
        values: mapValues(crowded, ({ mib }) => mib),
        baseline: restamp.mib,
        target: { ratio: 1.25 },
      },
      {
        name: 'Start to ready',
        unit: 'ms',
        values: ofRestamp(restamp.readyMs),
        baseline: informer.ms,
        target: { ratio: 0.25 },
      },
      {
        name: 'Start to a first rollout',
        unit: 'ms',
        values: mapValues(all, ({ activeMs }) => activeMs),
        baseline: informer.ms,
      },
      {
        name: 'Start to all workloads checked',
        unit: 'ms',
        values: ofRestamp(restamp.caughtUpMs),
        baseline: informer.ms,
      },
    ];
  });
}

/** Each workload uses two Secrets and two ConfigMaps of its own. */
async function populate(cluster: Cluster, secrets: number, configMaps: number, count: number): Promise<Json[]> {
  const nth = (kind: 'Secret' | 'ConfigMap', index: number, bytes?: number): Json =>
    source(kind, team(index >> 1), `large-${index}`, bytes);
  await inParallel(range(NAMESPACES), (index) => cluster.namespace(team(index), RESTAMP.name));
  await inParallel(range(secrets), (index) => cluster.api.create(nth('Secret', index, BYTES)));
  await inParallel(range(configMaps), (index) => cluster.api.create(nth('ConfigMap', index, BYTES)));
  const workloads = range(count).map((index) => {
    const sources = [2 * index, 2 * index + 1].flatMap((each) => [nth('Secret', each), nth('ConfigMap', each)]);
    return deployment(team(index), `app-${index}`, sources);
  });
  await createStamped(cluster, workloads);
  return workloads;
}
