import jsonPatch, { type Operation } from 'fast-json-patch';
import type { Marks } from './marks.ts';
import { at, changedKeys, isEmpty, isObject, number, stringMap, type Json, type StringMap } from '../json.ts';
import type { WorkloadKind } from '../workload/kinds.ts';
import { PIN } from './snapshot.ts';
import { GENERATION, isStampKey } from './stamp.ts';
import { formatState, STATE } from './state.ts';
import { stateEntry, withStateEntry } from './state-entry.ts';
import { parseManagement } from '../workload/clients.ts';
import { ONE_OFF_SETTINGS } from '../settings/own.ts';
import type { KeptSettings } from '../settings/undo.ts';
import { keepsStateInEntry, type Workload } from '../workload/workload.ts';

/** The JSON patch that gives a workload these marks, and puts back `settings`. It touches no other field. */
export function patchFor(kind: WorkloadKind, resource: Json, marks: Marks, settings: KeptSettings = {}): Operation[] {
  const state = formatState(marks.state);
  const inEntry = keepsStateInEntry(resource, parseManagement(kind, resource));
  return [
    ...templatePatch(kind, resource, marks),
    ...mapPatch(
      resource,
      ['metadata', 'annotations'],
      (key) => key === STATE || ONE_OFF_SETTINGS.includes(key) || Object.hasOwn(settings, key),
      stringMap({ ...settings, [STATE]: inEntry ? undefined : state }),
    ),
    ...(inEntry ? [...generationPatch(kind, resource, marks), ...entryPatch(resource, state)] : []),
  ];
}

/** The patch for a client that must get back what it sent. `sent` has the stamps that it sent, whatever was decided. */
export function exactPatchFor(sent: Workload, resource: Json, { state }: Marks): Operation[] {
  // A state annotation has to stay, so even an empty state needs an entry to overrule it.
  const overruling = at(resource, 'metadata', 'annotations', STATE) === undefined ? undefined : '{}';
  return [
    ...templatePatch(sent.kind, resource, sent),
    ...generationPatch(sent.kind, resource, sent),
    ...entryPatch(resource, formatState(state) ?? overruling),
  ];
}

function templatePatch(kind: WorkloadKind, resource: Json, marks: Marks): Operation[] {
  const metadata = [...kind.templatePath, 'metadata'];
  // A template with no metadata has no labels to match its selector, and will be refused.
  const pin = isObject(at(resource, ...metadata)) && !kind.runsToCompletion;
  return [
    ...mapPatch(resource, [...metadata, 'annotations'], isStampKey, stringMap(marks.stamps, isStampKey)),
    ...(pin
      ? mapPatch(resource, [...metadata, 'labels'], (key) => key === PIN, marks.pin ? { [PIN]: marks.pin } : {})
      : []),
  ];
}

function generationPatch(kind: WorkloadKind, resource: Json, { stamps }: Marks): Operation[] {
  const path = [...kind.templatePath, 'metadata', 'generation'];
  const value = Number(stamps[GENERATION]) || undefined;
  if ((number(at(resource, ...path)) || undefined) === value) return [];
  return [value ? { op: 'add', path: pointer(path), value } : { op: 'remove', path: pointer(path) }];
}

function entryPatch(resource: Json, state: string | undefined): Operation[] {
  if (stateEntry(resource) === state) return [];
  return [{ op: 'add', path: '/metadata/managedFields', value: withStateEntry(resource, state) }];
}

/**
 * The same as `patchFor` as a merge patch, which fails unless the workload has that version. It needs `resource`, a copy
 * of the object, only if the workload keeps its state in an entry.
 */
export function mergePatchFor(
  { kind, stamps, pin, annotations, stateInEntry }: Workload,
  marks: Marks,
  resourceVersion: string,
  resource: Json = {},
): Json {
  const state = formatState(marks.state);
  const changed = changedKeys(stamps, marks.stamps);
  const consumed = ONE_OFF_SETTINGS.filter((key) => key in annotations).map((key) => [key, null]);
  const template: Json = {
    metadata: {
      annotations: Object.fromEntries(changed.filter(isStampKey).map((key) => [key, marks.stamps[key] ?? null])),
      ...(changed.includes(GENERATION) && { generation: Number(marks.stamps[GENERATION]) || null }),
      ...(pin !== marks.pin && { labels: { [PIN]: marks.pin ?? null } }),
    },
  };
  return {
    ...((changed.length > 0 || pin !== marks.pin) &&
      kind.templatePath.reduceRight<Json>((inner, field) => ({ [field]: inner }), template)),
    metadata: {
      resourceVersion,
      annotations: { [STATE]: (stateInEntry ? undefined : state) ?? null, ...Object.fromEntries(consumed) },
      ...(stateInEntry && { managedFields: withStateEntry(resource, state) }),
    },
  };
}

function pointer(fields: readonly string[]): string {
  return fields.map((field) => `/${jsonPatch.escapePathComponent(field)}`).join('');
}

/** Makes our entries of the map at `path` equal `wanted`. The map and its `metadata` may be absent or null. */
function mapPatch(
  resource: Json,
  path: readonly string[],
  isOurs: (key: string) => boolean,
  wanted: StringMap,
): Operation[] {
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
