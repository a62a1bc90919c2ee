/** Turns the choice for a workload into the controller's actions, and says when to look again. */
import type { Choice } from '../core/plan/choice.ts';
import type { Dependency } from '../core/plan/dependencies.ts';
import { formatState } from '../core/stamp/state.ts';
import { earliest } from '../core/time.ts';
import { writeRetryAt } from './attempts.ts';
import type { Block, ControllerObservation } from './policy.ts';
import { nextJudgement } from './progress.ts';
import type { RolloutRecord } from './record.ts';
import { storedStreakEndsAt } from './stored-rollout.ts';
import { idleBackoffEndsAt } from './upkeep.ts';

export type Action =
  /** Write the decision's marks, which change the template. */
  | { readonly type: 'restart' }
  /** Write the decision's state. A write that is not urgent waits for its turn under a rate limit. */
  | { readonly type: 'store'; readonly urgent: boolean }
  /** Join the queue for a slot under the cap. */
  | { readonly type: 'await-slot' };

const RETRY_UNCHECKED_MS = 3000;

export function actionsFor(
  seen: ControllerObservation,
  record: RolloutRecord,
  choice: Choice,
  block: Block | undefined,
): { record: RolloutRecord; actions: Action[]; requeueAt: number | undefined } {
  const { plan, now } = seen;
  const write = writeFor(seen, choice);
  const pausedUntil = write ? writeRetryAt(record, choice) : 0;
  const awaitsSlot = block?.obstacle === 'hold' && block.awaitsSlot && !choice.restart;
  // A refusal is forgotten once the write that met it is no longer wanted.
  const wantsRestart = choice.restart !== undefined || record.drift !== undefined;
  return {
    record: {
      ...record,
      lastWrite: !write && record.lastWrite?.refusal ? undefined : record.lastWrite,
      refusedRestart: wantsRestart ? record.refusedRestart : undefined,
    },
    actions: [
      ...(write && now >= pausedUntil ? [write] : []),
      ...(awaitsSlot ? [{ type: 'await-slot' } as const] : []),
    ],
    requeueAt: earliest(
      block?.until,
      now < pausedUntil ? pausedUntil : undefined,
      nextJudgement(seen, record),
      idleBackoffEndsAt(seen),
      storedStreakEndsAt(seen, choice.state.rollout),
      plan.dependencies.some(needsAnotherRead) ? now + RETRY_UNCHECKED_MS : undefined,
    ),
  };
}

/** Holds and failures bind admission and the next leader, so they are stored at once. */
function writeFor({ input }: ControllerObservation, { restart, state }: Choice): Action | undefined {
  if (restart) return { type: 'restart' };
  const stored = input.workload.state;
  if (formatState(state) === formatState(stored)) return undefined;
  const urgent = state.hold?.reason !== stored.hold?.reason || state.rollout?.failure !== stored.rollout?.failure;
  return { type: 'store', urgent };
}

function needsAnotherRead({ rolls, refreshes, values, reading }: Dependency): boolean {
  return rolls ? values.length === 0 : refreshes !== undefined && reading?.status === 'unchecked';
}
