import type { KubeClient } from './client.ts';
import { belongsTo, type NamedWorkload } from './pod-owner.ts';
import { parsePod, type Pod } from './pod.ts';
import { pathOf, PODS } from './resources.ts';

type PodsOwner = NamedWorkload & { readonly namespace: string };

/**
 * A workload's pods that have not finished, terminating ones included. They are listed when needed: watching all pods
 * would dwarf the rest. Pods that fail `keep` are dropped as they arrive, so that a long list is never held. An empty
 * selector selects nothing.
 */
export async function listPods(
  client: KubeClient,
  { workload, selector }: { readonly workload: PodsOwner; readonly selector: string },
  keep: (pod: Pod) => boolean = () => true,
): Promise<Pod[]> {
  const pods: Pod[] = [];
  if (selector === '') return pods;
  await client.list(pathOf(PODS, workload.namespace), { query: { labelSelector: selector } }, (item) => {
    const pod = parsePod(item);
    if (!pod.finished && belongsTo(pod, workload) && keep(pod)) pods.push(pod);
  });
  return pods;
}

/** Like `listPods`, but without the pods that are terminating. */
export function livePods(
  client: KubeClient,
  workload: PodsOwner,
  selector: string,
  keep: (pod: Pod) => boolean = () => true,
): Promise<Pod[]> {
  return listPods(client, { workload, selector }, (pod) => pod.live && keep(pod));
}
