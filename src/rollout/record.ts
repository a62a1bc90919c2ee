/**
 * What the controller remembers about one workload's rollouts. Times are epoch milliseconds.
 *
 * A new leader starts with `NO_RECORD`. Whatever decides an outcome is also in the workload's state annotation, from
 * which `followRollout` rebuilds it. The rest are timers, which start again and so can only delay an outcome. The
 * exception is `completed`, which is stored only for as long as the bake runs.
 */
import type { SourceId } from '../core/source/id.ts';
import type { Rollout, Streak } from '../core/stamp/rollout.ts';

export interface RolloutRecord {
  /** The config rollout that is being watched. */
  readonly progress?: RolloutProgress | undefined;
  /** The change that waits for its rollout. */
  readonly drift?: Drift | undefined;
  readonly streak?: RecentRollouts | undefined;
  /** The `rolloutId` of the latest rollout that began at admission and that `streak` counts. */
  readonly counted?: string | undefined;
  /** Its turn in each change that it waits for, as of the last look. */
  readonly turns?: ReadonlyMap<SourceId, NotedTurn> | undefined;
  /** Whether it could not roll at the last look even if it were its turn, so that another workload must be chosen. */
  readonly stopped?: boolean | undefined;
  /** Whether the write that starts its rollout is on its way. */
  readonly starting?: boolean | undefined;
  /** The `rolloutId` of the latest restart whose Event has been sent. */
  readonly announced?: string | undefined;
  /** The latest write that restarted nothing. */
  readonly lastWrite?: Attempt | undefined;
  /** The restart that another admission policy refused. It is kept apart, so that storing a hold does not end its pause. */
  readonly refusedRestart?: Attempt | undefined;
}

export const NO_RECORD: RolloutRecord = {};

/** What one change asks of a workload that waits for it. */
export type Turn =
  /** The change is not staged. */
  | 'go'
  /** It goes first. */
  | 'trial'
  /** It waits for a trial to pass. */
  | 'untried'
  /** It waits for workloads with a lower order. */
  | 'order'
  /** A trial has passed, and it waits for its round. */
  | 'in-line'
  /** A trial has passed, and its round has come. */
  | 'released'
  | 'halted';

export interface RolloutProgress {
  /** With this leader's judgement of it, which the state may not hold yet. */
  readonly rollout: Rollout;
  /** When this leader first saw it. */
  readonly startedAt: number;
  /** When it took its slot. A rollout that replaces an unfinished one inherits this, so that no slot is kept for ever. */
  readonly since: number;
  /** The counts of pods as last seen, and when they last moved. */
  readonly counts: string;
  readonly progressedAt: number;
  readonly available: number;
  /** Whether the workload's `ProgressDeadlineExceeded` is still the one that an earlier rollout left. */
  readonly inheritsOverdue: boolean;
  /** What the last list of its pods showed. */
  readonly pods: {
    readonly restarts: number;
    /** Whether they cannot start. Undefined until the lists can tell. */
    readonly stuck: boolean | undefined;
    readonly empty?: boolean;
    readonly listedAt?: number;
  };
  /** Whether all its pods have been new and available at some time, or for a reload, have been called. */
  readonly completed: boolean;
  readonly bakeEndsAt?: number | undefined;
  /** Set once it is watched no more: it has `passed` its bake, or has `finished` and needed none. */
  readonly outcome?: 'passed' | 'finished' | undefined;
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

export interface NotedTurn {
  readonly content: string;
  readonly turn: Turn;
  /** The change's `weight`. */
  readonly weight: number;
  /** When the workload was first seen to wait for this content. */
  readonly since: number;
}
