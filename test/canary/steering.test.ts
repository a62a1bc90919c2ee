import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { describe, expect, it } from 'vitest';
import { asWritten, orderKey, ROUTERS, steeringPatch } from '../../src/canary/steering.ts';

const APPS = ['web', 'shop'];
const plain = (value) => JSON.parse(JSON.stringify(value));
const routeWith = (spec) => plain({ metadata: { annotations: { team: 'a' } }, spec });

/** What the API server stores when a client sends `route`. */
function admitted(router, route, old?) {
  return jsonPatch.applyPatch(route, steeringPatch(router, route, old), true, false).newDocument;
}

/** The controller's write. No order removes the annotation. */
function ordered(router, old, owner, order?) {
  const annotations = { ...old.metadata.annotations, [orderKey(owner)]: order && JSON.stringify(order) };
  return admitted(router, plain({ ...old, metadata: { annotations } }), old);
}

const weights = fc.option(fc.integer({ min: 0, max: 100 }), { nil: undefined });
const percents = fc.integer({ min: 1, max: 100 });
const some = (entries) =>
  fc
    .shuffledSubarray(entries, { minLength: 1 })
    .chain((picked) => fc.tuple(...picked.map((entry) => weights.map((weight) => ({ ...entry, weight })))));
const rulesOf = (field, entries) =>
  fc.array(fc.record({ [field]: some(entries) }, { requiredKeys: [] }), { maxLength: 4 });
const DESTINATIONS = [...APPS, 'db'].flatMap((host) =>
  ['stable', 'canary'].map((subset) => ({ destination: { host, subset } })),
);

const KINDS = {
  HTTPRoute: {
    specs: fc.record({
      rules: rulesOf(
        'backendRefs',
        [...APPS, 'web-canary', 'db'].map((name) => ({ name, port: 80 })),
      ),
    }),
    order: (app, weight) => ({ weight, stable: [app], canary: `${app}-canary` }),
  },
  VirtualService: {
    specs: fc.record({ http: rulesOf('route', DESTINATIONS), tcp: rulesOf('route', DESTINATIONS) }),
    order: (app, weight) => ({ weight, stable: [app], canary: 'canary' }),
  },
  Service: {
    specs: fc.record({
      selector: fc.dictionary(fc.constantFrom('app', 'tier', 'run-type'), fc.constantFrom('a', 'stable'), {
        minKeys: 1,
      }),
    }),
    order: (app) => ({ weight: 100, stable: [], canary: app }),
  },
};

describe.for(Object.keys(KINDS))('any %s, under any orders of two apps', (kind) => {
  const router = ROUTERS[kind];
  const { specs, order } = KINDS[kind];
  const histories = fc.array(fc.tuple(fc.constantFrom(...APPS), percents), { minLength: 1, maxLength: 5 });
  const follow = (route, history) =>
    history.reduce((old, [app, weight]) => ordered(router, old, app, order(app, weight)), route);
  const withdraw = (route) => APPS.reduce((old, app) => ordered(router, old, app), route);
  const always = (holds) =>
    fc.assert(
      fc.property(specs, histories, (spec, history) =>
        holds(routeWith(spec), follow(routeWith(spec), history), history),
      ),
    );

  it('is not patched without one, nor a second time', () => {
    always((written, steered) => {
      expect(steeringPatch(router, written)).toEqual([]);
      expect(steeringPatch(router, steered)).toEqual([]);
    });
  });

  it('is what its owner wrote once they are removed', () => {
    always((written, steered) => {
      expect(asWritten(router, steered).spec).toEqual(written.spec);
      expect(withdraw(steered)).toEqual(written);
    });
  });

  it('depends on the last orders alone', () => {
    always((written, steered, history) => {
      expect(follow(written, [...new Map(history)].toReversed())).toEqual(steered);
    });
  });

  it('stays steered when its manifest is applied again', () => {
    always((written, steered) => {
      expect(admitted(router, { ...steered, spec: written.spec }, steered)).toEqual(steered);
    });
  });

  it('is as written after a replace, which drops the orders', () => {
    always((written, steered) => {
      expect(admitted(router, written, steered)).toEqual(written);
    });
  });
});

it("the canary gets exactly its percent of the app's share, in whole weights, and other backends keep theirs", () => {
  const given = fc.integer({ min: 1, max: 1000 });
  fc.assert(
    fc.property(given, fc.array(given, { maxLength: 3 }), percents, (own, others, percent) => {
      const before = [own, ...others].map((weight, index) => ({
        name: index === 0 ? 'web' : `other-${index}`,
        weight,
      }));
      const after = ROUTERS.HTTPRoute.steer(before, KINDS.HTTPRoute.order('web', percent));
      const shares = (backends) =>
        backends.map(({ weight }) => weight / backends.reduce((sum, each) => sum + each.weight, 0));
      const [share, ...rest] = shares(before);
      const expected = [share * (1 - percent / 100), ...rest, (share * percent) / 100];
      expect(shares(after)).toEqual(expected.map((each) => expect.closeTo(each, 9)));
      expect(after.filter(({ weight }) => !Number.isInteger(weight))).toEqual([]);
    }),
  );
});

describe('an edit in mid-release outlasts the release', () => {
  const rule = (port, weight = 1) => ({ backendRefs: [{ name: 'web', port, weight }] });
  const pair = (port) =>
    ['stable', 'canary'].map((subset, index) => ({
      destination: { host: 'web', subset, port },
      weight: index ? 0 : 100,
    }));

  it.for([
    ['a new manifest', 'HTTPRoute', { rules: [rule(80)] }, (spec) => (spec.rules = [rule(81)]), { rules: [rule(81)] }],
    [
      'a rule put first',
      'HTTPRoute',
      { rules: [rule(80, 5)] },
      ({ rules }) => rules.unshift(rule(81)),
      { rules: [rule(81), rule(80, 5)] },
    ],
    [
      'a steered rule edited in place',
      'HTTPRoute',
      { rules: [rule(80)] },
      ({ rules }) => (rules[0].backendRefs[0].port = 81),
      { rules: [rule(81, 100)] },
    ],
    [
      'a steered pair edited in place',
      'VirtualService',
      { http: [{ route: pair(80) }] },
      ({ http }) => http[0].route.forEach(({ destination }) => (destination.port = 81)),
      { http: [{ route: pair(81) }] },
    ],
    [
      'a new selector',
      'Service',
      { selector: { app: 'web' } },
      (spec) => (spec.selector = { name: 'web' }),
      { selector: { name: 'web' } },
    ],
    [
      'a key merged into the selector',
      'Service',
      { selector: { app: 'web' } },
      ({ selector }) => (selector.tier = 'a'),
      { selector: { app: 'web', tier: 'a' } },
    ],
  ])('%s', ([, kind, spec, edit, expected]) => {
    const router = ROUTERS[kind];
    const steer = (route) => ordered(router, route, 'web', KINDS[kind].order('web', 25));
    const steered = steer(routeWith(spec));
    const sent = plain(steered);
    edit(sent.spec);
    const edited = admitted(router, sent, steered);
    expect(edited.spec).toEqual(steer(routeWith(expected)).spec);
    expect(ordered(router, edited, 'web')).toEqual(routeWith(expected));
  });
});

it.for([
  '',
  '{',
  '[]',
  '{"weight":0,"canary":"c"}',
  '{"weight":101,"canary":"c"}',
  '{"weight":1.5,"canary":"c"}',
  '{"weight":100}',
])('the malformed order %j moves nothing', (order) => {
  const route = { metadata: { annotations: { [orderKey('web')]: order } }, spec: { selector: { app: 'web' } } };
  expect(steeringPatch(ROUTERS.Service, route)).toEqual([]);
});

describe('the work for one route', () => {
  const range = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  const withAnnotations = (annotations, spec) => ({ metadata: { annotations }, spec });
  const order = (index) => ({ weight: 10, stable: [`app-${index}`], canary: `canary-${index}` });
  const noted = (orders, written) => ({ 'restamp.dev/steered': JSON.stringify({ orders, written }) });

  it.for([
    [
      'Service',
      noted(
        range(2000, order),
        range(50_000, () => 1),
      ),
      { selector: { app: 'web' } },
    ],
    [
      'HTTPRoute',
      noted(
        [],
        range(50_000, () => 0),
      ),
      { rules: range(20_000, () => ({ backendRefs: [] })) },
    ],
    [
      'VirtualService',
      { [orderKey('web')]: JSON.stringify({ ...order(0), stable: range(10_000, String) }) },
      { http: [{ route: range(10_000, () => ({ destination: { host: 'web' } })) }] },
    ],
  ])('has a limit, which a forged %s meets', ([kind, annotations, spec]) => {
    expect(() => steeringPatch(ROUTERS[kind], withAnnotations(annotations, spec))).toThrow('past the limit of');
  });

  it('is enough for 5 releases on 100 rules that are all edited at once', () => {
    const http = (port) =>
      range(100, (index) => ({
        route: ['stable', 'canary'].map((subset, position) => ({
          destination: { host: `app-${index % 5}`, subset, port: { number: port + index } },
          weight: position ? 0 : 100,
        })),
      }));
    const orders = Object.fromEntries(range(5, (index) => [orderKey(`app-${index}`), JSON.stringify(order(index))]));
    const old = admitted(ROUTERS.VirtualService, withAnnotations(orders, { http: http(1000) }));
    const { spec } = admitted(ROUTERS.VirtualService, plain({ ...old, spec: { http: http(2000) } }), old);
    expect(spec.http.map(({ route }) => route[1].weight)).toEqual(range(100, () => 10));
  });
});
