import { isDeepStrictEqual } from 'node:util';
import { deployment } from './builders.ts';
import { ROLLOUT } from './crds.ts';
import { eventually } from './eventually.ts';
import { stampsOf } from './readings.ts';

const { apiVersion, kind } = ROLLOUT;
const counts = (replicas, updatedReplicas, availableReplicas) => ({ replicas, updatedReplicas, availableReplicas });

/** The status of a Rollout with two replicas. */
const STATUS = {
  healthy: counts(2, 2, 2),
  progressing: counts(3, 1, 2),
  paused: { ...counts(2, 1, 2), pauseConditions: [{ reason: 'CanaryPauseStep', startTime: '2030-01-01T00:00:00Z' }] },
  aborted: { ...counts(2, 0, 2), abort: true },
};

const STRATEGY = { canary: { steps: [{ setWeight: 50 }, { pause: {} }] } };

/** A Rollout with a pod template of its own. */
export function rollout(options) {
  return { ...deployment({ replicas: 2, spec: { strategy: STRATEGY }, ...options }), apiVersion, kind };
}

/** A Rollout that runs the pod template of this Deployment. */
export function rolloutFor({ metadata: { name }, spec: { selector } }) {
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name };
  const spec = { replicas: 2, selector, workloadRef, strategy: STRATEGY };
  return { apiVersion, kind, metadata: { name: `${name}-rollout` }, spec };
}

/** Stands in for Argo's controller in one namespace. It writes only the Rollouts' status, and only during `until`. */
export class Argo {
  /** What a Rollout reports once its stamps have changed. Until then it is healthy. */
  afterChange: keyof typeof STATUS = 'progressing';
  private readonly firstStamps = new Map();

  constructor(private readonly ns) {}

  /** Like `eventually`. */
  until(check) {
    return eventually(async () => {
      await Promise.all((await this.ns.list(ROLLOUT)).map((stored) => this.report(stored)));
      return check();
    });
  }

  private async report(stored) {
    const { metadata, spec } = stored;
    const referred = spec.workloadRef && (await this.ns.get(deployment({ name: spec.workloadRef.name })));
    const stamps = stampsOf(referred ?? stored);
    if (!this.firstStamps.has(metadata.uid)) this.firstStamps.set(metadata.uid, stamps);
    const status = {
      ...STATUS[isDeepStrictEqual(stamps, this.firstStamps.get(metadata.uid)) ? 'healthy' : this.afterChange],
      observedGeneration: String(metadata.generation),
      ...(referred && { workloadObservedGeneration: String(referred.metadata.generation) }),
    };
    if (isDeepStrictEqual(status, stored.status)) return;
    const patch = [{ op: 'add', path: '/status', value: status }];
    await this.ns.send('PATCH', `${this.ns.path(stored)}/status`, patch, 'application/json-patch+json');
  }
}
