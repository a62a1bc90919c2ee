import { at, text, type Json } from '../core/json.ts';

export interface Resource {
  readonly group: string;
  readonly version: string;
  readonly plural: string;
}

const core = (plural: string): Resource => ({ group: '', version: 'v1', plural });

export const appsResource = (plural: string): Resource => ({ group: 'apps', version: 'v1', plural });

export const SECRETS = core('secrets');
export const NAMESPACES = core('namespaces');
export const PODS = core('pods');
export const SERVICES = core('services');
export const DEPLOYMENTS = appsResource('deployments');
export const EVENTS = core('events');
export const WEBHOOK_CONFIGURATIONS: Resource = {
  group: 'admissionregistration.k8s.io',
  version: 'v1',
  plural: 'mutatingwebhookconfigurations',
};
export const LEASES: Resource = { group: 'coordination.k8s.io', version: 'v1', plural: 'leases' };

export function groupPath({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  return group ? `/apis/${segment(group)}/${segment(version)}` : `/api/${segment(version)}`;
}

/** The path of a collection, or of one object in it. No namespace means all of them, or a cluster-scoped resource. */
export function pathOf(resource: Resource, namespace?: string, name?: string): string {
  const scope = namespace === undefined ? '' : `/namespaces/${segment(namespace)}`;
  return `${groupPath(resource)}${scope}/${resource.plural}${name === undefined ? '' : `/${segment(name)}`}`;
}

/** Escaping is not enough: the API server decodes a path before it routes it. */
function segment(value: string): string {
  if (value === '' || value === '.' || value === '..' || /[/%]/.test(value)) throw new Error('not a valid object name');
  return encodeURIComponent(value);
}

export function meta(resource: Json, field: 'name' | 'namespace' | 'uid' | 'resourceVersion'): string {
  return text(at(resource, 'metadata', field));
}

/** First in a JSON patch, it makes the patch conflict unless the object still has this version. */
export function precondition(resource: Json): object {
  return { op: 'replace', path: '/metadata/resourceVersion', value: meta(resource, 'resourceVersion') };
}
