import { setTimeout as sleep } from 'node:timers/promises';
import type { Daemon } from '../../scripts/control-plane/processes.ts';
import { at, object, text, type Json } from '../../src/core/json.ts';
import { parseState, STATE } from '../../src/core/stamp/state.ts';
import { nameOf, range } from '../api.ts';
import { BASELINE, installEmptyWebhook } from '../baselines/start.ts';
import { Cluster } from '../cluster.ts';
import { dismiss, install, removeSentinel, RESTAMP, restampWith, type Contender } from '../contenders.ts';
import { mapValues, quantile, type Figure, type Setup } from '../figures.ts';
import { deployment, source, templateOf } from '../objects.ts';
import { createAll } from '../rollout-log.ts';
import { StandIn, type App } from '../stand-in.ts';

const DEFAULTS = restampWith(() => []);
const UNSTAGED = restampWith(() => ['--halt-after=0']);
/** The defaults of `--bake` and `--halt-after`. */
const BAKE_MS = 60_000;
const FEW = 3;

/** A peer that has rolled nothing for this long is taken to have stopped. */
const QUIET_MS = 15_000;
/** Lets a controller finish with what came before. */
const PAUSE_MS = 1500;
const WARM_UPS = 3;
const HELD = /config-(staged|held)/;

const PLACES = ['good', 'edit', 'apply', 'few'] as const;
type Place = (typeof PLACES)[number];

/** A namespace of healthy workloads, in groups that share a ConfigMap. */
interface Field {
  readonly owner: string;
  readonly namespace: string;
  readonly standIn: StandIn;
  /** As they were written. */
  readonly groups: readonly (readonly Json[])[];
}

type Plant = (owner: string, place: Place, consumers: number, groups?: number) => Promise<Field>;
type Daemons = ReadonlyMap<string, Daemon>;

/** What staging saves on a bad change and costs on a good one, with Restamp's pacing flags at their defaults. */
export function staging({ peers, sized }: Setup): Promise<Figure[]> {
  const staged = (count: number): number => Math.max(sized(count), FEW + 1);
  return withFields(async (cluster, plant) => {
    const first = await start(cluster, UNSTAGED);
    const fleet = await plant(RESTAMP.name, 'good', staged(200));
    const unstagedMs = await goodChange(cluster, first, fleet);
    await dismiss(first);

    const restamp = await start(cluster, DEFAULTS);
    const daemons = new Map([[RESTAMP.name, restamp]]);
    for (const peer of peers) daemons.set(peer.name, await start(cluster, peer));
    await installEmptyWebhook(cluster);
    const few: Field[] = [];
    for (const owner of [BASELINE, RESTAMP.name, ...peers.filter((peer) => peer.hasWebhook).map((peer) => peer.name)])
      few.push(await plant(owner, 'few', FEW, WARM_UPS + sized(20)));
    const admitted = await fewConsumers(cluster, few);

    // The bad changes give counts and not times, so they can use the minute in which the good one only bakes.
    const bad: Figure[] = [];
    const duringBake = async (): Promise<number> =>
      bad.push(...(await badChanges(cluster, daemons, plant, staged(40))));
    const times = new Map([[RESTAMP.name, await goodChange(cluster, restamp, fleet, duringBake)]]);
    for (const [name, daemon] of daemons)
      if (daemon !== restamp)
        times.set(name, await goodChange(cluster, daemon, await plant(name, 'good', staged(200))));
    const good: Figure = {
      name: `Good change, ${staged(200)} workloads: write to last completion`,
      unit: 'ms',
      values: times,
      // The rollout without staging already has `settle` in it.
      baseline: unstagedMs + BAKE_MS,
      target: { ratio: 1 },
    };
    return [...bad, good, ...admitted];
  });
}

function withFields<T>(work: (cluster: Cluster, plant: Plant) => Promise<T>): Promise<T> {
  return Cluster.use(async (cluster) => {
    const standIns: StandIn[] = [];
    const plant: Plant = async (owner, place, consumers, count = 1) => {
      const namespace = await cluster.namespace(`${owner}-${place}`, owner);
      const standIn = await StandIn.open(cluster.api, namespace);
      standIns.push(standIn);
      const configs = range(count).map((group) => configOf(namespace, group));
      const groups = configs.map((config, group) =>
        range(consumers).map((index) => deployment(namespace, `app-${group}-${index}`, [config])),
      );
      await createAll(cluster.api, configs);
      await standIn.observed(await createAll(cluster.api, groups.flat()));
      return { owner, namespace, standIn, groups };
    };
    try {
      return await work(cluster, plant);
    } finally {
      for (const standIn of standIns) standIn.close();
    }
  });
}

async function start(cluster: Cluster, contender: Contender): Promise<Daemon> {
  const namespaces = await Promise.all(
    PLACES.map((place) => cluster.namespace(`${contender.name}-${place}`, contender.name)),
  );
  const { daemon } = await install(cluster, contender, namespaces);
  if (contender.name === RESTAMP.name) await removeSentinel(cluster);
  return daemon;
}

/** With new content each time. */
function configOf(namespace: string, group = 0): Json {
  return source('ConfigMap', namespace, `shared-${group}`);
}

/** When each workload that has rolled since then first did. */
function rolledSince({ standIn }: Field, since: number): number[] {
  return standIn.apps().flatMap(({ startedAt }) => startedAt.find((time) => time > since) ?? []);
}

/** From the write until every workload has a new pod that is ready. `duringBake` starts once the first has. */
async function goodChange(
  cluster: Cluster,
  daemon: Daemon,
  field: Field,
  duringBake?: () => Promise<unknown>,
): Promise<number> {
  await sleep(PAUSE_MS);
  const started = performance.now();
  const rolled = (count: number): Promise<unknown> =>
    daemon.waitFor(`${count} good rollouts`, () => Promise.resolve(rolledSince(field, started).length >= count));
  await cluster.api.apply(configOf(field.namespace));
  if (duringBake) {
    await rolled(1);
    await duringBake();
    if (rolledSince(field, started).length > 1)
      throw new Error('the good change left its trial while other work ran, so its time would be wrong');
  }
  await rolled(field.groups.flat().length);
  return Math.max(...rolledSince(field, started)) - started;
}

async function badChanges(cluster: Cluster, daemons: Daemons, plant: Plant, count: number): Promise<Figure[]> {
  const figure = async (place: Place, how: string): Promise<Figure> => {
    const counts = [...daemons].map(async ([name, daemon]) => {
      const field = await plant(name, place, count);
      return [name, await badChange(cluster, daemon, field, place === 'apply')] as const;
    });
    const values = new Map(await Promise.all(counts));
    return { name: `Bad change, ${how}: workloads of ${count} that took it`, unit: '', values, target: { value: 1 } };
  };
  return Promise.all([figure('edit', 'an edit'), figure('apply', 'an edit and an apply')]);
}

/** How many workloads roll onto config that crashes their pods. */
async function badChange({ api }: Cluster, daemon: Daemon, field: Field, applies: boolean): Promise<number> {
  const { owner, namespace, standIn, groups } = field;
  await sleep(PAUSE_MS);
  const started = performance.now();
  standIn.crashing = true;
  await api.apply(configOf(namespace));
  if (applies) for (const workload of groups.flat()) await api.apply(workload, HELD);
  const written = performance.now();

  const isDecided = (app: App): boolean => app.startedAt.some((time) => time > started) || isHalted(app);
  const hasStopped = (): boolean =>
    owner !== RESTAMP.name && performance.now() - Math.max(written, ...rolledSince(field, started)) > QUIET_MS;
  await daemon.waitFor('every workload to roll or be halted', () =>
    Promise.resolve(standIn.apps().every(isDecided) || hasStopped()),
  );
  return rolledSince(field, started).length;
}

function isHalted({ stored }: App): boolean {
  return parseState(text(at(stored, 'metadata', 'annotations', STATE))).hold?.reason === 'halted';
}

/** Each source is edited once, and then its consumers are applied with their templates unchanged. The fields take turns. */
async function fewConsumers({ api }: Cluster, fields: readonly Field[]): Promise<Figure[]> {
  const runs = new Map(
    fields.map((field) => [field.owner, { field, restamped: [] as number[], times: [] as number[] }]),
  );
  await sleep(PAUSE_MS);
  for (const group of range(fields[0]?.groups.length ?? 0)) {
    for (const { field, restamped, times } of runs.values()) {
      const before = new Map(field.standIn.apps().map(({ stored }) => [nameOf(stored), templateOf(stored)]));
      let count = 0;
      await api.apply(configOf(field.namespace, group));
      for (const workload of field.groups[group] ?? []) {
        const started = performance.now();
        const answer = await api.apply(relabelled(workload), HELD);
        if (group >= WARM_UPS) times.push(performance.now() - started);
        if (templateOf(answer) !== before.get(nameOf(workload))) count++;
        // Keeps the stand-in's writes out of the next sample.
        await field.standIn.observed([answer]);
      }
      restamped.push(count);
    }
  }
  const medians = mapValues(runs, ({ times }) => quantile(times, 0.5));
  const name = `A source with ${FEW} consumers`;
  return [
    {
      name: `${name}: restamped when the apply returns, at worst`,
      unit: '',
      values: mapValues(runs, ({ restamped }) => Math.min(...restamped)),
      target: { leastValue: FEW },
    },
    { name: `${name}: the apply, median`, unit: 'ms', values: medians, baseline: medians.get(BASELINE) },
  ];
}

/** As a chart's new version does. The baseline's apply would otherwise change nothing, and never reach etcd. */
function relabelled(workload: Json): Json {
  return { ...workload, metadata: { ...object(workload.metadata), labels: { release: '2' } } };
}
