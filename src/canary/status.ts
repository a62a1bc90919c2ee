import {
  at,
  isObject,
  list,
  number,
  object,
  objects,
  stringMap,
  text,
  type Json,
  type StringMap,
} from '../core/json.ts';
import { parseStamp } from '../core/stamp/stamp.ts';
import { ROUTE_KINDS, type RouteRef } from './spec.ts';

export const PHASES = ['Idle', 'Progressing', 'Paused', 'Promoting', 'Succeeded', 'Aborted'] as const;
export type Phase = (typeof PHASES)[number];

/** In order. A release that is aborted goes straight to `returning`. */
const STAGES = ['stepping', 'promoting', 'rolling', 'returning', 'draining', 'removing'] as const;
export type Stage = (typeof STAGES)[number];

const SUBJECTS = ['spec', 'config'] as const;

/** A condition's reason, and the same for people. */
export interface Reason {
  readonly reason: string;
  readonly message: string;
}

/** How a route names the stable side and the canary. */
export interface Backends {
  /** Hosts or Services. */
  readonly stable: readonly string[];
  readonly canary: string;
}

/** All that a new leader needs to go on with a release. Times are epoch milliseconds. */
export interface Release {
  readonly id: string;
  /** `spec`: the image or `envFrom` that the resource names. `config`: an edit of a source. */
  readonly subject: (typeof SUBJECTS)[number];
  readonly generation: number;
  /** As it was at the start, so that traffic returns even after the spec has named another. */
  readonly route?: RouteRef | undefined;
  /** A hash of the stable template at the start. */
  readonly template: string;
  /** Under `onConfigChange`, the stamp of each pinned source that the canary runs with. */
  readonly config: StringMap;
  readonly stage: Stage;
  /** From 1. */
  readonly step: number;
  /** The weight that the route is told to have. By replica ratio, the share of the load that the canary is sized for. */
  readonly weight: number;
  /** The pods that all of the app's traffic needs. */
  readonly fullSize?: number | undefined;
  /** As the route's order last had them, so that an ending release needs neither the spec nor the route to steer. */
  readonly backends?: Backends | undefined;
  /** While it ends, the weight that the canary gets back if the stable Deployment has no ready pod. */
  readonly fallback?: number | undefined;
  /** Since when the step has had its weight, or the stage has lasted. */
  readonly since?: number | undefined;
  /** Since when it has waited for pods or for the route. After the promotion, and while it ends, the pods are the stable ones. */
  readonly stuckSince?: number | undefined;
  readonly measuredAt?: number | undefined;
  /** Since when the analysis has had no answer. */
  readonly blindSince?: number | undefined;
  readonly passed?: boolean | undefined;
  readonly measurement?: string | undefined;
  readonly failures?: number | undefined;
  /** Whether the content that it tried has yet to be recorded as rejected. */
  readonly rejects?: boolean | undefined;
  readonly aborted?: Reason | undefined;
}

export interface Status extends Reason {
  readonly phase: Phase;
  readonly step: number;
  /** The share of traffic that the canary really has. */
  readonly weight: number;
  /** The generation whose image or `envFrom` needs no further release. */
  readonly releasedGeneration: number;
  /** The subject of the last release, once it has ended in an abort. */
  readonly abortedSubject?: Release['subject'] | undefined;
  readonly release?: Release | undefined;
  /** What keeps a release from starting. */
  readonly problem?: Reason | undefined;
}

/** Where a release stands after one move of the state machine. */
export interface Move extends Reason {
  readonly phase: Phase;
  readonly release: Release | undefined;
}

export function isClosing({ stage }: Release): boolean {
  return STAGES.indexOf(stage) >= STAGES.indexOf('returning');
}

export function parseStatus(resource: Json): Status {
  const status = object(resource.status);
  const condition = (type: string): Json => objects(status.conditions).find((entry) => entry.type === type) ?? {};
  return {
    phase: PHASES.find((phase) => phase === status.phase) ?? 'Idle',
    ...parseReason(condition('Progressing')),
    step: number(status.step) ?? 0,
    weight: number(status.weight) ?? 0,
    releasedGeneration: number(status.releasedGeneration) ?? 0,
    abortedSubject: SUBJECTS.find((subject) => subject === status.abortedSubject),
    release: isObject(status.release) ? parseRelease(status.release) : undefined,
    problem: condition('Ready').status === 'False' ? parseReason(condition('Ready')) : undefined,
  };
}

/** The status of `resource` as it is to be stored. */
export function formatStatus(resource: Json, status: Status, now: number, upToDate?: Reason): Json {
  const { phase, step, weight, releasedGeneration, abortedSubject, release, problem } = status;
  const observedGeneration = at(resource, 'metadata', 'generation');
  const condition = (type: string, holds: boolean, { reason, message }: Reason): Json => {
    const value = holds ? 'True' : 'False';
    const same = objects(at(resource, 'status', 'conditions')).find((old) => old.type === type && old.status === value);
    const lastTransitionTime = same?.lastTransitionTime ?? timestamp(now);
    return { type, status: value, reason, message, observedGeneration, lastTransitionTime };
  };
  const conditions = [
    condition('Ready', !problem, problem ?? { reason: 'Ready', message: 'nothing is in the way of a release' }),
    condition('Progressing', release !== undefined, status),
    ...(upToDate ? [condition('UpToDate', upToDate.reason === 'UpToDate', upToDate)] : []),
  ];
  const message = (problem ?? status).message;
  return { phase, step, weight, message, observedGeneration, releasedGeneration, abortedSubject, release, conditions };
}

export function timestamp(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+/, '');
}

export function parseBackends({ stable, canary }: Json): Backends {
  return { stable: list(stable).map(text), canary: text(canary) };
}

function parseReason({ reason, message }: Json): Reason {
  return { reason: text(reason), message: text(message) };
}

/** An earlier version recorded unpinned sources too, and an abort must not reject those. */
function pinnedIn(config: StringMap): StringMap {
  return stringMap(config, (source) => parseStamp(config[source] ?? '').pinned);
}

function parseRelease(release: Json): Release {
  const kind = ROUTE_KINDS.find((known) => known === at(release, 'route', 'kind'));
  const stage = STAGES.find((known) => known === release.stage);
  // A stage from a later version: the safe way on is out.
  const unknown = stage ? undefined : { reason: 'UnknownStage', message: 'a later version of Restamp began it' };
  return {
    id: text(release.id),
    subject: release.subject === 'config' ? 'config' : 'spec',
    generation: number(release.generation) ?? 0,
    route: kind && { kind, name: text(at(release, 'route', 'name')) },
    template: text(release.template),
    config: pinnedIn(stringMap(release.config)),
    stage: stage ?? 'returning',
    step: number(release.step) ?? 1,
    weight: number(release.weight) ?? 0,
    fullSize: number(release.fullSize),
    backends: isObject(release.backends) ? parseBackends(release.backends) : undefined,
    fallback: number(release.fallback),
    since: number(release.since),
    stuckSince: number(release.stuckSince),
    measuredAt: number(release.measuredAt),
    blindSince: number(release.blindSince),
    passed: release.passed === true || undefined,
    measurement: text(release.measurement) || undefined,
    failures: number(release.failures),
    rejects: release.rejects === true || undefined,
    aborted: isObject(release.aborted) ? parseReason(release.aborted) : unknown,
  };
}
