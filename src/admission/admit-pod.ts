import type { Logger } from 'pino';
import { at } from '../core/json.ts';
import { PIN } from '../core/stamp/snapshot.ts';
import { plain } from '../core/text.ts';
import { parsePod } from '../kube/pod.ts';
import { pinPod, type PodContext } from '../pinning/pin-pod.ts';
import { causeOf } from '../sources/cluster-sources.ts';
import type { AdmissionRequest, Answer } from './review.ts';

/** Unlike a workload, a pinned pod is refused when in doubt: left alone, it could start on rejected config. */
export async function admitPod(
  context: PodContext & { readonly log: Logger },
  request: AdmissionRequest,
  deadline: number,
): Promise<Answer> {
  const { object, namespace, dryRun } = request;
  if (!object || request.operation !== 'CREATE' || request.subResource || !at(object, 'metadata', 'labels', PIN))
    return { outcome: 'skipped' };
  const pod = parsePod(object);
  const verdict = await pinPod(context, { pod, namespace, dryRun, deadline }).catch((error: unknown) => ({
    refusal: `Restamp cannot check this pinned pod's snapshots (${plain(causeOf(error), 80)}); it will be tried again`,
  }));
  if ('patch' in verdict) return { outcome: verdict.patch.length > 0 ? 'patched' : 'unchanged', patch: verdict.patch };
  context.log.warn({ namespace: plain(namespace), cause: verdict.refusal }, 'refused a pinned pod');
  return { outcome: 'refused', refusal: verdict.refusal };
}
