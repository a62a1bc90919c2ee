/** A StatefulSet waits for a broken pod for ever, even once its template is sound again. This deletes that pod. */
import { errorMessage, isEmpty } from '../core/json.ts';
import { isSourceId, type SourceId } from '../core/source/id.ts';
import { stampKey, stampOf, stampsId } from '../core/stamp/stamp.ts';
import { isApps } from '../core/workload/kinds.ts';
import { isComplete } from '../core/workload/progress.ts';
import type { Workload } from '../core/workload/workload.ts';
import { livePods } from '../kube/live-pods.ts';
import { carries, type Pod } from '../kube/pod.ts';
import { pathOf, PODS } from '../kube/resources.ts';
import type { Look } from './look.ts';
import type { Parts } from './parts.ts';
import type { WorkloadRecord } from './record.ts';

/** The names of the pods that were deleted on the way to these stamps. */
export interface FreedPods {
  readonly stamps: string;
  readonly pods: Set<string>;
}

const LOOK_AGAIN_MS = 2000;

/** Gives when to look again, for as long as the StatefulSet may be stuck. */
export async function freeStuckPods(parts: Parts, record: WorkloadRecord, look: Look): Promise<number | undefined> {
  const { client, log, clock } = parts;
  const { workload, selector } = look.stored;
  if (record.freed && record.freed.stamps !== stampsId(workload.stamps)) record.freed = undefined;
  if (!isRecovering(look)) return undefined;
  let old = 0;
  const stuck = await livePods(client, workload, selector, (pod) => {
    if (carries(pod, workload.stamps)) return false;
    old++;
    return isStuck(pod, workload);
  });
  // Without a `rollingUpdate` block, a pod may come back on the old revision. It must then be left to start.
  const freed = (record.freed ??= { stamps: stampsId(workload.stamps), pods: new Set() }).pods;
  for (const { namespace, name, uid } of stuck.filter((pod) => !freed.has(pod.name))) {
    try {
      await client.delete(pathOf(PODS, namespace, name), uid);
      freed.add(name);
      log.info({ namespace, pod: name }, 'deleted a broken pod that its StatefulSet would not replace');
    } catch (error) {
      log.warn({ namespace, pod: name, error: errorMessage(error) }, 'cannot delete a broken pod');
    }
  }
  return old > 0 ? clock() + LOOK_AGAIN_MS : undefined;
}

/** Before the new template is observed, a deleted pod would come back on the old one. */
function isRecovering({ input: { workload, settings } }: Look): boolean {
  const { pin, kind, state, strategy, progress } = workload;
  if (!pin || !isApps(kind, 'StatefulSet') || strategy.manual || !progress.observed || isComplete(progress))
    return false;
  return !isEmpty(state.rejected) || (settings.rollsBack && state.good !== undefined);
}

/** Whether a pod of another revision is not ready, and either crashes or runs on rejected config. */
function isStuck(pod: Pod, { state, stamps }: Workload): boolean {
  // A pod with no stamps reads the sources themselves.
  const hasOther = (source: SourceId): boolean =>
    isEmpty(pod.stamps) ||
    (stampOf(pod.stamps, source)?.pinned === true && pod.stamps[stampKey(source)] !== stamps[stampKey(source)]);
  const runsRejected = Object.keys(state.rejected).filter(isSourceId).some(hasOther);
  return !pod.ready && (pod.crashLooping || runsRejected);
}
