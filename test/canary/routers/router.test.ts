import { describe, expect, it } from 'vitest';
import { gateway } from '../../../src/canary/routers/gateway.ts';
import { istio } from '../../../src/canary/routers/istio.ts';
import { surveyRatio } from '../../../src/canary/routers/ratio.ts';
import { selector } from '../../../src/canary/routers/selector.ts';

const STABLE = { app: 'web', 'run-type': 'stable' };
const OURS = { 'run-type': 'canary', 'restamp.dev/canary-of': 'release' };
const CANARY = { ...STABLE, ...OURS };

const named = (name, spec) => ({ metadata: { name }, spec });
const service = (name = 'web', labels = { app: name }) => named(name, { selector: labels });
const policy = (matchLabels) => named('policy', { podSelector: { matchLabels } });

/** A namespace that holds these objects, by plural. */
function site(objects = {}) {
  const all = ({ plural }) => ({ services: [service(), service('db')], ...objects })[plural] ?? [];
  const list = async (resource, visit) => all(resource).forEach(visit);
  const get = async (resource, name) => all(resource).find(({ metadata }) => metadata.name === name);
  const names = { namespace: 'shop', appName: 'web', owner: 'release', serviceName: 'web-canary' };
  return { ...names, stableLabels: STABLE, canaryLabels: CANARY, get, list };
}

describe('an HTTPRoute', () => {
  const route = (backendRefs) => named('route', { rules: [{ filters: [] }, { backendRefs }] });
  const WEB = { name: 'web', port: 80 };
  const APART = { ...CANARY, app: 'web-canary' };

  it.for([
    [
      "finds the app's Service, and keeps the canary out of it",
      [WEB, { name: 'db' }],
      {},
      { stable: ['web'], canary: 'web-canary', labels: APART, needsService: true },
    ],
    ['changes no label where run-type is enough', [WEB], { services: [service('web', STABLE)] }, { labels: CANARY }],
    [
      'changes no label that a NetworkPolicy names',
      [WEB],
      { networkpolicies: [policy({ app: 'web' })] },
      { reason: 'ServiceMismatch' },
    ],
    ['takes its own namespace by name', [{ ...WEB, namespace: 'shop' }], {}, { stable: ['web'] }],
    ["leaves another namespace's Service", [{ ...WEB, namespace: 'other' }], {}, { reason: 'RouteNotForApp' }],
    ['leaves another kind', [{ ...WEB, group: 'example.com', kind: 'Bucket' }], {}, { reason: 'RouteNotForApp' }],
    ['leaves a Service without a selector', [WEB], { services: [service('web', {})] }, { reason: 'RouteNotForApp' }],
    [
      'needs a Service that exists and is for the app',
      [{ name: 'gone' }, { name: 'db' }],
      {},
      { reason: 'RouteNotForApp' },
    ],
  ])('survey %s', async ([, backends, objects, expected]) => {
    expect(await gateway.survey(route(backends), site(objects))).toMatchObject(expected);
  });

  it.for([
    [{ web: undefined }, 25, { web: 75, 'web-canary': 25 }],
    [{ web: 7 }, 100, { web: 0, 'web-canary': 100 }],
    [{ 'web-canary': 0, web: 1 }, 10, { 'web-canary': 10, web: 90 }],
    [{ web: 80, db: 20 }, 25, { web: 60, db: 20, 'web-canary': 20 }],
    [{ web: undefined, db: undefined }, 10, { web: 90, db: 100, 'web-canary': 10 }],
    [{ web: 0, db: 1 }, 50, { web: 0, db: 1, 'web-canary': 0 }],
    [{ db: 3 }, 50, { db: 3 }],
  ])('with the weights %o at %i percent has %o', ([before, weight, after]) => {
    const backends = (weights) => Object.entries(weights).map(([name, each]) => ({ name, port: 80, weight: each }));
    expect(gateway.steer(backends(before), { weight, stable: ['web'], canary: 'web-canary' })).toEqual(backends(after));
  });

  const condition = (type, status = 'True', observedGeneration = 2) => ({ type, status, observedGeneration });
  const parent = (parentRef, ...conditions) => ({ parentRef, conditions });
  const [A, B] = [{ name: 'a' }, { name: 'b', namespace: 'edge' }];
  const [YES, OLD] = [condition('Accepted'), condition('Accepted', 'True', 1)];

  it.for([
    ['is accepted by its gateways', [parent(A, YES), parent(B, YES)], true],
    ['is not accepted without a status', [], false],
    ['is not accepted by word of an old generation', [parent({ ...A, namespace: 'shop' }, OLD), parent(B, YES)], false],
    ['is not accepted while one gateway refuses', [parent(A, YES), parent(B, condition('Accepted', 'False'))], false],
    ['is not accepted with an unresolved backend', [parent(A, YES, condition('ResolvedRefs', 'False'))], false],
    ['does not wait for a gateway that it has left', [parent(A, YES), parent({ name: 'b' }, OLD)], true],
    ['is accepted by a mesh that names no generation', [parent(A, { type: 'Accepted', status: 'True' })], true],
    ['is not accepted if such a mesh refuses', [parent(A, { type: 'Accepted', status: 'False' })], false],
    ['is not accepted by such a gateway alone', [parent({ name: 'former' }, YES)], false],
  ])('%s', ([, parents, accepted]) => {
    const metadata = { namespace: 'shop', generation: 2 };
    expect(gateway.isAccepted({ metadata, spec: { parentRefs: [A, B] }, status: { parents } })).toBe(accepted);
  });

  it('tells an acceptance that names no generation', () => {
    const undated = (...parents) =>
      gateway.isUndated({ metadata: { namespace: 'shop' }, spec: { parentRefs: [A, B] }, status: { parents } });
    expect(undated(parent(A, YES), parent(B, { type: 'Accepted', status: 'True' }))).toBe(true);
    expect(undated(parent(A, YES), parent(B, OLD))).toBe(false);
  });
});

describe('a VirtualService', () => {
  const to = (host, subset, weight) => ({ destination: { host, subset }, weight });
  const pair = (host, stable = 100, canary = 0) => [to(host, 'stable', stable), to(host, 'canary', canary)];
  const subset = (name, labels = { 'run-type': name }) => ({ name, labels });
  const rules = (...subsets) => ({
    destinationrules: [named('rule', { host: 'web.shop.svc.cluster.local', subsets })],
  });
  const BOTH = rules(subset('stable'), subset('canary'));

  it.for([
    [
      "finds this app's hosts only",
      [...pair('web'), ...pair('db')],
      BOTH,
      { stable: ['web'], labels: CANARY, needsService: false },
    ],
    ['takes a long host name', pair('web.shop.svc.cluster.local'), BOTH, { stable: ['web.shop.svc.cluster.local'] }],
    ["leaves another namespace's host", pair('web.other.svc.cluster.local'), BOTH, { reason: 'RouteNotForApp' }],
    ['needs both subsets in the route', [to('web', 'stable', 100)], BOTH, { reason: 'RouteNotForApp' }],
    [
      'needs them defined',
      pair('web'),
      rules(subset('stable')),
      { reason: 'SubsetNotFound', message: expect.stringContaining('subset canary') },
    ],
    [
      "gives the pods their subset's labels",
      pair('web'),
      rules(subset('stable'), subset('canary', { version: 'v2' })),
      { labels: { ...CANARY, version: 'v2' } },
    ],
    [
      'refuses a stable subset that takes canary pods',
      pair('web'),
      rules(subset('stable', { app: 'web' }), subset('canary')),
      { reason: 'SubsetNotFound' },
    ],
    [
      'refuses a canary subset that takes stable pods',
      pair('web'),
      rules(subset('stable'), subset('canary', { app: 'web' })),
      { reason: 'SubsetNotFound' },
    ],
    [
      'refuses a Service that leaves the canary out',
      pair('web'),
      { ...BOTH, services: [service('web', STABLE)] },
      { reason: 'ServiceMismatch' },
    ],
  ])('survey %s', async ([, route, objects, expected]) => {
    for (const protocol of ['http', 'tcp', 'tls']) {
      expect(await istio.survey(named('route', { [protocol]: [{ route }] }), site(objects))).toMatchObject(expected);
    }
  });

  it.for([
    ['splits the pair', pair('web'), pair('web', 75, 25)],
    ['takes a missing weight as none', [to('web', 'stable', 100), to('web', 'canary')], pair('web', 75, 25)],
    [
      "keeps another host's share",
      [...pair('web', 40), ...pair('db', 50, 10)],
      [...pair('web', 30, 10), ...pair('db', 50, 10)],
    ],
    ['leaves a route to one subset', [to('web', 'canary')], [to('web', 'canary')]],
  ])('steering %s', ([, before, after]) => {
    expect(istio.steer(before, { weight: 25, stable: ['web'], canary: 'canary' })).toEqual(after);
  });
});

describe('a Service', () => {
  it.for([
    [{ app: 'web' }, { canary: 'release', labels: { ...CANARY, app: 'web-canary' } }],
    [STABLE, { labels: CANARY }],
    [{ app: 'db' }, { reason: 'RouteNotForApp' }],
    [{}, { reason: 'RouteNotForApp' }],
  ])('that selects %j is surveyed for blue/green', async ([labels, expected]) => {
    expect(await selector.survey(service('web', labels), site())).toMatchObject(expected);
  });

  it("is switched to the canary's pods alone", () => {
    expect(selector.steer(STABLE, { weight: 100, stable: [], canary: 'release' })).toEqual(OURS);
  });

  it.for([
    [undefined, { labels: CANARY }],
    ['web', { labels: CANARY, needsService: false }],
    ['gone', { reason: 'RouteNotFound' }],
    ['db', { reason: 'ServiceMismatch' }],
    ['narrow', { reason: 'ServiceMismatch' }],
  ])('named %s is surveyed for a share by replicas', async ([name, expected]) => {
    const services = [service(), service('db'), service('narrow', STABLE)];
    expect(await surveyRatio(name, site({ services }))).toMatchObject(expected);
  });
});
