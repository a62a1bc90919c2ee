import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { parseSpec } from '../../src/canary/spec.ts';
import { ROUTE } from '../support/canary.ts';

const specOf = (spec) => parseSpec({ spec: { appName: 'app', ...spec } });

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
