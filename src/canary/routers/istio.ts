import { at, objects, stringMap, text, type Json, type StringMap } from '../../core/json.ts';
import { isValidName } from '../../core/source/id.ts';
import { quoted } from '../../core/text.ts';
import { meta, SERVICES, type Resource } from '../../kube/resources.ts';
import type { Reason } from '../status.ts';
import { matches, selects, type Layout, type Order, type Router, type Site } from './router.ts';
import { split } from './weights.ts';

const resource = (plural: string): Resource => ({ group: 'networking.istio.io', version: 'v1beta1', plural });
const PROTOCOLS = ['http', 'tcp', 'tls'];
const SUBSETS = ['stable', 'canary'];

/** Weights between the user's `stable` and `canary` subsets, in the routes that list both for this app. */
export const istio: Router = {
  resource: resource('virtualservices'),
  survey,
  fields: (route) =>
    PROTOCOLS.flatMap((protocol) =>
      objects(at(route, 'spec', protocol)).flatMap((rule, index) =>
        rule.route ? [['spec', protocol, index, 'route']] : [],
      ),
    ),
  steer,
  unsteer: (field, order) => steer(field, { ...order, weight: 0 }),
  // Istio reports no acceptance unless an optional feature is on.
  isAccepted: () => true,
};

function steer(field: unknown, { stable: hosts, weight }: Order): unknown {
  return hosts.reduce((destinations: unknown, host) => {
    const all = objects(destinations);
    const [stable, canary] = pairIn(all, host);
    return stable && canary ? split(all, { stable, canary, unstated: 0 }, weight) : destinations;
  }, field);
}

function pairIn(destinations: readonly Json[], host: string): (Json | undefined)[] {
  return SUBSETS.map((subset) =>
    destinations.find(({ destination }) => at(destination, 'host') === host && at(destination, 'subset') === subset),
  );
}

function hostsOf(destinations: readonly Json[], subset: string): string[] {
  return destinations.flatMap(({ destination }) =>
    at(destination, 'subset') === subset ? [text(at(destination, 'host'))] : [],
  );
}

async function survey(route: Json, site: Site): Promise<Layout | Reason> {
  const lists = PROTOCOLS.flatMap((protocol) =>
    objects(at(route, 'spec', protocol)).map((rule) => objects(rule.route)),
  );
  const paired = lists.flatMap((destinations) => {
    const withCanary = new Set(hostsOf(destinations, 'canary'));
    return hostsOf(destinations, 'stable').filter((host) => withCanary.has(host));
  });
  const stable: string[] = [];
  const services: Json[] = [];
  for (const host of new Set(paired)) {
    const name = localName(host, site.namespace);
    const service = name ? await site.get(SERVICES, name) : undefined;
    if (selects(service, site.stableLabels)) services.push(service);
    if (service ? services.includes(service) : name === site.appName) stable.push(host);
  }
  const name = `VirtualService ${meta(route, 'name')}`;
  if (stable.length === 0) {
    const message = `${name} has no route to this app that lists both subsets; add the subset canary with weight 0`;
    return { reason: 'RouteNotForApp', message };
  }
  const labels = canaryLabels(await subsetLabels(stable, site), stable, site);
  if (typeof labels === 'string') return { reason: 'SubsetNotFound', message: labels };
  const narrow = services.find((service) => !selects(service, labels));
  if (!narrow) return { stable, canary: 'canary', labels, services, needsService: false };
  const message = `Service ${meta(narrow, 'name')} would not select the canary's pods; leave subset labels out of its selector`;
  return { reason: 'ServiceMismatch', message };
}

/** The labels of these hosts' subsets, by `service/subset`. The first of a name counts. */
async function subsetLabels(hosts: readonly string[], site: Site): Promise<Map<string, StringMap>> {
  const wanted = new Set(hosts.flatMap((host) => SUBSETS.map((name) => subsetKey(host, name, site))));
  const found = new Map<string, StringMap>();
  await site.list(resource('destinationrules'), ({ spec }) => {
    const host = text(at(spec, 'host'));
    for (const name of SUBSETS) {
      const subset = objects(at(spec, 'subsets')).find((each) => each.name === name);
      const key = subsetKey(host, name, site);
      if (subset && wanted.delete(key)) found.set(key, stringMap(subset.labels));
    }
  });
  return found;
}

function subsetKey(host: string, name: string, { namespace }: Site): string {
  return `${localName(host, namespace)}/${name}`;
}

/** The labels that put the canary's pods in their subset alone, or why there are none. */
function canaryLabels(
  subsets: ReadonlyMap<string, StringMap>,
  hosts: readonly string[],
  site: Site,
): StringMap | string {
  let labels = site.canaryLabels;
  for (const host of hosts) {
    const [stable, canary] = SUBSETS.map((name) => subsets.get(subsetKey(host, name, site)));
    if (!stable || !canary)
      return `no DestinationRule for ${quoted(host)} has the subset ${stable ? 'canary' : 'stable'}`;
    labels = { ...labels, ...canary, 'run-type': 'canary' };
    const only = (subset: StringMap, own: StringMap, other: StringMap): boolean =>
      matches(subset, own) && !matches(subset, other);
    if (!only(stable, site.stableLabels, labels) || !only(canary, labels, site.stableLabels)) {
      return `the subsets of ${quoted(host)} must each select their own pods alone, as with run-type: stable and run-type: canary`;
    }
  }
  return labels;
}

/** The Service in this namespace that a host means, if any. */
function localName(host: string, namespace: string): string | undefined {
  const [name = '', inNamespace = namespace, zone = 'svc'] = host.split('.');
  return inNamespace === namespace && zone === 'svc' && isValidName(name) ? name : undefined;
}
