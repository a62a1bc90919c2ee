import { at, list, objects, text, type Json } from '../core/json.ts';
import { DEPLOYMENT, type WorkloadKind } from '../core/workload/kinds.ts';
import { ApiError, type KubeClient } from '../kube/client.ts';
import { groupPath } from '../kube/resources.ts';
import type { KindSpelling } from './target.ts';
import { UsageError } from './usage-error.ts';

/**
 * Finds a custom kind as kubectl does, through the API server's discovery, which every user may read.
 * Its pod template is taken to be where a Deployment's is.
 */
export async function findCustomKind(client: KubeClient, spelling: KindSpelling): Promise<WorkloadKind | undefined> {
  const { groups } = await orNothing(client.page('/apis'));
  const found = (await Promise.all(objects(groups).map((group) => kindsIn(client, group, spelling)))).flat();
  if (found.length > 1) {
    const choices = found.map(({ kind, group }) => `${kind.toLowerCase()}.${group}`).join(' or ');
    throw new UsageError(`several kinds have that name; write ${choices}`);
  }
  return found[0];
}

async function kindsIn(client: KubeClient, entry: Json, { word, suffix }: KindSpelling): Promise<WorkloadKind[]> {
  const group = text(entry.name);
  const named = objects(entry.versions).find(({ version }) => suffix === `${text(version)}.${group}`);
  const isBuiltIn = !group.includes('.') || group.endsWith('.k8s.io');
  if (isBuiltIn || !(named || suffix === '' || suffix === group)) return [];
  const version = text(at(named ?? entry.preferredVersion, 'version'));
  const { resources } = await orNothing(client.page(groupPath({ group, version })));
  return objects(resources)
    .filter(({ name, namespaced }) => namespaced === true && !text(name).includes('/'))
    .filter(({ name, kind, shortNames }) => [name, text(kind).toLowerCase(), ...list(shortNames)].includes(word))
    .map(({ kind }) => ({ group, version, kind: text(kind), templatePath: DEPLOYMENT.templatePath }));
}

/** One aggregated API that is down must not hide the kinds of the others. */
function orNothing(page: Promise<Json>): Promise<Json> {
  return page.catch((error: unknown) => {
    if (error instanceof ApiError) return {};
    throw error;
  });
}
