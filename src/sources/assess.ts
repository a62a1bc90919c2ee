import { isDeepStrictEqual } from 'node:util';
import { plan, type Plan, type PlanInput } from '../core/plan/plan.ts';
import type { Layer } from '../core/settings/values.ts';
import type { SourceId } from '../core/source/id.ts';
import { resolveSettings, withMatches, type Settings, type Surroundings } from '../core/settings/settings.ts';
import { sourcesToRead } from '../core/plan/dependencies.ts';
import type { Workload } from '../core/workload/workload.ts';
import type { Write } from '../core/plan/write.ts';
import type { Provider, ReadOptions } from './provider.ts';

/** What is the same for every workload. */
export interface Installation {
  readonly provider: Provider;
  readonly flags: Layer;
  readonly systemNamespace: string;
}

export interface Assessment {
  readonly input: PlanInput;
  readonly plan: Plan;
}

/**
 * Gathers a plan's inputs and makes the plan. Undefined for a namespace that is out of scope. Throws when the
 * namespace's settings cannot be read, since they may forbid any change.
 *
 * Namespaces and the key come from watches. They are confirmed only when the outcome would restart pods or forget a
 * baseline, which keeps the common write to one round trip.
 */
export async function assess(
  installation: Installation,
  workload: Workload,
  write: Write,
  options: ReadOptions,
): Promise<Assessment | undefined> {
  const { provider } = installation;
  const { deadline } = options;
  const planIn = async (around: Surroundings | undefined): Promise<Assessment | undefined> => {
    if (!around) return undefined;
    const settings = await expandPatterns(provider, workload, resolveSettings(workload, around), options);
    const readings = await provider.read(workload.namespace, sourcesToRead(workload, settings), options);
    const input = { workload, write, settings, readings, keys: await provider.keys({ deadline, fresh: false }) };
    const first = plan(input);
    if (!first.keyLost?.length) return { input, plan: first };
    const confirmed = { ...input, keys: await provider.keys({ deadline, fresh: true }) };
    return { input: confirmed, plan: plan(confirmed) };
  };

  // A namespace is often created or annotated just before its first workload.
  const fresh = options.fresh && write.type !== 'update';
  const cached = await surroundings(installation, workload.namespace, { ...options, fresh });
  const assessment = await planIn(cached);
  const atStake = assessment?.plan.action === 'roll' || assessment?.plan.obstacle !== undefined;
  if (fresh || !options.fresh || !atStake) return assessment;
  const confirmed = await surroundings(installation, workload.namespace, options);
  return isDeepStrictEqual(confirmed, cached) ? assessment : planIn(confirmed);
}

async function expandPatterns(
  provider: Provider,
  { namespace }: Workload,
  settings: Settings,
  options: ReadOptions,
): Promise<Settings> {
  if (settings.patterns.length === 0) return settings;
  const lists = [...new Set(settings.patterns.map(({ kind }) => kind))].map(async (kind) =>
    (await provider.names(namespace, kind, options)).map((name): SourceId => `${kind}/${name}`),
  );
  return withMatches(settings, (await Promise.all(lists)).flat());
}

async function surroundings(
  { provider, flags, systemNamespace }: Installation,
  namespace: string,
  options: ReadOptions,
): Promise<Surroundings | undefined> {
  const [own, system] = await Promise.all([
    provider.namespace(namespace, options),
    provider.namespace(systemNamespace, options),
  ]);
  return own.excluded ? undefined : { flags, namespace: own.annotations, system: system.annotations };
}
