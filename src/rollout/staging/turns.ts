/** The controller's notes on whose turn it is. They let one look at a workload wake exactly those whose turn has changed. */
import type { Workload } from '../../core/workload/workload.ts';
import type { Observation } from '../observation.ts';
import type { RolloutRecord } from '../record.ts';
import { changesIn } from './change.ts';
import { canShowPods } from './member.ts';

/**
 * The record with the workload's turns, and the workloads that must be looked at again. Those include the workload
 * itself if `stopped` or its turn in another change is new, because the survey used the old value.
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
  const turns = new Map(
    changes.map(({ source, content, turn, weight }) => {
      const noted = record.turns?.get(source);
      return [source, { content, turn, weight, since: noted?.content === content ? noted.since : seen.now }];
    }),
  );
  const othersMoved = changes.some(({ source }) =>
    [...(record.turns?.keys() ?? []), ...turns.keys()].some(
      (other) => other !== source && record.turns?.get(other)?.turn !== turns.get(other)?.turn,
    ),
  );
  const again = othersMoved || (changes.length > 0 && stopped !== (record.stopped ?? false));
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
  // With one change, its turn is the result of the others' standing. With more, it bears on the rest of them.
  const waits = [...(turns ?? [])].map(([source, { turn }]) => [source, turns?.size === 1 || turn]);
  return JSON.stringify([watched, waits, starting, canShowPods(workload)]);
}
