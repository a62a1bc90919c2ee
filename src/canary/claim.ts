/** Which installation looks after a CanaryDeployment, where installations divide a cluster's namespaces by labels. */
import { at, type Json } from '../core/json.ts';
import type { KubeClient } from '../kube/client.ts';
import { meta, pathOf } from '../kube/resources.ts';
import type { Installation } from '../sources/assess.ts';
import { CANARIES } from './names.ts';
import { parseCanary } from './world.ts';

/** The namespace of the installation that put the finalizer on. */
const RUN_BY = 'restamp.dev/run-by';
const READ_TIMEOUT_MS = 10_000;

/**
 * Gives the resource if this installation is to reconcile it. In a namespace that it does not select, that is only a
 * resource that it took on earlier, so that the release ends and its traffic returns, or a deleted one that names no
 * installation, as an earlier version left it.
 */
export async function claim(
  client: KubeClient,
  { provider, systemNamespace }: Installation,
  resource: Json,
): Promise<Json | undefined> {
  const { namespace, name, finalized, deleting } = parseCanary(resource);
  const runBy = at(resource, 'metadata', 'annotations', RUN_BY);
  if (finalized && (runBy === systemNamespace || (deleting && runBy === undefined))) return resource;
  const options = { fresh: false, polled: true, deadline: Date.now() + READ_TIMEOUT_MS };
  const { excluded } = await provider.namespace(namespace, options);
  if (excluded === 'unselected') return undefined;
  if (excluded || !finalized) return resource;
  const metadata = { resourceVersion: meta(resource, 'resourceVersion'), annotations: { [RUN_BY]: systemNamespace } };
  return client.patch(pathOf(CANARIES, namespace, name), { metadata });
}
