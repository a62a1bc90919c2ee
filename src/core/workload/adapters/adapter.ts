import { at, number, text, type FieldPath, type Json } from '../../json.ts';

/** A workload's status, in the same terms for every kind. It may speak of an earlier spec. */
export interface Status {
  /** Whether it speaks of the current spec. */
  readonly observed: boolean;
  readonly desired: number;
  readonly updated: number;
  readonly available: number;
  /** How many pods of older templates have yet to be replaced. */
  readonly outdated: number;
  /** Set when the workload reports no counts, and so gives nothing to wait for. */
  readonly silent?: boolean;
  /** Set while the rollout waits at a pause of its own. */
  readonly pause?: { readonly allAvailable: boolean } | undefined;
  readonly aborted?: boolean;
  /** How long it may have new pods and none available. Set only while that is so and its controller keeps no deadline. */
  readonly unenforcedDeadlineMs?: number | undefined;
}

/** Names the Deployment from which an object takes its pod template. */
export interface TemplateRef {
  readonly deployment: string;
  /** The generation of that Deployment which the object's status speaks of. */
  readonly seenGeneration: number | undefined;
}

export interface StrategyTrait {
  /** For messages only. */
  readonly description: string;
  readonly path: FieldPath;
}

export interface ManualTrait extends StrategyTrait {
  /** With `in-place`, running pods get a new stamp and do not restart. */
  readonly type: 'paused' | 'on-delete' | 'partition' | 'in-place';
}

/** What is particular to one kind of workload. */
export interface Adapter {
  /** The field of `spec` that holds the update strategy. */
  readonly strategyField: 'strategy' | 'updateStrategy';
  /** Set when the cluster's nodes, and not `spec.replicas`, decide how many pods there are. */
  readonly runsOnEveryNode?: boolean;
  /** Set when a pod must stop before its replacement can start. */
  readonly stopsPodFirst?: boolean;
  status(resource: Json): Status;
  /** What keeps a new stamp from restarting every pod, beyond what the built-in kinds have. */
  manual?(spec: Json): ManualTrait | undefined;
  /** Only for a kind that can run a Deployment's template in place of one of its own. */
  templateRef?(resource: Json): TemplateRef | undefined;
}

/** Kubernetes leaves out a count that is zero. */
export function count(resource: Json, field: string): number {
  return number(at(resource, 'status', field)) ?? 0;
}

/** A generation in the status, which some kinds keep as a string. Undefined if there is none. */
export function generationAt(resource: Json, field: string): number | undefined {
  const value = at(resource, 'status', field);
  const generation = number(value) ?? Number(text(value) || NaN);
  return Number.isNaN(generation) ? undefined : generation;
}

/** Whether the status speaks of the current spec. Undefined if the status does not say. */
export function isObserved(resource: Json): boolean | undefined {
  const generation = generationAt(resource, 'observedGeneration');
  return generation === undefined ? undefined : generation >= (number(at(resource, 'metadata', 'generation')) ?? 0);
}

/** Reads a status that has the fields of a Deployment's. */
export function replicaStatus(resource: Json): Status {
  const updated = count(resource, 'updatedReplicas');
  return {
    observed: isObserved(resource) ?? false,
    desired: number(at(resource, 'spec', 'replicas')) ?? 1,
    updated,
    available: count(resource, 'availableReplicas'),
    outdated: Math.max(0, count(resource, 'replicas') - updated),
  };
}
