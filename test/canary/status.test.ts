import { describe, expect, it } from 'vitest';
import { formatStatus, parseStatus, PHASES } from '../../src/canary/status.ts';
import { CONFIG, move, NOW, ROUTE } from '../support/canary.ts';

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
    fullSize: 12,
    backends: { stable: ['app'], canary: 'app-canary' },
    fallback: 100,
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

  it('leaves out the unpinned sources that an earlier version took into a release', () => {
    const config = { ...CONFIG, 'secret/db': 'v1.0a1b2c3d.f2a8a1b1.9489b1f866a6c1150c3978beb6a7e0ac' };
    expect(parseStatus(stored({ ...STATUS, release: { ...FULL, config } })).release.config).toEqual(CONFIG);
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
