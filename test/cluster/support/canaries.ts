// What tests of CanaryDeployments build and wait for.
import { readFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { admin } from './api.ts';
import { deployment, resource } from './builders.ts';
import { installCrd } from './crds.ts';
import { eventually, failureOf } from './eventually.ts';
import { QUICK } from './rollouts.ts';

export const CANARY = { apiVersion: 'restamp.dev/v1alpha1', kind: 'CanaryDeployment' };
export const SERVICE = { apiVersion: 'v1', kind: 'Service' };
export const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };
export const COPY = deployment({ name: 'app-canary' });
const istio = (kind) => ({
  apiVersion: 'networking.istio.io/v1',
  olderVersions: ['v1beta1'],
  kind,
  file: `istio-${kind.toLowerCase()}.yaml`,
});
export const [VIRTUAL_SERVICE, DESTINATION_RULE] = ['VirtualService', 'DestinationRule'].map(istio);
export const HTTP_ROUTE = {
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind: 'HTTPRoute',
  file: 'gateway-api-httproute.yaml',
};

export const CANARIES = { values: { pinning: { enabled: true }, canary: { enabled: true } }, args: QUICK };
export const WAITS = { pause: {} };

/** For `beforeAll`: installs Restamp's CRD and those of these route kinds, and gives their remover. */
export async function installCanaryCrds(...types) {
  const crd = parse(await readFile(new URL('../../../deploy/crds/canarydeployments.yaml', import.meta.url), 'utf8'));
  const [removers] = await Promise.all([Promise.all(types.map(installCrd)), admin.apply(crd)]);
  await eventually(() => admin.list(CANARY));
  return async () => {
    await admin.delete(crd);
    await eventually(async () => {
      for (const left of await admin.list(CANARY).catch(() => [])) await withoutFinalizer(left);
      expect(await failureOf(admin.get(crd))).toMatch(/^404 /);
    });
    await Promise.all(removers.map((remove) => remove()));
  };
}

function withoutFinalizer({ metadata: { namespace, name } }) {
  const path = `/apis/${CANARY.apiVersion}/namespaces/${namespace}/canarydeployments/${name}`;
  return admin.send('PATCH', path, { metadata: { finalizers: null } }, 'application/merge-patch+json');
}

export function canary(spec = {}, name = 'release') {
  const defaults = { appName: 'app', canary: '2', drainSeconds: 0, steps: [{ weight: 25, ...WAITS }] };
  return resource(CANARY.apiVersion, CANARY.kind, name, { spec: { ...defaults, ...spec } });
}

/** The stable Deployment, with the pod label that Istio's subset selects. */
export function stable(options = {}) {
  const app = deployment({ replicas: 2, ...options });
  app.spec.template.metadata.labels = { ...app.spec.template.metadata.labels, 'run-type': 'stable' };
  return app;
}

export function service(name = 'app', selector = { app: name }) {
  return resource('v1', 'Service', name, { spec: { selector, ports: [{ port: 80 }] } });
}

export function httpRoute(rules = [{ backendRefs: [{ name: 'app', port: 80 }] }]) {
  return resource(HTTP_ROUTE.apiVersion, HTTP_ROUTE.kind, 'route', {
    spec: { parentRefs: [{ name: 'gateway' }], rules },
  });
}

export function subsetsOf(host: string, weights = [100, 0]) {
  return ['stable', 'canary'].map((subset, index) => ({ destination: { host, subset }, weight: weights[index] }));
}

export function virtualService(http = [{ route: subsetsOf('app') }]) {
  return resource(VIRTUAL_SERVICE.apiVersion, VIRTUAL_SERVICE.kind, 'route', { spec: { hosts: ['app'], http } });
}

export function destinationRule(names = ['stable', 'canary']) {
  const subsets = names.map((name) => ({ name, labels: { 'run-type': name } }));
  return resource(DESTINATION_RULE.apiVersion, DESTINATION_RULE.kind, 'app', { spec: { host: 'app', subsets } });
}

/** The canary's percent of a route's first rule, read as its data plane would. */
export function shareOf({ spec }) {
  if (spec.selector) return spec.selector['run-type'] === 'canary' ? 100 : 0;
  const targets = spec.http?.[0].route ?? spec.rules[0].backendRefs;
  const sum = (some) => some.reduce((total, { weight = 1 }) => total + weight, 0);
  const toCanary = targets.filter(({ destination, name }) => /canary|preview/.test(destination?.subset ?? name));
  return (100 * sum(toCanary)) / sum(targets);
}

/** Does what a gateway's controller does once it has taken up a route. */
export async function accept(ns, route) {
  const { generation } = (await ns.get(route)).metadata;
  const condition = { type: 'Accepted', status: 'True', reason: 'Accepted', message: '' };
  const conditions = [{ ...condition, observedGeneration: generation, lastTransitionTime: new Date().toISOString() }];
  const parents = [{ parentRef: { name: 'gateway' }, controllerName: 'example.com/gateway', conditions }];
  await ns.send('PATCH', `${ns.path(route)}/status`, { status: { parents } }, 'application/merge-patch+json');
}

/** Waits for a status, with the reasons of its conditions as `problem` (Ready), `reason` (Progressing) and `upToDate`. */
export function reaches(ns, release, expected, meanwhile?) {
  return eventually(async () => {
    await meanwhile?.();
    const { metadata, status = {} } = await ns.get(release);
    const [problem, reason, upToDate] = ['Ready', 'Progressing', 'UpToDate'].map(
      (type) => status.conditions?.find((each) => each.type === type)?.reason,
    );
    const seen = { ...status, problem, reason, upToDate, ended: !status.release };
    expect(seen, status.message).toMatchObject({ observedGeneration: metadata.generation, ...expected });
    return seen;
  });
}

/** Does what `restamp promote` does, without the cost of starting it. */
export async function promote(ns, release = canary()) {
  const { id, step } = (await ns.get(release)).status.release;
  await ns.annotate(release, { 'restamp.dev/promote': `${id}/${step}` });
}

export const SUCCEEDED = { phase: 'Succeeded', ended: true, weight: 0 };

export function abortedFor(reason: string) {
  return { phase: 'Aborted', reason, ended: true, weight: 0 };
}

export function imageOf({ spec }) {
  return spec.template.spec.containers[0].image;
}

export async function namesOf(ns, type) {
  return (await ns.list(type)).map(({ metadata }) => metadata.name);
}

/**
 * Records a route and the Deployments. The function that it gives checks that the canary had traffic only while it had
 * available pods, and gives the shares that the route went through.
 */
export async function watchTraffic(ns, route) {
  const records = await Promise.all([ns.record(route), ns.record(DEPLOYMENT)]);
  return async () => {
    const { resourceVersion } = (await ns.get(route)).metadata;
    await eventually(() =>
      expect(records[0].versions.map((each) => each.metadata.resourceVersion)).toContain(resourceVersion),
    );
    for (const record of records) record.stop();
    const routes = records[0].versions.filter(({ metadata }) => metadata.name === route.metadata.name);
    const copies = records[1].versions.filter(({ metadata }) => metadata.name === COPY.metadata.name);
    for (const [index, version] of routes.entries()) {
      if (shareOf(version) === 0) continue;
      const [from, until] = [version, routes[index + 1]].map((each) => Number(each?.metadata.resourceVersion));
      const before = copies.findLast(({ metadata }) => metadata.resourceVersion < from);
      expect(before?.status.availableReplicas, 'canary pods before their traffic').toBeGreaterThan(0);
      // A deletion is the last version of its object.
      const last = copies.findLast(({ metadata }) => metadata.uid === before.metadata.uid);
      expect(Number(last.metadata.resourceVersion), 'traffic back before the canary goes').toBeGreaterThan(until);
    }
    return routes.map(shareOf).filter((share, index, all) => share !== all[index - 1]);
  };
}
