/**
 * The state's other place: an entry of `managedFields`, whose one field is named by the state's text. A client that
 * allows no change to a workload's annotations ignores that list, and the API server keeps entries that it does not know.
 */
import { at, object, objects, text, type Json } from '../json.ts';
import { STATE } from './state.ts';

const FIELD = 'f:';
/** The limit of an annotation. Restamp writes no longer state, and must not hold one that a user wrote. */
const LONGEST = 256 * 1024;

const entriesOf = (resource: Json): Json[] => objects(at(resource, 'metadata', 'managedFields'));
const isStateEntry = ({ manager }: Json): boolean => manager === STATE;

/** The text in the entry, if there is one. */
export function stateEntry(resource: Json): string | undefined {
  const [field] = Object.keys(object(entriesOf(resource).find(isStateEntry)?.fieldsV1));
  return field !== undefined && field.length <= LONGEST ? field.slice(FIELD.length) : undefined;
}

/** The text of a workload's state. The entry overrules the annotation, which a client may have sent back. */
export function storedState(resource: Json): string | undefined {
  return stateEntry(resource) ?? (text(at(resource, 'metadata', 'annotations', STATE)) || undefined);
}

/** The workload's `managedFields` with this state. The API server merges old `Update` entries, but never an `Apply`. */
export function withStateEntry(resource: Json, state: string | undefined): Json[] {
  const others = entriesOf(resource).filter((entry) => !isStateEntry(entry));
  // The API server takes an empty list for no change, and a list of one empty entry for none.
  if (state === undefined) return others.length > 0 ? others : [{}];
  const entry = { manager: STATE, operation: 'Apply', apiVersion: text(resource.apiVersion), fieldsType: 'FieldsV1' };
  return [{ ...entry, fieldsV1: { [FIELD + state]: {} } }, ...others];
}
