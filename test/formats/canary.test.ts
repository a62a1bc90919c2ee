import { readFileSync } from 'node:fs';
import jsonPatch from 'fast-json-patch';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { canaryService } from '../../src/canary/copy.ts';
import { CANARIES, CANARY_KIND } from '../../src/canary/names.ts';
import { formatStatus } from '../../src/canary/status.ts';
import { orderKey, orderOn, ROUTERS, steeringPatch } from '../../src/canary/steering.ts';
import { parseCanary, promotionOf } from '../../src/canary/world.ts';

const plain = (value) => JSON.parse(JSON.stringify(value));
const resourceWith = ({ metadata, ...fields }) => ({
  apiVersion: 'restamp.dev/v1alpha1',
  kind: 'CanaryDeployment',
  metadata: { namespace: 'shop', name: 'release', uid: 'uid', generation: 2, ...metadata },
  spec: { appName: 'web', canary: '2', steps: [{ weight: 10 }] },
  ...fields,
});

describe("a CanaryDeployment's spec", () => {
  const specOf = (spec) => parseCanary(resourceWith({ spec: { appName: 'web', ...spec } })).spec;

  it('is read in every released field', () => {
    const spec = specOf({
      container: 'main',
      stable: '1',
      canary: '2',
      configMapNames: ['app'],
      secretNames: ['db'],
      httpRouteName: 'route',
      strategy: 'Canary',
      steps: [{ weight: 10, pause: { seconds: 1, minutes: 2, hours: 3 } }, { weight: 50, pause: {} }, { weight: 100 }],
      analysis: { query: 'up', min: 0.5, max: 2, intervalSeconds: 7, failureLimit: 4 },
      onConfigChange: true,
      promotion: 'WaitForGit',
      maxRestarts: 5,
      progressDeadlineSeconds: 60,
      drainSeconds: 9,
    });
    expect(spec).toMatchObject({
      appName: 'web',
      container: 'main',
      stable: '1',
      canary: '2',
      envFrom: [{ configMapRef: { name: 'app' } }, { secretRef: { name: 'db' } }],
      route: { kind: 'HTTPRoute', name: 'route' },
      blueGreen: false,
      steps: [
        { weight: 10, pauseMs: 10_921_000 },
        { weight: 50, pauseMs: Infinity },
        { weight: 100, pauseMs: 0 },
      ],
      analysis: { query: 'up', min: 0.5, max: 2, intervalMs: 7000, failureLimit: 4 },
      onConfigChange: true,
      waitForGit: true,
      maxRestarts: 5,
      deadlineMs: 60_000,
      drainMs: 9000,
    });
  });

  it.for([
    [{ istioVirtualServiceName: 'route' }, { kind: 'VirtualService', name: 'route' }],
    [
      { strategy: 'BlueGreen', serviceName: 'web' },
      { kind: 'Service', name: 'web' },
    ],
    [{ serviceName: 'web' }, undefined],
  ])('names the released kind of route with %j', ([spec, route]) => {
    expect(specOf(spec).route).toEqual(route);
  });
});

describe("a CanaryDeployment's status", () => {
  const condition = (type, status, reason, message) => ({
    type,
    status,
    reason,
    message,
    observedGeneration: 2,
    lastTransitionTime: '2026-03-01T10:00:00Z',
  });
  const READY = condition('Ready', 'True', 'Ready', 'nothing is in the way of a release');
  const RELEASE = {
    id: '0123abcd',
    subject: 'spec',
    generation: 2,
    template: '0123456789abcdef',
    config: {},
    stage: 'stepping',
    step: 2,
    weight: 30,
  };
  const statusWith = (fields) => ({
    phase: 'Paused',
    step: 2,
    weight: 33,
    message: 'at step 2',
    observedGeneration: 2,
    releasedGeneration: 1,
    conditions: [READY, condition('Progressing', fields.release ? 'True' : 'False', 'Paused', 'at step 2')],
    ...fields,
  });
  const during = (release) => statusWith({ release: { ...RELEASE, ...release } });

  it.for([
    ...['Idle', 'Progressing', 'Paused', 'Promoting', 'Succeeded', 'Aborted'].map((phase) => [
      `the phase ${phase}`,
      statusWith({ phase }),
    ]),
    ...['stepping', 'promoting', 'rolling', 'returning', 'draining', 'removing'].map((stage) => [
      `the stage ${stage}`,
      during({ stage }),
    ]),
    ...['VirtualService', 'HTTPRoute', 'Service'].map((kind) => [
      `a route of the kind ${kind}`,
      during({ route: { kind, name: 'route' } }),
    ]),
    [
      'every field of a release',
      during({
        subject: 'config',
        config: { 'configmap/app': 'v1p.sha256.f2a8a1b1.9489b1f866a6c1150c3978beb6a7e0ac' },
        since: 1_772_359_200_001,
        stuckSince: 1_772_359_200_002,
        measuredAt: 1_772_359_200_003,
        blindSince: 1_772_359_200_004,
        passed: true,
        measurement: '0.99',
        failures: 1,
        rejects: true,
        aborted: { reason: 'CanaryRestarted', message: 'a canary pod restarted' },
      }),
    ],
    [
      'a problem',
      statusWith({
        phase: 'Idle',
        message: 'there is no HTTPRoute route',
        conditions: [
          condition('Ready', 'False', 'RouteNotFound', 'there is no HTTPRoute route'),
          condition('Progressing', 'False', 'Idle', 'nothing to release'),
        ],
      }),
    ],
  ])('is written back as the release wrote it, with %s', ([, status]) => {
    const resource = resourceWith({ status });
    expect(plain(formatStatus(resource, parseCanary(resource).status, 0))).toEqual(status);
  });

  it('dates a new condition to the second', () => {
    const resource = resourceWith({});
    const { conditions } = formatStatus(resource, parseCanary(resource).status, 1_772_359_200_999);
    expect(conditions[0]).toEqual(READY);
  });

  it('is promoted by the id and step of its release', () => {
    expect(promotionOf(parseCanary(resourceWith({ status: during({}) })).status.release)).toBe('0123abcd/2');
  });
});

describe("a CanaryDeployment's metadata", () => {
  it('has the released finalizer and commands', () => {
    const metadata = {
      finalizers: ['restamp.dev/return-traffic'],
      annotations: { 'restamp.dev/promote': '0123abcd/2', 'restamp.dev/abort': '0123abcd' },
    };
    expect(parseCanary(resourceWith({ metadata }))).toMatchObject({
      finalized: true,
      promote: '0123abcd/2',
      abort: '0123abcd',
    });
  });

  it.for([
    ['Canary', 'web-canary'],
    ['BlueGreen', 'web-preview'],
  ])('gives the Service of a %s release its released name and labels', ([strategy, name]) => {
    const canary = parseCanary(resourceWith({ spec: { appName: 'web', strategy } }));
    const layout = { needsService: true, services: [{ spec: { ports: [{ port: 80 }] } }] };
    const selector = { 'run-type': 'canary', 'restamp.dev/canary-of': 'release' };
    expect(canaryService({ canary, release: { id: '0123abcd' }, layout })).toEqual({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name, labels: { ...selector, 'restamp.dev/release': '0123abcd' } },
      spec: { selector, ports: [{ port: 80 }] },
    });
  });
});

const subsets = (stable, canary) => [
  { destination: { host: 'web', subset: 'stable' }, weight: stable },
  { destination: { host: 'web', subset: 'canary' }, weight: canary },
];

describe.for([
  {
    kind: 'HTTPRoute',
    order: '{"weight":25,"stable":["web"],"canary":"web-canary"}',
    note: '{"orders":[{"weight":25,"stable":["web"],"canary":"web-canary"}],"written":[[{"name":"web","port":80}]]}',
    written: { rules: [{ backendRefs: [{ name: 'web', port: 80 }] }] },
    steered: {
      rules: [
        {
          backendRefs: [
            { name: 'web', port: 80, weight: 75 },
            { name: 'web-canary', port: 80, weight: 25 },
          ],
        },
      ],
    },
  },
  {
    kind: 'VirtualService',
    order: '{"weight":25,"stable":["web"],"canary":"canary"}',
    note: '{"orders":[{"weight":25,"stable":["web"],"canary":"canary"}],"written":[[{"destination":{"host":"web","subset":"stable"},"weight":100},{"destination":{"host":"web","subset":"canary"},"weight":0}]]}',
    written: { http: [{ route: subsets(100, 0) }] },
    steered: { http: [{ route: subsets(75, 25) }] },
  },
  {
    kind: 'Service',
    order: '{"weight":100,"stable":[],"canary":"release"}',
    note: '{"orders":[{"weight":100,"stable":[],"canary":"release"}],"written":[{"app":"web"}]}',
    written: { selector: { app: 'web' } },
    steered: { selector: { 'run-type': 'canary', 'restamp.dev/canary-of': 'release' } },
  },
])('a route of the kind $kind', ({ kind, order, note, written, steered }) => {
  const route = (annotations, spec) => ({ metadata: { annotations }, spec });
  const admitted = (sent, old?) =>
    jsonPatch.applyPatch(sent, steeringPatch(ROUTERS[kind], sent, old), true, false).newDocument;
  const stored = route({ 'traffic.restamp.dev/release': order, 'restamp.dev/steered': note }, steered);

  it('is steered with the released annotations', () => {
    expect(admitted(route({ [orderKey('release')]: order }, written))).toEqual(stored);
  });

  it('that the release steered needs no patch', () => {
    expect(steeringPatch(ROUTERS[kind], stored)).toEqual([]);
    expect(JSON.stringify(orderOn(stored, 'release'))).toBe(order);
  });

  it('that the release steered returns to what its owner wrote', () => {
    expect(admitted(route({ 'restamp.dev/steered': note }, steered), stored)).toEqual(route({}, written));
  });
});

describe('the CRD', () => {
  const crd = parse(readFileSync(new URL('../../deploy/crds/canarydeployments.yaml', import.meta.url), 'utf8'));
  const version = crd.spec.versions.find(({ name }) => name === 'v1alpha1');

  /** One line for each field with its type, for each value of an enum and for each default. */
  function linesOf(schema, path) {
    const open = schema['x-kubernetes-preserve-unknown-fields'] ? ', any fields' : '';
    return [
      `${path}: ${schema.type}${open}`,
      ...(schema.enum ?? []).map((value) => `${path} may be ${value}`),
      ...('default' in schema ? [`${path} defaults to ${schema.default}`] : []),
      ...(schema.required ?? []).map((name) => `${path}.${name} is required`),
      ...(schema.items ? linesOf(schema.items, `${path}[]`) : []),
      ...Object.entries(schema.properties ?? {}).flatMap(([name, inner]) => linesOf(inner, `${path}.${name}`)),
    ];
  }
  const lines = ['spec', 'status'].flatMap((name) => linesOf(version.schema.openAPIV3Schema.properties[name], name));
  const RELEASED = [
    'spec: object',
    'spec.appName is required',
    'spec.appName: string',
    'spec.container: string',
    'spec.stable: string',
    'spec.canary: string',
    'spec.configMapNames: array',
    'spec.configMapNames[]: string',
    'spec.secretNames: array',
    'spec.secretNames[]: string',
    'spec.httpRouteName: string',
    'spec.istioVirtualServiceName: string',
    'spec.serviceName: string',
    'spec.strategy: string',
    'spec.strategy may be Canary',
    'spec.strategy may be BlueGreen',
    'spec.strategy defaults to Canary',
    'spec.steps: array',
    'spec.steps[]: object',
    'spec.steps[].weight is required',
    'spec.steps[].weight: integer',
    'spec.steps[].pause: object',
    'spec.steps[].pause.seconds: integer',
    'spec.steps[].pause.minutes: integer',
    'spec.steps[].pause.hours: integer',
    'spec.analysis: object',
    'spec.analysis.query is required',
    'spec.analysis.query: string',
    'spec.analysis.min: number',
    'spec.analysis.max: number',
    'spec.analysis.intervalSeconds: integer',
    'spec.analysis.intervalSeconds defaults to 30',
    'spec.analysis.failureLimit: integer',
    'spec.analysis.failureLimit defaults to 0',
    'spec.onConfigChange: boolean',
    'spec.onConfigChange defaults to false',
    'spec.promotion: string',
    'spec.promotion may be InPlace',
    'spec.promotion may be WaitForGit',
    'spec.promotion defaults to InPlace',
    'spec.maxRestarts: integer',
    'spec.maxRestarts defaults to 0',
    'spec.progressDeadlineSeconds: integer',
    'spec.progressDeadlineSeconds defaults to 600',
    'spec.drainSeconds: integer',
    'spec.drainSeconds defaults to 30',
    'status: object',
    'status.phase: string',
    'status.phase may be Idle',
    'status.phase may be Progressing',
    'status.phase may be Paused',
    'status.phase may be Promoting',
    'status.phase may be Succeeded',
    'status.phase may be Aborted',
    'status.step: integer',
    'status.weight: integer',
    'status.message: string',
    'status.observedGeneration: integer',
    'status.releasedGeneration: integer',
    'status.release: object, any fields',
    'status.conditions: array',
    'status.conditions[]: object',
    'status.conditions[].type is required',
    'status.conditions[].status is required',
    'status.conditions[].type: string',
    'status.conditions[].status: string',
    'status.conditions[].reason: string',
    'status.conditions[].message: string',
    'status.conditions[].observedGeneration: integer',
    'status.conditions[].lastTransitionTime: string',
  ];

  it('serves the released version under the released names', () => {
    expect(crd.metadata.name).toBe('canarydeployments.restamp.dev');
    expect(crd.spec).toMatchObject({
      group: 'restamp.dev',
      scope: 'Namespaced',
      names: { kind: 'CanaryDeployment', plural: 'canarydeployments' },
    });
    expect(version).toMatchObject({ served: true, storage: true, subresources: { status: {} } });
    expect(CANARY_KIND).toEqual({ group: 'restamp.dev', version: 'v1alpha1', kind: 'CanaryDeployment' });
    expect(CANARIES).toEqual({ group: 'restamp.dev', version: 'v1alpha1', plural: 'canarydeployments' });
  });

  it('still has every released field, value and default', () => {
    expect(RELEASED.filter((line) => !lines.includes(line))).toEqual([]);
  });

  it('requires no further field of a released object', () => {
    const parents = RELEASED.filter((line) => line.includes(': object')).map((line) => line.split(':')[0]);
    const required = lines.filter((line) => parents.includes(/^(.+)\.\w+ is required$/.exec(line)?.[1]));
    expect(required.filter((line) => !RELEASED.includes(line))).toEqual([]);
  });
});
