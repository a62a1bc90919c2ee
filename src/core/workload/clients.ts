/** Clients that object to marks which they did not write. They are known by their entries in `managedFields`. */
import { at, isEmpty, isObject, object, objects, stringMap, text, timeOf, type Json } from '../json.ts';
import { GENERATION, isStampKey } from '../stamp/stamp.ts';
import { PIN } from '../stamp/snapshot.ts';
import type { WorkloadKind } from './kinds.ts';
import type { Workload } from './workload.ts';

export type Client = {
  /** As its users know it. */
  readonly name: string;
  readonly manager: RegExp;
} & (
  | {
      /**
       * It applies server-side, and fails unless the answer to an update has exactly the annotations and template labels
       * that it sent. Where its manifest leaves a map out, it sends back what it last read.
       */
      readonly type: 'exact';
    }
  | {
      /** It names no field manager, replaces the spec, and shows marks as a difference until it is given `setUp`. */
      readonly type: 'diffing';
      readonly setUp: string;
    }
);

const CLIENTS: readonly Client[] = [
  // The user may rename this manager. A name that starts with `terraform-provider-` is another provider's program.
  { type: 'exact', name: 'kubernetes_manifest', manager: /^(?!terraform-provider-).*(terraform|tofu)/i },
  {
    type: 'diffing',
    name: 'Terraform',
    manager: /^HashiCorp$/,
    setUp:
      'lifecycle { ignore_changes = [metadata[0].annotations["restamp.dev/state"], spec[0].template[0].metadata[0].annotations] }',
  },
];

/** How one of those clients manages a workload. */
export interface Management {
  readonly client: Client;
  /** Whether an exact client lists the template's annotations, so that there is no room for a stamp among them. */
  readonly closed: boolean;
  /** When the controller last changed the template, by the API server's clock. */
  readonly restartedAt: number;
}

export function parseManagement(kind: WorkloadKind, resource: Json): Management | undefined {
  const entries = entriesOf(resource);
  for (const client of CLIENTS) {
    const entry = entries.find((each) => isEntryOf(client, each));
    if (!entry) continue;
    const listed = Object.keys(object(templateFields(kind, entry)['f:annotations']));
    const restart = entries.find((each) => each.operation === 'Update' && 'f:generation' in templateFields(kind, each));
    return {
      client,
      closed: client.type === 'exact' && listed.some((field) => field.startsWith('f:') && !isStampKey(field.slice(2))),
      restartedAt: timeOf(restart?.time) ?? 0,
    };
  }
  return undefined;
}

/** The workload's client, if this write is that client's. `latest` names the managers that changed a field last. */
export function writerOf(
  workload: Workload,
  resource: Json,
  fieldManager: string,
  latest: readonly string[],
): Client | undefined {
  const client = workload.management?.client;
  if (client?.type !== 'diffing') return exactEntry(workload, resource, fieldManager) && client;
  // A write that only removes stamps leaves no trace in `managedFields`.
  const wrote = isEmpty(workload.stamps) || latest.some((manager) => client.manager.test(manager));
  return fieldManager === '' && wrote ? client : undefined;
}

/** Leaves out the stored marks that the API server has merged into an exact client's update. Other writes stay whole. */
export function asSent(workload: Workload, resource: Json, fieldManager: string): Workload {
  const entry = exactEntry(workload, resource, fieldManager);
  if (!entry) return workload;
  const fields = templateFields(workload.kind, entry);
  const sent = (...path: string[]): boolean => isObject(at(fields, ...path.map((field) => `f:${field}`)));
  return {
    ...workload,
    stamps: stringMap(workload.stamps, (key) => (key === GENERATION ? sent('generation') : sent('annotations', key))),
    pin: sent('labels', PIN) ? workload.pin : undefined,
  };
}

function exactEntry({ kind, management }: Workload, resource: Json, fieldManager: string): Json | undefined {
  if (management?.client.type !== 'exact') return undefined;
  const entry = entriesOf(resource).find((each) => each.manager === fieldManager && isEntryOf(management.client, each));
  return entry && (fieldManager === 'Terraform' || sendsDefaultsBack(kind, entry)) ? entry : undefined;
}

/**
 * Tells the provider's update from that of another program with a like name, which sends no marks back and would lose
 * them with each write. Only the built-in kinds have defaults.
 */
function sendsDefaultsBack(kind: WorkloadKind, entry: Json): boolean {
  const field = at(entry, 'fieldsV1', 'f:spec', 'f:template', 'f:spec', 'f:schedulerName');
  return kind.group !== 'apps' || field !== undefined;
}

function entriesOf(resource: Json): Json[] {
  return objects(at(resource, 'metadata', 'managedFields'));
}

/** Resources that set a few fields of a workload, such as `kubernetes_annotations`, use the same names but no selector. */
function isEntryOf({ type, manager }: Client, entry: Json): boolean {
  return (
    entry.operation === (type === 'exact' ? 'Apply' : 'Update') &&
    manager.test(text(entry.manager)) &&
    at(entry, 'fieldsV1', 'f:spec', 'f:selector') !== undefined
  );
}

function templateFields({ templatePath }: WorkloadKind, entry: Json): Json {
  return object(at(entry, 'fieldsV1', ...templatePath.map((field) => `f:${field}`), 'f:metadata'));
}
