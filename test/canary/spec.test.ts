import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { editsFor } from '../../src/canary/candidate.ts';
import { hasVersion, withVersion } from '../../src/canary/image.ts';
import { parseSpec } from '../../src/canary/spec.ts';
import { formatStatus, parseStatus, PHASES } from '../../src/canary/status.ts';
import { CONFIG, move, NOW, ROUTE } from '../support/canary.ts';

const [A, B] = ['a', 'b'].map((digit) => `sha256:${digit.repeat(64)}`);
const specOf = (spec) => parseSpec({ spec: { appName: 'app', ...spec } });

describe('an image name', () => {
  it.for([
    ['nginx', '2', 'nginx:2'],
    ['nginx:1', '1.1', 'nginx:1.1'],
    ['registry:5000/app', '2', 'registry:5000/app:2'],
    ['registry:5000/app', '5000', 'registry:5000/app:5000'],
    ['registry:5000/team/app:1', '2', 'registry:5000/team/app:2'],
    ['[::1]:5000/app:1', '2', '[::1]:5000/app:2'],
    [`registry:5000/app:1@${A}`, '2', 'registry:5000/app:2'],
    [`registry:5000/app@${A}`, B, `registry:5000/app@${B}`],
    [`app@${A}`, 'latest', 'app:latest'],
    ['app:1', A, `app@${A}`],
    ['app:1', `1@${A}`, `app:1@${A}`],
    [`app:1@${A}`, `1@${B}`, `app:1@${B}`],
  ])('%s at version %s is %s', ([image, version, expected]) => {
    expect(withVersion(image, version)).toBe(expected);
    expect([hasVersion(image, version), hasVersion(expected, version)]).toEqual([false, true]);
  });

  it.for([
    ['registry:5000/app', 'latest'],
    [`app:1@${A}`, '1'],
    [`app:1@${A}`, A],
    [`app:1@${A}`, `1@${A}`],
  ])('%s has version %s already, and stays as it is written', ([image, version]) => {
    expect([hasVersion(image, version), withVersion(image, version)]).toEqual([true, image]);
  });
});

describe('the edits to the stable template', () => {
  const envFrom = [{ configMapRef: { name: 'env' } }];
  const containers = [
    { name: 'web', image: 'web:1', envFrom },
    { name: 'proxy', image: 'proxy:7' },
  ];
  const edit = (path, value) => ({ op: 'add', path: `/spec/template/spec/containers/${path}`, value });

  it.for([
    [{ stable: '1', canary: '2' }, [edit('0/image', 'web:2')]],
    [{ container: 'proxy', canary: '8' }, [edit('1/image', 'proxy:8')]],
    [{ stable: '1', canary: '1', secretNames: ['s'] }, [edit('0/envFrom', [{ secretRef: { name: 's' } }])]],
    [{ stable: '0', canary: '1', configMapNames: ['env'] }, []],
    [{ stable: '0', canary: '2' }, { reason: 'StableMismatch' }],
    [{ container: 'db', canary: '2' }, { reason: 'ContainerNotFound' }],
  ])('for %j', ([spec, expected]) => {
    expect(editsFor(specOf(spec), { spec: { template: { spec: { containers } } } })).toMatchObject(expected);
  });
});

describe('the spec', () => {
  it.for([
    [{ istioVirtualServiceName: 'vs' }, { route: { kind: 'VirtualService', name: 'vs' } }],
    [
      { httpRouteName: 'route', strategy: 'BlueGreen' },
      { route: ROUTE, blueGreen: true },
    ],
    [{ serviceName: 'web', strategy: 'BlueGreen' }, { route: { kind: 'Service', name: 'web' } }],
    [{ serviceName: 'web' }, { route: undefined, serviceName: 'web', blueGreen: false }],
    [
      { strategy: 'BlueGreen' },
      {
        steps: [
          { weight: 0, pauseMs: Infinity },
          { weight: 100, pauseMs: 300_000 },
        ],
      },
    ],
    [
      { secretNames: ['s'], configMapNames: ['c'] },
      { envFrom: [{ configMapRef: { name: 'c' } }, { secretRef: { name: 's' } }] },
    ],
    [{ configMapNames: [] }, { envFrom: undefined }],
    [
      { promotion: 'WaitForGit', onConfigChange: true },
      { waitForGit: true, onConfigChange: true },
    ],
    [
      { progressDeadlineSeconds: 5, drainSeconds: 0, maxRestarts: 3 },
      { deadlineMs: 5000, drainMs: 0, maxRestarts: 3 },
    ],
    [{ analysis: { max: 0, intervalSeconds: 2 } }, { analysis: { min: -Infinity, max: 0, intervalMs: 2000 } }],
    [{ analysis: { min: 0, failureLimit: 2 } }, { analysis: { min: 0, max: Infinity, failureLimit: 2 } }],
  ])('reads %j', ([spec, expected]) => {
    expect(specOf(spec)).toMatchObject(expected);
  });

  it("has the schema's defaults", () => {
    const crd = parse(readFileSync(new URL('../../deploy/crds/canarydeployments.yaml', import.meta.url), 'utf8'));
    const schema = crd.spec.versions[0].schema.openAPIV3Schema.properties.spec;
    const defaultsOf = ({ properties }) =>
      Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, field.default]));
    const defaults = { ...defaultsOf(schema), analysis: defaultsOf(schema.properties.analysis) };
    expect(defaults).toMatchObject({ drainSeconds: expect.any(Number) });
    expect(parseSpec({ spec: { analysis: {} } })).toEqual(parseSpec({ spec: defaults }));
  });
});

describe('the status', () => {
  const STATUS = { phase: 'Paused', reason: 'Pause', message: 'paused', step: 2, weight: 33, releasedGeneration: 1 };
  const PROBLEM = { reason: 'WriteRefused', message: 'over quota' };
  const SPARSE = {
    id: 'r1',
    subject: 'spec',
    generation: 2,
    template: 't1',
    config: {},
    stage: 'stepping',
    step: 1,
    weight: 0,
  };
  const FULL = {
    ...SPARSE,
    subject: 'config',
    config: CONFIG,
    route: ROUTE,
    step: 2,
    weight: 25,
    since: NOW,
    stuckSince: NOW + 1,
    measuredAt: NOW + 2,
    blindSince: NOW + 3,
    passed: true,
    measurement: 'the query gave 1',
    failures: 2,
    rejects: true,
    aborted: { reason: 'Deleted', message: 'the resource was deleted' },
  };
  const stored = (status, resource = { metadata: { generation: 2 } }, now = NOW) =>
    JSON.parse(JSON.stringify({ ...resource, status: formatStatus(resource, status, now) }));

  it.for([
    ...PHASES.map((phase) => [phase, { phase }]),
    ...['stepping', 'promoting', 'rolling', 'returning', 'draining', 'removing'].map((stage) => [
      stage,
      { release: { ...FULL, stage } },
    ]),
    ['a new release', { release: SPARSE }],
    ['a problem', { problem: PROBLEM }],
  ])('survives storage: %s', ([, fields]) => {
    const status = { ...STATUS, ...fields };
    expect(parseStatus(stored(status))).toEqual(status);
  });

  it('changes the time of a condition only with its truth', () => {
    const first = stored(STATUS);
    expect(stored(STATUS, first, NOW + 60_000)).toEqual(first);
    expect(stored({ ...STATUS, reason: 'Other', problem: PROBLEM }, first, NOW + 60_000).status).toMatchObject({
      message: 'over quota',
      observedGeneration: 2,
      conditions: [
        { type: 'Ready', status: 'False', lastTransitionTime: '2027-01-15T08:01:00Z' },
        { type: 'Progressing', status: 'False', reason: 'Other', lastTransitionTime: '2027-01-15T08:00:00Z' },
      ],
    });
  });

  it("backs out of a later version's stage, and does not call that a success", () => {
    let status = parseStatus(
      stored({ ...STATUS, release: { ...SPARSE, route: ROUTE, stage: 'mirroring', weight: 25 } }),
    );
    expect(move({ status }).orders).toMatchObject({ weight: 0, promote: false });
    for (let look = 0; look < 2; look++)
      status = move({ status, copy: undefined, route: { weight: 0, accepted: true } });
    expect(status).toMatchObject({ phase: 'Aborted', reason: 'UnknownStage', release: undefined });
  });
});
