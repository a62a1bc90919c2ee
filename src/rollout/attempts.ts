/** Keeps the controller from repeating a write at once, whether it was refused or something keeps undoing it. */
import { warning, type Finding } from '../core/findings/finding.ts';
import { retryPause } from '../core/retry.ts';
import type { Marks } from '../core/stamp/marks.ts';
import { formatRollout } from '../core/stamp/rollout.ts';
import { shortHash, stampsId } from '../core/stamp/stamp.ts';
import { formatState } from '../core/stamp/state.ts';
import type { Attempt, RolloutRecord } from './record.ts';

const RETRIES = { firstMs: 2000, longestMs: 600_000 };

export interface WriteResult {
  readonly marks: Marks;
  readonly restarts: boolean;
  /** Why the write was refused, if it was. */
  readonly refusal?: string | undefined;
}

export function afterWrite(record: RolloutRecord, result: WriteResult, now: number): RolloutRecord {
  const { marks, restarts, refusal } = result;
  if (restarts && refusal)
    return { ...record, refusedRestart: attempt(record.refusedRestart, templateId(marks), refusal, now) };
  const lastWrite = attempt(record.lastWrite, marksId(marks), refusal, now);
  return { ...record, lastWrite, refusedRestart: restarts ? undefined : record.refusedRestart };
}

/** When a restart with these marks may be tried again; 0 unless it was refused. */
export function restartRetryAt({ refusedRestart }: RolloutRecord, marks: Marks): number {
  return refusedRestart && refusedRestart.marks === templateId(marks) ? refusedRestart.notBefore : 0;
}

/** When these marks may be written; 0 unless the same write was the last one. */
export function writeRetryAt(record: RolloutRecord, marks: Marks): number {
  const { lastWrite } = record;
  return Math.max(lastWrite?.marks === marksId(marks) ? lastWrite.notBefore : 0, restartRetryAt(record, marks));
}

export function refusalFindings({ refusedRestart, lastWrite }: RolloutRecord): Finding[] {
  const problem = (refusedRestart ?? lastWrite)?.refusal;
  const fix = 'let that policy pass the write; Restamp tries again';
  return problem ? [warning('cannot-adopt', { subject: 'left as it is', problem, fix })] : [];
}

function attempt(before: Attempt | undefined, marks: string, refusal: string | undefined, now: number): Attempt {
  const repeats = before?.marks === marks ? before.repeats + 1 : 0;
  return { marks, repeats, notBefore: now + retryPause(RETRIES, repeats), refusal };
}

function templateId({ stamps, pin }: Marks): string {
  return `${stampsId(stamps)}/${pin ?? ''}`;
}

/** Leaves out the hold's times and the generation, which differ from one attempt to the next. */
function marksId(marks: Marks): string {
  const { hold, rollout, ...state } = marks.state;
  const outline = [hold?.reason, hold?.change, rollout && formatRollout({ ...rollout, generation: undefined })];
  return shortHash(JSON.stringify([templateId(marks), formatState(state), outline]), 16);
}
