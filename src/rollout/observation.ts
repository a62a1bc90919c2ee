/** What `next()` and its policies get to see. */
import type { Plan, PlanInput } from '../core/plan/plan.ts';
import { storedWorkload } from '../core/plan/write.ts';
import type { Dependency } from '../core/plan/dependencies.ts';
import type { Surroundings } from '../core/settings/settings.ts';
import type { SourceId } from '../core/source/id.ts';
import type { Workload } from '../core/workload/workload.ts';
import type { RolloutProgress } from './record.ts';

export interface Observation {
  /** Epoch milliseconds. */
  readonly now: number;
  readonly input: PlanInput;
  readonly plan: Plan;
  /** Undefined for admission and for reports, which rely on the holds that the controller has stored. */
  readonly controller?: ControllerView | undefined;
}

/** What only the leading controller knows. */
export interface ControllerView {
  readonly limits: Limits;
  /** The settings above the workload. They also apply to the other consumers of its sources. */
  readonly surroundings: Surroundings;
  /** Whether the workload has a slot under the cap, or can take one. */
  readonly slotFree: boolean;
  /** Whether new pods of the rollout under way crash-loop. Undefined if the pods were not listed this time. */
  readonly crashLooping: boolean | undefined;
  /** When the controller last saw the source change, or else first read it. */
  changedAt(source: SourceId): number;
  /** The workloads that consume the source, including this one. */
  consumersOf(source: SourceId): Iterable<Consumer>;
}

export interface Limits {
  readonly rolloutDeadlineMs: number;
  /** How many broken workloads halt a change; 0 for never. */
  readonly haltAfter: number;
  readonly replicatedSources: readonly SourceId[];
  readonly deletionGraceMs: number;
}

export interface Consumer {
  readonly workload: Workload;
  readonly progress: RolloutProgress | undefined;
}

/** The workload as the cluster holds it, before any write that is being admitted. */
export function storedIn({ input }: Observation): Workload {
  return storedWorkload(input.workload, input.write);
}

export function drifted({ plan }: Observation): Dependency[] {
  return plan.dependencies.filter(({ source }) => plan.drift.includes(source));
}
