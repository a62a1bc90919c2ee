import type { Outcome } from './outcomes.ts';

/** What keeps a due rollout from starting. A `wait` binds the controller alone; a `hold` binds clients' writes too. */
export type Obstacle = 'mode' | 'missing' | 'unchecked' | 'unpinnable' | 'hold' | 'wait' | 'too-large' | 'client';

/** The one of a plan's outcomes that the workload gets now. */
export interface Choice extends Outcome {
  /** Set when Restamp restarts the pods for config alone. */
  readonly restart?: 'rollout' | 'rollback' | undefined;
  readonly obstacle?: Obstacle | undefined;
}
