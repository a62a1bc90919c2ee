import { at, changedKeys, isEmpty, objects, text, type Json } from '../json.ts';
import { isApps } from '../workload/kinds.ts';
import { isPinned, stampKey } from '../stamp/stamp.ts';
import { UNKNOWN, type Hold } from '../stamp/state.ts';
import type { Dependency } from './dependencies.ts';
import { parseWorkload, sameTemplate, type Workload } from '../workload/workload.ts';

/** The occasion for a plan. */
export type Write =
  | { readonly type: 'create' }
  | {
      readonly type: 'update';
      readonly previous: Workload;
      readonly templateChanged: boolean;
      /** Whether the client named no field manager. Every kubectl write names one, except `rollout undo`. */
      readonly anonymous: boolean;
      /** Whether it has the shape of `kubectl rollout undo`, which tells where the stamps alone do not. */
      readonly rollback: boolean;
    }
  /** No client writes: the controller or a report looks at the stored workload. */
  | {
      readonly type: 'reconcile';
      /** The hold that pacing asks for. */
      readonly hold?: Hold | undefined;
      /** Whether pacing asks for a delay that is no hold, such as `settle`. */
      readonly wait?: boolean | undefined;
      /** Whether the config rollout that was under way has completed. */
      readonly finished?: boolean | undefined;
      /** Whether it has failed. */
      readonly failed?: boolean | undefined;
    };

const REVISION = 'deployment.kubernetes.io/revision';

/** Describes a client's write of `resource`, which parsed to `workload`, over `old`. */
export function describeWrite(workload: Workload, resource: Json, old: Json | undefined, fieldManager: string): Write {
  const previous = old && parseWorkload(workload.kind, old, workload.namespace);
  if (!old || !previous) return { type: 'create' };
  const templateChanged = !sameTemplate(workload.kind, resource, old);
  const anonymous = fieldManager === '';
  const byKubectl = anonymous && templateChanged && writtenByBareKubectl(resource);
  // Unlike a replace, an undo keeps a Deployment's revision annotation, and brings the other kinds' pin label.
  const rollback = isApps(workload.kind, 'Deployment')
    ? anonymous &&
      at(resource, 'metadata', 'annotations', REVISION) !== undefined &&
      (byKubectl || changedKeys(previous.stamps, workload.stamps).length > 0)
    : byKubectl && workload.pin !== undefined;
  return { type: 'update', previous, templateChanged, anonymous, rollback };
}

/** With no field manager named, the API server records the program's own name. */
function writtenByBareKubectl(resource: Json): boolean {
  const entries = objects(at(resource, 'metadata', 'managedFields')).filter(({ subresource }) => !subresource);
  const latest = entries
    .map(({ time }) => text(time))
    .sort()
    .at(-1);
  return entries.some(
    ({ manager, operation, time }) =>
      time === latest && operation === 'Update' && /^(kubectl|oc)(\.exe)?$/.test(text(manager)),
  );
}

/** Whether a write brings stamps of an earlier revision. Current ones may be Restamp's own, on reinvocation. */
export function isUndo({ stamps }: Workload, write: Write, dependencies: readonly Dependency[]): boolean {
  if (write.type !== 'update') return false;
  const { previous, rollback } = write;
  if (isEmpty(stamps)) return rollback && !isEmpty(previous.stamps);
  // A pinned revision has its own config even where its stamps are the template's: drift must not come in with it.
  if (rollback && previous.pin) return true;
  return dependencies.some(({ source, values }) => {
    const stamp = stamps[stampKey(source)];
    if (stamp === undefined || stamp === previous.stamps[stampKey(source)]) return false;
    if (values.length === 0) return rollback || isPinned(stamp);
    // Rejected content that comes in is the undo of an undo.
    const rejection = previous.state.rejected[source] ?? '';
    return !values.includes(stamp) || rejection === UNKNOWN || values.includes(rejection);
  });
}
