import { meta, type Resource } from '../../kube/resources.ts';
import type { Reason } from '../status.ts';
import { selectorOf, selects, type Layout, type Site } from './router.ts';

const NETWORK_POLICIES: Resource = { group: 'networking.k8s.io', version: 'v1', plural: 'networkpolicies' };

/**
 * Gives the canary's pods labels that the stable Services do not select, or they would take traffic at any weight.
 * Where `run-type` does not see to that, one label of the selector gets another value. A label that a NetworkPolicy
 * names is never changed, since that would lift the policy.
 */
export async function keptApart(layout: Omit<Layout, 'labels'>, site: Site): Promise<Layout | Reason> {
  let labels = site.canaryLabels;
  let policed: ReadonlySet<string> | undefined;
  for (const service of layout.services) {
    if (!selects(service, labels)) continue;
    const named = (policed ??= await labelsInPolicies(site));
    const key = Object.keys(selectorOf(service)).find((each) => each !== 'run-type' && !named.has(each));
    if (key === undefined) {
      const fix = "label the Deployment's pods run-type: stable, then add that to its selector";
      return {
        reason: 'ServiceMismatch',
        message: `Service ${meta(service, 'name')} would select the canary's pods too; ${fix}`,
      };
    }
    labels = { ...labels, [key]: `${labels[key]?.slice(0, 56)}-canary`.replace(/^-/, '') };
  }
  return { ...layout, labels };
}

/** The keys of the canary's labels that any NetworkPolicy names. */
async function labelsInPolicies(site: Site): Promise<Set<string>> {
  const named = new Set<string>();
  await site.list(NETWORK_POLICIES, ({ spec = {} }) => {
    const words = new Set(JSON.stringify(spec).split('"'));
    for (const key of Object.keys(site.canaryLabels)) if (words.has(key)) named.add(key);
  });
  return named;
}
