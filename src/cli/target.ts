import type { WorkloadKind } from '../core/workload/kinds.ts';
import { isValidName, type SourceId } from '../core/source/id.ts';
import { SOURCE_KIND_NAMES, SOURCE_KINDS } from '../core/source/kinds.ts';
import { nearest, quoted } from '../core/text.ts';
import { UsageError } from './usage-error.ts';

export type Target =
  | { readonly type: 'workload'; readonly kind: WorkloadKind; readonly name: string | undefined }
  | { readonly type: 'source'; readonly source: SourceId };

const SHORT_NAMES: ReadonlyMap<string, string> = new Map([
  ['deploy', 'deployment'],
  ['sts', 'statefulset'],
  ['ds', 'daemonset'],
  ['cj', 'cronjob'],
]);

/** Reads `KIND/NAME`, `KIND NAME` or a bare workload `KIND`, spelt in any of kubectl's ways. */
export function parseTarget(words: readonly string[], kinds: readonly WorkloadKind[]): Target {
  const [type = '', name, ...rest] = words.join('/').split('/');
  if (rest.length > 0) throw new UsageError('expected one KIND/NAME, like deployment/web');
  if (name !== undefined && !isValidName(name)) throw new UsageError(`${quoted(name)} is not the name of an object`);
  const [spelt = '', ...qualifiers] = type.toLowerCase().split('.');
  const suffix = qualifiers.join('.');
  const names = (singular: string): boolean => [singular, `${singular}s`].includes(SHORT_NAMES.get(spelt) ?? spelt);
  const kind = kinds.find(
    (each) => names(each.kind.toLowerCase()) && ['', each.group, `${each.version}.${each.group}`].includes(suffix),
  );
  if (kind) return { type: 'workload', kind, name };
  const source = SOURCE_KIND_NAMES.find(
    (each) => (names(each) || SOURCE_KINDS[each].shortName === spelt) && suffix === '',
  );
  if (source && name) return { type: 'source', source: `${source}/${name}` };
  if (source) throw new UsageError(`name the ${source}, like ${source}/app`);
  if (name === undefined) throw new UsageError(`expected KIND/NAME, like deployment/${type}`);
  const known = [...kinds.map((each) => each.kind.toLowerCase()), ...SOURCE_KIND_NAMES];
  throw new UsageError(
    `${quoted(type)} is no workload, ConfigMap or Secret; did you mean ${nearest(spelt, known)}/${name}?`,
  );
}
