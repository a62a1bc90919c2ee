import jsonPatch, { type Operation } from 'fast-json-patch';
import type { Marks } from './marks.ts';
import { at, changedKeys, isEmpty, isObject, stringMap, type Json, type StringMap } from '../json.ts';
import type { WorkloadKind } from '../workload/kinds.ts';
import { APPROVED } from './approval.ts';
import { ACCEPT, PIN } from './snapshot.ts';
import { isStampKey } from './stamp.ts';
import { formatState, STATE } from './state.ts';
import type { KeptSettings } from '../settings/undo.ts';
import type { Workload } from '../workload/workload.ts';

/** Annotations that a user sets once. Restamp takes them into the state, and removes them. */
const CONSUMED = [ACCEPT, APPROVED];

/** The JSON patch that gives a workload these marks, and puts back `settings`. It touches no other field. */
export function patchFor(kind: WorkloadKind, resource: Json, marks: Marks, settings: KeptSettings = {}): Operation[] {
  const state = formatState(marks.state);
  const own = stringMap({ ...settings, [STATE]: state });
  const metadata = [...kind.templatePath, 'metadata'];
  // A template with no metadata has no labels to match its selector, and will be refused.
  const pin = isObject(at(resource, ...metadata)) && !kind.runsToCompletion;
  return [
    ...mapPatch(resource, [...metadata, 'annotations'], isStampKey, marks.stamps),
    ...(pin
      ? mapPatch(resource, [...metadata, 'labels'], (key) => key === PIN, marks.pin ? { [PIN]: marks.pin } : {})
      : []),
    ...mapPatch(
      resource,
      ['metadata', 'annotations'],
      (key) => key === STATE || CONSUMED.includes(key) || Object.hasOwn(settings, key),
      own,
    ),
  ];
}

/** The same as a merge patch, which needs no copy of the object. It fails unless the workload has that version. */
export function mergePatchFor(
  { kind, stamps, pin, annotations }: Workload,
  marks: Marks,
  resourceVersion: string,
): Json {
  const changed = changedKeys(stamps, marks.stamps).map((key) => [key, marks.stamps[key] ?? null]);
  const consumed = CONSUMED.filter((key) => key in annotations).map((key) => [key, null]);
  const template: Json = {
    metadata: {
      annotations: Object.fromEntries(changed),
      ...(pin !== marks.pin && { labels: { [PIN]: marks.pin ?? null } }),
    },
  };
  return {
    ...((changed.length > 0 || pin !== marks.pin) &&
      kind.templatePath.reduceRight<Json>((inner, field) => ({ [field]: inner }), template)),
    metadata: {
      resourceVersion,
      annotations: { [STATE]: formatState(marks.state) ?? null, ...Object.fromEntries(consumed) },
    },
  };
}

/** Makes our entries of the map at `path` equal `wanted`. The map and its `metadata` may be absent or null. */
function mapPatch(
  resource: Json,
  path: readonly string[],
  isOurs: (key: string) => boolean,
  wanted: StringMap,
): Operation[] {
  const pointer = (fields: readonly string[]): string =>
    fields.map((field) => `/${jsonPatch.escapePathComponent(field)}`).join('');
  const existing = at(resource, ...path);
  if (isObject(existing)) {
    const ours = stringMap(existing, isOurs);
    return jsonPatch
      .compare(ours, wanted)
      .map((operation) => ({ ...operation, path: pointer(path) + operation.path }))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
  }
  if (isEmpty(wanted)) return [];
  const parent = path.slice(0, -1);
  if (isObject(at(resource, ...parent))) return [{ op: 'add', path: pointer(path), value: wanted }];
  return [{ op: 'add', path: pointer(parent), value: { [path.at(-1) ?? '']: wanted } }];
}
