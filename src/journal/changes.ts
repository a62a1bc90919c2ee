/** Names the keys in which a source has changed, from digests alone. */
import type { Dependency } from '../core/plan/dependencies.ts';
import type { SourceId } from '../core/source/id.ts';
import { enumerate } from '../core/text.ts';

type Digests = ReadonlyMap<string, string>;

/** What each source held when the workload last ran it. A new leader does not know, and then names no keys. */
export type Running = ReadonlyMap<SourceId, Digests>;

const NO_DIGESTS: Digests = new Map();

/** Takes the workload to run what its sources hold now, apart from those that it is `behind` on. */
export function nowRunning(
  before: Running | undefined,
  dependencies: readonly Dependency[],
  behind: readonly SourceId[],
): Running {
  return new Map(
    dependencies.flatMap((dependency) => {
      const { source, missing } = dependency;
      const digests = (missing || behind.includes(source) ? undefined : digestsOf(dependency)) ?? before?.get(source);
      return digests ? [[source, digests] as const] : [];
    }),
  );
}

export function describeChanges(
  running: Running | undefined,
  dependencies: readonly Dependency[],
  sources: readonly SourceId[],
): string {
  const changes = dependencies
    .filter(({ source }) => sources.includes(source))
    .map((dependency) => describeChange(dependency, running?.get(dependency.source)));
  return enumerate(changes, 700) || 'config changed';
}

function describeChange(dependency: Dependency, before: Digests | undefined): string {
  const { source, reading, rolls, unseen } = dependency;
  const now = digestsOf(dependency);
  if (reading?.status === 'missing') return `${source} was deleted`;
  if (!before || !now) return `${source} changed`;
  const keys = [...new Set([...before.keys(), ...now.keys()])]
    .filter((key) => before.get(key) !== now.get(key) && (rolls === 'all' || rolls?.includes(key)))
    .filter((key) => !unseen.has(key))
    .sort();
  return keys.length > 0
    ? `${source} changed in ${keys.length > 1 ? 'keys' : 'key'} ${enumerate(keys, 120)}`
    : `${source} changed`;
}

function digestsOf({ reading }: Dependency): Digests | undefined {
  return reading?.status === 'present' ? reading.digests : reading?.status === 'missing' ? NO_DIGESTS : undefined;
}
