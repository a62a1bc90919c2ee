import { at, number, objects, text, type Json } from '../../core/json.ts';
import { isValidName } from '../../core/source/id.ts';
import { meta, SERVICES } from '../../kube/resources.ts';
import type { Reason } from '../status.ts';
import { keptApart } from './apart.ts';
import { selects, type Layout, type Order, type Router, type Site } from './router.ts';
import { split } from './weights.ts';

/** Weighted `backendRefs`, between the app's Service and one for the canary. */
export const gateway: Router = {
  resource: { group: 'gateway.networking.k8s.io', version: 'v1', plural: 'httproutes' },
  survey,
  fields: (route) =>
    objects(at(route, 'spec', 'rules')).flatMap((rule, index) =>
      rule.backendRefs ? [['spec', 'rules', index, 'backendRefs']] : [],
    ),
  steer,
  unsteer(field, order) {
    const backends = objects(field);
    const canary = backends.find((backend) => isService(backend, [order.canary]));
    const stable = backends.find((backend) => isService(backend, order.stable));
    if (!canary || !stable || canary.weight === 0) return field;
    const weight = (number(stable.weight) ?? 1) + (number(canary.weight) ?? 1);
    return backends.filter((each) => each !== canary).map((each) => (each === stable ? { ...each, weight } : each));
  },
  isAccepted(route) {
    const generation = at(route, 'metadata', 'generation');
    // Some meshes, such as Linkerd, name no generation. Their word counts for whichever the route has.
    const isCurrent = ({ observedGeneration }: Json): boolean =>
      !observedGeneration || observedGeneration === generation;
    const accepts = (conditions: readonly Json[]): boolean =>
      conditions.some((each) => each.type === 'Accepted' && each.status === 'True' && isCurrent(each)) &&
      !conditions.some(({ type, status }) => type === 'ResolvedRefs' && status === 'False');
    const parents = conditionsByParent(route);
    return parents.length > 0 && parents.every(accepts);
  },
  isUndated: (route) =>
    conditionsByParent(route)
      .flat()
      .some(({ type, observedGeneration }) => type === 'Accepted' && !observedGeneration),
};

/** Leaves out former gateways, whose entry stays for good if their controller was removed first. */
function conditionsByParent(route: Json): Json[][] {
  const idOf = (ref: unknown): string =>
    `${text(at(ref, 'namespace')) || meta(route, 'namespace')}/${text(at(ref, 'name'))}`;
  const named = objects(at(route, 'spec', 'parentRefs')).map(idOf);
  return objects(at(route, 'status', 'parents'))
    .filter(({ parentRef }) => named.includes(idOf(parentRef)))
    .map(({ conditions }) => objects(conditions));
}

function isService({ group, kind, name }: Json, names: readonly string[]): boolean {
  return !group && (kind ?? 'Service') === 'Service' && names.includes(text(name));
}

function steer(field: unknown, order: Order): unknown {
  const backends = objects(field);
  const stable = backends.find((backend) => isService(backend, order.stable));
  if (!stable) return field;
  const listed = backends.find((backend) => isService(backend, [order.canary]));
  const canary = listed ?? { ...stable, name: order.canary, weight: 0 };
  return split(listed ? backends : [...backends, canary], { stable, canary, unstated: 1 }, order.weight);
}

async function survey(route: Json, site: Site): Promise<Layout | Reason> {
  const backends = objects(at(route, 'spec', 'rules')).flatMap(({ backendRefs }) => objects(backendRefs));
  const isForeign = ({ namespace = site.namespace }: Json): boolean => namespace !== site.namespace;
  // An order tells Services by name, so one that is also another namespace's is left alone.
  const foreign = backends.filter(isForeign).map(({ name }) => text(name));
  const names = new Set(backends.filter((each) => isService(each, [text(each.name)])).map(({ name }) => text(name)));
  const local = [...names].filter((name) => isValidName(name) && !foreign.includes(name));
  const found = await Promise.all(local.map((name) => site.get(SERVICES, name)));
  const services = found.filter((service) => selects(service, site.stableLabels));
  if (services.length === 0) {
    const message = `no backendRef of HTTPRoute ${meta(route, 'name')} is a Service that selects the Deployment's pods`;
    return { reason: 'RouteNotForApp', message };
  }
  const stable = services.map((service) => meta(service, 'name'));
  return keptApart({ stable, canary: site.serviceName, services, needsService: true }, site);
}
