/** The controller's notes on whose turn it is. They let one look at a workload wake exactly those whose turn has changed. */
import type { Workload } from '../../core/workload/workload.ts';
import type { Observation } from '../observation.ts';
import type { RolloutRecord } from '../record.ts';
import { changesIn } from './change.ts';

/**
 * The record with the workload's turns, and the workloads that must be looked at again. Those include the workload
 * itself if `stopped` has changed, because the survey used the old value.
 */
export function noteTurns(
  seen: Observation,
  record: RolloutRecord,
  stopped: boolean,
): { record: RolloutRecord; wake: Workload[] } {
  const changes = changesIn(seen, record);
  if (changes.length === 0 && !record.turns) return { record, wake: [] };
  const { workload } = seen.input;
  const outdated = changes.flatMap(({ dependency: { source }, content, turns }) =>
    [...turns].flatMap(([member, turn]) => {
      const noted = member.record?.turns?.get(source);
      return member.workload !== workload && noted?.content === content && noted.turn !== turn ? [member.workload] : [];
    }),
  );
  const turns = new Map(changes.map(({ dependency, content, turn }) => [dependency.source, { content, turn }]));
  const isUntried = (noted: RolloutRecord['turns']): boolean =>
    [...(noted?.values() ?? [])].some(({ turn }) => turn === 'untried');
  const again =
    changes.length > 0 && (stopped !== (record.stopped ?? false) || (isUntried(record.turns) && !isUntried(turns)));
  return {
    record: { ...record, turns: turns.size > 0 ? turns : undefined, stopped: changes.length > 0 && stopped },
    wake: again ? [workload, ...outdated] : outdated,
  };
}

/** Differs whenever something about the workload changes that another workload's turn may depend on. */
export function standingInChanges({ progress, turns, starting }: RolloutRecord, workload: Workload): string {
  if (!progress && !turns) return '';
  const { rollout, outcome, completed, endedAt } = progress ?? {};
  const watched = [rollout?.stamps, rollout?.failure, rollout?.inconclusive, outcome, completed, endedAt !== undefined];
  return JSON.stringify([watched, [...(turns?.keys() ?? [])], starting, workload.progress.desired > 0]);
}
