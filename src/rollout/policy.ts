import type { Obstacle } from '../core/plan/choice.ts';
import type { Hold } from '../core/stamp/hold.ts';
import type { ControllerView, Observation } from './observation.ts';
import type { RolloutRecord } from './record.ts';

/** Why a rollout that is due must not start now. `until` is when to ask again, if no event will say so. */
export type Block =
  /** The hold is stored on the workload, so a client's write cannot roll the change either. */
  | { readonly obstacle: 'hold'; readonly hold: Hold; readonly until?: number; readonly awaitsSlot?: true }
  /** A delay that binds the controller alone. It is neither stored nor announced. */
  | { readonly obstacle: 'wait'; readonly until: number }
  | { readonly obstacle: Exclude<Obstacle, 'hold' | 'wait'>; readonly until?: undefined };

/** A policy is asked only while a rollout is due. It has no side effects, and returns nothing to let the rollout go. */
export type Policy = (seen: Observation, record: RolloutRecord) => Block | undefined;

export interface ControllerObservation extends Observation {
  readonly controller: ControllerView;
}

export function isController(seen: Observation): seen is ControllerObservation {
  return seen.controller !== undefined;
}

/** A policy that needs what only the controller knows. Admission obeys it through the hold that it stores. */
export function controllerPolicy(
  policy: (seen: ControllerObservation, record: RolloutRecord) => Block | undefined,
): Policy {
  return (seen, record) => (isController(seen) ? policy(seen, record) : undefined);
}
