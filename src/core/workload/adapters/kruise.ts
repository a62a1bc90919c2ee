/** OpenKruise's CloneSet, Advanced StatefulSet and Advanced DaemonSet, in the versions v1alpha1 and v1beta1. */
import { at, number, text, type Json } from '../../json.ts';
import type { Adapter, ManualTrait } from './adapter.ts';
import { daemonSet } from './daemon-set.ts';
import { other } from './other.ts';

/** A v1alpha1 CloneSet has its options in `updateStrategy` itself, and the others have them one level down. */
const OPTIONS: readonly (readonly string[])[] = [['updateStrategy'], ['updateStrategy', 'rollingUpdate']];
const POLICY_FIELDS = ['type', 'podUpdatePolicy', 'rollingUpdateType'];
const IN_PLACE: ReadonlySet<string> = new Set(['InPlaceIfPossible', 'InPlaceOnly']);

/** In place, Kruise copies a template's new annotations onto the running pods, and restarts no container for them. */
function manual(spec: Json): ManualTrait | undefined {
  const find = (
    fields: readonly string[],
    holds: (value: unknown) => boolean,
  ): Omit<ManualTrait, 'type'> | undefined => {
    const paths = OPTIONS.flatMap((options) => fields.map((field) => [...options, field]));
    const path = paths.find((each) => holds(at(spec, ...each)));
    const value = path && at(spec, ...path);
    return path && { description: String(number(value) ?? text(value)), path: ['spec', ...path] };
  };
  const inPlace = find(POLICY_FIELDS, (value) => IN_PLACE.has(text(value)));
  if (inPlace) return { ...inPlace, type: 'in-place' };
  const paused = find(['paused'], (value) => value === true);
  if (paused) return { ...paused, type: 'paused', description: 'a paused update' };
  // A partition is a number or a percentage.
  const partition = find(['partition'], (value) => (number(value) ?? Number.parseInt(text(value), 10)) > 0);
  return partition && { ...partition, type: 'partition', description: `partition ${partition.description}` };
}

export const cloneSet: Adapter = { ...other, strategyField: 'updateStrategy', manual };
export const advancedStatefulSet: Adapter = { ...cloneSet, stopsPodFirst: true };
export const advancedDaemonSet: Adapter = { ...daemonSet, manual };
