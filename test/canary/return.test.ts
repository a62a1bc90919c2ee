import { describe, expect, it } from 'vitest';
import { formatStatus, parseStatus } from '../../src/canary/status.ts';
import { DEADLINE, move, NOW, pods, ROUTE, routed } from '../support/canary.ts';

const MINUTE = 60_000;
const SELECTOR = { kind: 'Service', name: 'app' };
const ABORT = { canary: { abort: 'r1' } };
const sized = (replicas, available = replicas) => ({ replicas, available });
const promoted = (replicas, available = replicas) => ({ replicas, available, promoted: true });

/** The ways in which a release ends: what the release has, and what the state machine sees. */
const ENDS = {
  promotion: { release: { stage: 'rolling' }, stable: { promoted: true } },
  abort: ABORT,
  'failed analysis': { release: { failures: 1 }, spec: { analysis: { query: 'up', min: 1 } } },
  deadline: { release: { stuckSince: NOW - DEADLINE }, accepted: false },
  'newer spec': { canary: { generation: 3 } },
  'newer template': { stable: { template: 't2' } },
  deletion: { canary: { deleting: true } },
};

/**
 * Ends the release of a ten-pod app whose stable Deployment has shrunk to `replicas`, with a look every 15 seconds. Each
 * look is a new leader's, since it has only the stored status. `scale` gives the stable pods for a share of the traffic.
 * Returns the states that traffic went through, as `[canary's weight, stable pods, canary pods]`, and the last status.
 */
function play(end, route, replicas, scale, canaryPods = 10) {
  const atFullWeight = { route, stage: 'stepping', step: 3, weight: 100, fullSize: 10, ...end.release };
  let status = { ...move(), release: { ...move().release, since: undefined, ...atFullWeight } };
  let [weight, copy] = [100, pods(canaryPods)];
  const states = [];
  for (let now = NOW; status.release && now < NOW + 60 * MINUTE; now += 15_000) {
    const stored = parseStatus(JSON.parse(JSON.stringify({ status: formatStatus({}, status, now) })));
    const seen = {
      now,
      copy,
      route: route && routed(weight, end.accepted),
      stable: { ...end.stable, ...sized(replicas) },
    };
    const { orders, ...next } = move({ spec: end.spec, canary: end.canary, status: stored, ...seen });
    status = next;
    copy = orders.replicas === undefined ? undefined : pods(orders.replicas);
    const kept = copy?.available ?? 0;
    weight = route ? orders.weight : Math.round((100 * kept) / (kept + replicas));
    const state = [weight, replicas, kept];
    if (String(state) !== String(states.at(-1))) states.push(state);
    replicas = scale(replicas, 100 - weight);
  }
  return { states, status };
}

/** Like an HPA with its tolerance of a tenth, it adds pods only for load that they really have. */
const autoscaler = (replicas, share) => (share / 10 > replicas * 1.1 ? Math.ceil(share / 10) : replicas);
const nobody = (replicas) => replicas;
const weightsIn = ({ states }) => [...new Set(states.map(([weight]) => weight))];

describe('traffic returns as fast as a shrunken stable Deployment can take it', () => {
  it.for(Object.keys(ENDS))('on a %s', (name) => {
    const { states, status } = play(ENDS[name], ROUTE, 1, autoscaler);
    expect(states).toEqual([
      [87, 1, 10],
      [74, 2, 10],
      [60, 3, 10],
      [47, 4, 10],
      [20, 6, 10],
      [0, 8, 10],
      [0, 10, 10],
      [0, 10, 0],
    ]);
    expect(status).toMatchObject({ phase: name === 'promotion' ? 'Succeeded' : 'Aborted', release: undefined });
  });

  it('and by half more at each step where its pods stay ready and nothing makes it grow', () => {
    expect(weightsIn(play(ABORT, ROUTE, 1, nobody))).toEqual([87, 80, 70, 55, 32, 0]);
  });

  it.for(['promotion', 'abort'])('but not at all to one that has gone to zero, on a %s', (name) => {
    const { states, status } = play(ENDS[name], ROUTE, 0, nobody);
    expect(states).toEqual([[100, 0, 10]]);
    expect(status.message).toMatch(/0 of 10 pods ready; scale it up, or raise.*restamp abort release --now -n shop/);
  });

  it.for([ROUTE, SELECTOR, undefined])('until the deadline of a deletion, behind %o', (route) => {
    const deleted = (deletedAt) => play({ canary: { deleting: true, deletedAt } }, route, 0, nobody).status;
    expect(deleted(NOW)).toMatchObject({ phase: 'Aborted', reason: 'Deleted', release: undefined });
    expect(deleted(NOW + 60 * MINUTE - DEADLINE).message).toContain(
      'all traffic returns at 2027-01-15T09:00:00Z, as the resource is deleted',
    );
  });

  it("by replica ratio, where the canary's pods go as stable ones come", () => {
    const { states, status } = play(ABORT, undefined, 5, autoscaler, 5);
    expect(states.map(([, stable, canary]) => [stable, canary])).toEqual([
      [5, 4],
      [6, 2],
      [8, 0],
      [10, 0],
    ]);
    expect(status.release).toBeUndefined();
  });

  it('but never leaves a Service that selects both with no pod', () => {
    expect(play(ABORT, undefined, 0, nobody, 1).states).toEqual([[100, 0, 1]]);
  });
});

describe('the weight that an ending release keeps', () => {
  const ending = ({ elapsed = 0, weight = 100, release, ...given }) =>
    move({
      copy: pods(10),
      ...given,
      release: { stage: 'returning', weight, fullSize: 10, since: NOW - elapsed, ...release },
    });
  const BLUE_GREEN = { release: { route: SELECTOR } };
  const FOR_EVER = 99 * DEADLINE;

  it.for([
    ['is none once three quarters of the pods are ready', { stable: sized(10, 8) }, 0],
    ['leaves out pods that are about to go', { stable: sized(1, 10) }, 87],
    ["is within what the canary's own pods can take", { stable: sized(1), copy: pods(1) }, 50],
    ['is none for a canary with no ready pod', { stable: sized(0), copy: pods(0) }, 0],
    ['is none once the Deployment is deleted', { stable: { ...sized(0), template: '' } }, 0],
    ['is none after abort --now', { stable: sized(10, 0), canary: { abort: 'r1/now' } }, 0],
    ["ignores another release's abort --now", { stable: sized(10, 0), canary: { abort: 'r0/now' } }, 100],
    ['stands for two minutes', { weight: 87, stable: sized(1), elapsed: 2 * MINUTE - 1 }, 87],
    ['then falls, off a failed version', { weight: 87, stable: sized(1), elapsed: 2 * MINUTE }, 80],
    ['stands longer after a promotion', { weight: 87, stable: promoted(1), elapsed: DEADLINE - 1 }, 87],
    ['falls at the deadline after a promotion', { weight: 87, stable: promoted(1), elapsed: DEADLINE }, 80],
    ['stands until the route has it', { weight: 87, stable: sized(1), elapsed: FOR_EVER, route: routed(100) }, 87],
    ['stands while more pods are on their way', { weight: 87, stable: sized(2, 1), elapsed: DEADLINE - 1 }, 87],
    ['falls at the deadline even so, off a failed version', { weight: 87, stable: sized(2, 1), elapsed: DEADLINE }, 80],
    ['stays off promoted pods that are not ready', { weight: 87, stable: promoted(10, 1), elapsed: FOR_EVER }, 87],
    ['stays for good while no stable pod is ready', { weight: 25, stable: sized(10, 0), elapsed: FOR_EVER }, 25],
    ['is all for a selector that waits for pods', { ...BLUE_GREEN, stable: sized(7), elapsed: DEADLINE - 1 }, 100],
    ['is none for a selector with enough pods', { ...BLUE_GREEN, stable: sized(8) }, 0],
    ['is all for a selector with one pod, however late', { ...BLUE_GREEN, stable: sized(1), elapsed: FOR_EVER }, 100],
    ['is none for a selector whose canary has no more pods', { ...BLUE_GREEN, stable: sized(1), copy: pods(1) }, 0],
    ['is all for a selector with no pod', { ...BLUE_GREEN, stable: sized(0), elapsed: FOR_EVER }, 100],
  ])('%s', ([, given, weight]) => {
    expect(ending(given).orders.weight).toBe(weight);
  });

  it('comes back if the stable pods fail during the drain', () => {
    const { release } = move({ ...ABORT, release: { weight: 50 }, copy: pods(5) });
    const failed = move({ release: { ...release, stage: 'draining' }, copy: pods(5), stable: sized(10, 0) });
    expect([release.weight, failed.release.stage, failed.orders]).toMatchObject([
      0,
      'returning',
      { weight: 50, replicas: 5 },
    ]);
  });

  it.for([
    ['an earlier version began', { ...ABORT, release: { step: 3, weight: 100 } }],
    ['has lost its record', { release: null, leftover: 'r0', route: routed(100) }],
  ])("is judged by the canary's size in a release that %s", ([, given]) => {
    expect(move({ ...given, copy: pods(10), stable: sized(1) }).orders).toMatchObject({ weight: 87, replicas: 10 });
  });
});

describe('a promotion that leaves the stable Deployment no ready pod', () => {
  const stable = (rollout) => ({ promoted: true, available: 0, rollout });

  it.for([
    ['behind a route', { release: { stage: 'rolling' } }],
    ['by replica ratio', { release: { stage: 'rolling', route: undefined }, route: undefined }],
  ])('gives all traffic to a full-size canary %s, and keeps it there when it fails', ([, given]) => {
    const ALL = { weight: 100, replicas: 10 };
    expect(move({ ...given, stable: stable('under way') })).toMatchObject({ reason: 'StableRolling', orders: ALL });
    const { release } = move({ ...given, stable: stable('failed') });
    expect(move({ ...given, release, stable: stable('failed'), now: NOW + 99 * DEADLINE })).toMatchObject({
      phase: 'Aborted',
      reason: 'PromotionFailed',
      message: expect.stringMatching(/0 of 10 pods ready.*kubectl rollout undo deployment\/app -n shop/),
      orders: ALL,
    });
  });
});

it.for([
  ['has lost its record', { release: null, leftover: 'r0', route: routed(100) }],
  ['was promoted, and waits for more pods', { release: { stage: 'returning', weight: 87, fullSize: 10 } }],
])('no undo is suggested for a release that %s', ([, given]) => {
  const { message } = move({ ...given, copy: pods(10), stable: promoted(2, 1) });
  expect(message).toContain('1 of 10 pods ready; get its pods ready; to return');
});

describe("the canary's size", () => {
  const sizeAfter = (release, replicas) => move({ release, stable: sized(replicas), copy: pods(1) }).orders.replicas;

  it('comes from the stable pods before the canary took their traffic', () => {
    const { release } = move({ release: { step: 2, weight: 0 } });
    expect(sizeAfter({ ...release, step: 3, weight: 50 }, 5)).toBe(10);
  });

  it('follows a stable Deployment that still has all its traffic, or that grows', () => {
    expect(sizeAfter({ step: 2, weight: 0, fullSize: 10 }, 4)).toBe(2);
    expect(sizeAfter({ step: 2, weight: 10, fullSize: 10 }, 16)).toBe(8);
  });

  it('need not be whole for a reset route to leave a stable Deployment that has fewer pods', () => {
    const given = { release: { step: 3, weight: 100, fullSize: 10 }, route: routed(0), copy: pods(9) };
    expect(move({ ...given, stable: sized(1) }).orders.weight).toBe(100);
  });
});
