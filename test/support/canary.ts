import { advance, ordersFor } from '../../src/canary/machine.ts';
import { parseCanary } from '../../src/canary/world.ts';

export const NOW = 1_800_000_000_000;
export const DEADLINE = 600_000;
export const ROUTE = { kind: 'HTTPRoute', name: 'route' };
export const CONFIG = { 'configmap/app': 'v1p.sha256.f2a8a1b1.9489b1f866a6c1150c3978beb6a7e0ac' };

const SPEC = {
  appName: 'app',
  canary: '2',
  httpRouteName: 'route',
  steps: [{ weight: 10, pause: { seconds: 60 } }, { weight: 50, pause: {} }, { weight: 100 }],
};
const RELEASE = { id: 'r1', subject: 'spec', generation: 2, route: ROUTE, template: 't1', config: {} };
const STABLE = { replicas: 10, available: 10, template: 't1', promoted: false, rejected: false, rollout: 'complete' };

export const pods = (available: number, restarts = 0) => ({ replicas: available, available, restarts });
export const routed = (weight, accepted = true) => ({ weight, accepted });
export const due = (subject = 'spec', config = {}) => ({ type: 'due', subject, config });

/**
 * One move of the state machine, and its orders. Unless told otherwise, the release has just been given its first
 * weight, 10, with one canary pod beside ten stable ones. `release: null` is for none.
 */
export function move({ spec, canary, status, release = {}, stable, ...seen } = {}) {
  const metadata = { namespace: 'shop', name: 'release', uid: 'uid', generation: 2 };
  const parsed = parseCanary({ metadata, spec: { ...SPEC, ...spec } });
  const stored = release ? { ...RELEASE, stage: 'stepping', step: 1, weight: 10, ...release } : undefined;
  const subject = { ...parsed, ...canary, status: { ...parsed.status, release: stored, ...status } };
  const world = {
    now: NOW,
    change: due(stored?.subject, stored?.config),
    stable: { ...STABLE, ...stable },
    copy: stored && pods(1),
    route: routed(stored?.weight ?? 0),
    ...seen,
  };
  const next = advance(subject, world);
  return { ...next, orders: ordersFor(subject, next, world) };
}
