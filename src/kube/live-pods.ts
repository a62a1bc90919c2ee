import type { KubeClient } from './client.ts';
import { belongsTo, type NamedWorkload } from './pod-owner.ts';
import { parsePod, type Pod } from './pod.ts';
import { pathOf, PODS } from './resources.ts';

/**
 * A workload's live pods. They are listed when needed: watching all pods would dwarf the rest. Pods that fail `keep`
 * are dropped as they arrive, so that a long list is never held. An empty selector selects nothing.
 */
export async function livePods(
  client: KubeClient,
  workload: NamedWorkload & { readonly namespace: string },
  selector: string,
  keep: (pod: Pod) => boolean = () => true,
): Promise<Pod[]> {
  const pods: Pod[] = [];
  if (selector === '') return pods;
  await client.list(pathOf(PODS, workload.namespace), { query: { labelSelector: selector } }, (item) => {
    const pod = parsePod(item);
    if (pod.live && belongsTo(pod, workload) && keep(pod)) pods.push(pod);
  });
  return pods;
}
