/**
 * What the controller remembers about one workload's rollouts. Times are epoch milliseconds.
 *
 * A new leader starts with `NO_RECORD`. Whatever decides an outcome is also in the workload's state annotation, from
 * which `followRollout` rebuilds it. The rest are timers, which start again and so can only delay an outcome.
 */
import type { Failure, Rollout, Streak } from '../core/stamp/rollout.ts';

export interface RolloutRecord {
  /** The config rollout that the state's `good` field marks as unfinished. */
  readonly progress?: RolloutProgress | undefined;
  /** The change that waits for its rollout. */
  readonly drift?: Drift | undefined;
  readonly streak?: RecentRollouts | undefined;
  /** The `rolloutId` of the latest restart whose Event has been sent. */
  readonly announced?: string | undefined;
  /** The latest write that restarted nothing. */
  readonly lastWrite?: Attempt | undefined;
  /** The restart that another admission policy refused. It is kept apart, so that storing a hold does not end its pause. */
  readonly refusedRestart?: Attempt | undefined;
}

export const NO_RECORD: RolloutRecord = {};

export interface RolloutProgress {
  readonly rollout: Rollout;
  /** When it took its slot. A rollout that replaces an unfinished one inherits this, so that no slot is kept for ever. */
  readonly since: number;
  /** The counts of pods as last seen, and when they last moved. */
  readonly counts: string;
  readonly progressedAt: number;
  /** Whether the workload's `ProgressDeadlineExceeded` is still the one that an earlier rollout left. */
  readonly inheritsOverdue: boolean;
  readonly complete: boolean;
  readonly failure: Failure | undefined;
  /** When it stopped counting against the cap. */
  readonly endedAt: number | undefined;
}

export interface Drift {
  /** Differs whenever the content that would roll does. */
  readonly signature: string;
  readonly firstSeen: number;
  readonly lastChange: number;
}

export interface RecentRollouts extends Streak {
  /** When the latest one completed or failed. */
  readonly finishedAt?: number | undefined;
}

/** A write that is not to be repeated at once. */
export interface Attempt {
  /** A hash of what was written. */
  readonly marks: string;
  /** How often the same was tried before. */
  readonly repeats: number;
  readonly notBefore: number;
  /** Why the write was refused, if it was. */
  readonly refusal?: string | undefined;
}
