import { isDeepStrictEqual } from 'node:util';
import { isDue, plan, type Plan, type PlanInput } from '../core/plan/plan.ts';
import type { Layer } from '../core/settings/values.ts';
import type { SourceId } from '../core/source/id.ts';
import { resolveSettings, withMatches, type Settings, type Surroundings } from '../core/settings/settings.ts';
import { sourcesToRead } from '../core/plan/dependencies.ts';
import type { Workload } from '../core/workload/workload.ts';
import type { Write } from '../core/plan/write.ts';
import type { Unpinnable } from '../core/stamp/snapshot.ts';
import { next, type Decision } from '../rollout/next.ts';
import { NO_RECORD } from '../rollout/record.ts';
import type { FleetReader } from './fleet.ts';
import { planWithTrueMarks, type PlanOptions } from './lost-marks.ts';
import type { Provider, ReadOptions } from './provider.ts';
import { withinReadingLimit } from './reading-limit.ts';

/** What is the same for every workload. */
export interface Installation {
  readonly provider: Provider;
  readonly flags: Layer;
  readonly systemNamespace: string;
  /** Given for admission and the controller, which stage changes. */
  readonly fleet?: FleetReader | undefined;
}

export interface Planned {
  readonly input: PlanInput;
  readonly plan: Plan;
  readonly fleet?: FleetReader | undefined;
}

export interface Assessment extends Planned {
  readonly decision: Decision;
}

/** Plans a workload and decides what it gets now, for admission and for reports. See `planWorkload`. */
export async function assess(
  installation: Installation,
  workload: Workload,
  write: Write,
  options: PlanOptions,
): Promise<Assessment | undefined> {
  const planned = await planWorkload(installation, workload, write, options);
  const first = planned && decided(planned);
  if (!first?.fleet || first.decision.tries.length === 0) return first;
  await first.fleet.confirm(workload, first.decision.tries, options.deadline);
  return decided(first);
}

export function decided(planned: Planned): Assessment {
  const { input, plan: made, fleet } = planned;
  const seen = { now: Date.now(), input, plan: made, fleet: fleet?.around(input) };
  return { ...planned, decision: next(seen, NO_RECORD).decision };
}

/** The plan made again, in the light of snapshots that cannot be had. */
export function withUnpinnable({ input: before, fleet }: Planned, unpinnable: Unpinnable): Planned {
  const input = { ...before, unpinnable };
  return { input, plan: plan(input), fleet };
}

/**
 * Gathers a plan's inputs and makes the plan. Undefined for a namespace that is out of scope. Throws when the
 * namespace's settings cannot be read, since they may forbid any change.
 *
 * Namespaces and the key come from watches. They are confirmed only when the outcome would restart pods, forget a
 * baseline or skip the namespace, which keeps the common write to one round trip.
 */
export async function planWorkload(
  installation: Installation,
  workload: Workload,
  write: Write,
  options: PlanOptions,
): Promise<Planned | undefined> {
  const { provider, fleet } = installation;
  const { deadline } = options;
  const planIn = async (surroundings: Surroundings | undefined): Promise<Planned | undefined> => {
    if (!surroundings) return undefined;
    const settings = await expandPatterns(provider, workload, resolveSettings(workload, surroundings, write), options);
    const readings = withinReadingLimit(
      await provider.read(workload.namespace, sourcesToRead(workload, settings), options),
    );
    const input = { workload, write, settings, readings, keys: await provider.keys({ deadline, fresh: false }) };
    const first = await planWithTrueMarks(provider, input, options);
    if (first.plan.keyLost.length === 0) return { ...first, fleet };
    const confirmed = { ...first.input, keys: await provider.keys({ deadline, fresh: true }) };
    return { input: confirmed, plan: plan(confirmed), fleet };
  };

  // A namespace is often created or annotated just before its first workload.
  const fresh = options.fresh && write.type !== 'update';
  // Restamp's own namespace can only hold a rollout, and a new workload has none unless it takes over running pods.
  const system = write.type === 'create' ? { fresh: false, polled: true } : {};
  const cached = await readSurroundings(installation, workload.namespace, { ...options, fresh }, system);
  const planned = await planIn(cached);
  if (write.type === 'reconcile' || !options.fresh || (planned ? !isDue(planned.plan) : fresh)) return planned;
  const confirmed = await readSurroundings(installation, workload.namespace, options);
  return isDeepStrictEqual(confirmed, cached) ? planned : planIn(confirmed);
}

async function expandPatterns(
  provider: Provider,
  { namespace, overLimit }: Workload,
  settings: Settings,
  options: ReadOptions,
): Promise<Settings> {
  if (settings.patterns.length === 0 || overLimit) return settings;
  const lists = [...new Set(settings.patterns.map(({ kind }) => kind))].map(async (kind) =>
    (await provider.names(namespace, kind, options)).map((name): SourceId => `${kind}/${name}`),
  );
  return withMatches(settings, (await Promise.all(lists)).flat());
}

async function readSurroundings(
  { provider, flags, systemNamespace }: Installation,
  namespace: string,
  options: ReadOptions,
  forSystem: Partial<ReadOptions> = {},
): Promise<Surroundings | undefined> {
  const [own, system] = await Promise.all([
    provider.namespace(namespace, options),
    provider.namespace(systemNamespace, { ...options, ...forSystem }),
  ]);
  return own.excluded ? undefined : { flags, namespace: own.annotations, system: system.annotations };
}
