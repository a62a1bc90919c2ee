import { at, list, number, stringMap, text, type Json, type StringMap } from '../core/json.ts';
import { meta } from '../kube/resources.ts';
import { ABORT, FINALIZER, PROMOTE } from './names.ts';
import type { PodSigns } from './pods.ts';
import { parseSpec, type Spec } from './spec.ts';
import { parseStatus, type Backends, type Reason, type Release, type Status } from './status.ts';

/** A CanaryDeployment, as read. */
export interface Canary {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly generation: number;
  readonly deleting: boolean;
  readonly deletedAt: number | undefined;
  readonly finalized: boolean;
  readonly promote: string | undefined;
  readonly abort: string | undefined;
  readonly spec: Spec;
  readonly status: Status;
}

/** What the stable Deployment would become. */
export type Change =
  | { readonly type: 'none' }
  /** Config is on hold, missing or unreadable, or has not settled. */
  | { readonly type: 'undecided'; readonly why: string }
  | { readonly type: 'due'; readonly subject: Release['subject']; readonly config: StringMap };

export interface Measurement {
  readonly type: 'pass' | 'fail' | 'unknown';
  readonly detail: string;
}

export interface RouteState {
  /** Unknown when something has reset it. */
  readonly weight: number | undefined;
  readonly accepted: boolean;
  /** Whether that acceptance may be left over from an earlier weight. */
  readonly undated?: boolean | undefined;
  /** Given while the route has an order of this resource's. */
  readonly backends?: Backends | undefined;
}

/** All that the state machine knows of the cluster. */
export interface World {
  readonly now: number;
  /** A missing Deployment, route or subset, and the like. */
  readonly problem?: Reason | undefined;
  readonly change: Change;
  readonly stable: {
    readonly replicas: number;
    readonly available: number;
    readonly template: string;
    /** Whether its template has what is being released or, with no release, what the spec names. */
    readonly promoted: boolean;
    /** Whether it keeps out the config that is being released. */
    readonly rejected: boolean;
    readonly rollout: 'complete' | 'under way' | 'failed';
    /** Set while it has new pods and none available, if Kubernetes will never report that rollout as failed. */
    readonly unenforcedDeadlineMs?: number | undefined;
  };
  /** Undefined while the release has no canary Deployment. */
  readonly copy?: ({ readonly replicas: number; readonly available: number } & PodSigns) | undefined;
  /** The release that a canary Deployment of this resource was made for, if the status has none. */
  readonly leftover?: string | undefined;
  /** Undefined where the share is that of the replicas. */
  readonly route?: RouteState | undefined;
  /** Given when one was due. */
  readonly measurement?: Measurement | undefined;
}

export function parseCanary(resource: Json): Canary {
  const annotations = stringMap(at(resource, 'metadata', 'annotations'));
  return {
    namespace: meta(resource, 'namespace'),
    name: meta(resource, 'name'),
    uid: meta(resource, 'uid'),
    generation: number(at(resource, 'metadata', 'generation')) ?? 0,
    deleting: Boolean(at(resource, 'metadata', 'deletionTimestamp')),
    deletedAt: Date.parse(text(at(resource, 'metadata', 'deletionTimestamp'))) || undefined,
    finalized: list(at(resource, 'metadata', 'finalizers')).includes(FINALIZER),
    promote: annotations[PROMOTE],
    abort: annotations[ABORT],
    spec: parseSpec(resource),
    status: parseStatus(resource),
  };
}

/** The value of the annotation that aborts a release and returns all its traffic, whatever the stable pods can take. */
export function abortNowOf({ id }: Release): string {
  return `${id}/now`;
}

/** The value of the annotation that ends a release's current pause. */
export function promotionOf({ id, step }: Release): string {
  return `${id}/${step}`;
}
