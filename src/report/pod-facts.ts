import { at, number, object, objects, text, type Json, type StringMap } from '../core/json.ts';
import { containerStatuses, stampsOfPod } from '../core/pods.ts';
import { findUses, type Use } from '../core/source/uses.ts';
import { meta } from '../kube/resources.ts';

export interface ContainerFacts {
  readonly name: string;
  readonly restarts: number;
  /** When its latest run began, by the node's clock. Undefined while it waits to start. */
  readonly startedAt: number | undefined;
}

/** What reports need of a Pod. Times are epoch milliseconds, to the second. */
export interface PodFacts {
  readonly name: string;
  readonly uid: string;
  readonly version: number;
  /** Differs once any container starts, or starts again. */
  readonly run: string;
  readonly createdAt: number;
  readonly terminating: boolean;
  readonly stamps: StringMap;
  readonly uses: readonly Use[];
  readonly containers: readonly ContainerFacts[];
}

export function timeOf(value: unknown): number | undefined {
  const time = Date.parse(text(value));
  return Number.isFinite(time) ? time : undefined;
}

export function podFacts(pod: Json): PodFacts {
  const spec = object(pod.spec);
  const statuses = new Map(containerStatuses(pod).map((status) => [status.name, status]));
  const containers = [...objects(spec.initContainers), ...objects(spec.containers)].map(({ name }) => {
    const { restartCount, state } = statuses.get(name) ?? {};
    const startedAt = timeOf(at(state, 'running', 'startedAt') ?? at(state, 'terminated', 'startedAt'));
    return { name: text(name), restarts: number(restartCount) ?? 0, startedAt };
  });
  return {
    name: meta(pod, 'name'),
    uid: meta(pod, 'uid'),
    version: Number.parseInt(meta(pod, 'resourceVersion'), 10),
    run: JSON.stringify([meta(pod, 'uid'), containers]),
    createdAt: timeOf(at(pod, 'metadata', 'creationTimestamp')) ?? 0,
    terminating: Boolean(at(pod, 'metadata', 'deletionTimestamp')),
    stamps: stampsOfPod(pod),
    uses: findUses(spec, ['spec']).uses,
    containers,
  };
}
