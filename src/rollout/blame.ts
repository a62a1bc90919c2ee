/** Which change broke which workload. It follows from what the workloads store, so every leader comes to the same count. */
import type { Dependency } from '../core/plan/dependencies.ts';
import { plan } from '../core/plan/plan.ts';
import { resolveSettings, withMatches } from '../core/settings/settings.ts';
import type { SourceId } from '../core/source/id.ts';
import { entryOf, rolloutOf } from '../core/stamp/marks.ts';
import type { Rollout } from '../core/stamp/rollout.ts';
import { isComplete } from '../core/workload/progress.ts';
import type { Workload } from '../core/workload/workload.ts';
import type { Consumer } from './observation.ts';
import type { ControllerObservation } from './policy.ts';
import { isUnderWay } from './progress.ts';

/**
 * The sources to blame if a rollout for `drift` fails. `unfinished` is the rollout that it replaces. Only a workload
 * that was sound can be broken by a change, and one that an earlier change broke stays that change's casualty.
 */
export function suspectsFor(
  { progress }: Workload,
  unfinished: Rollout | undefined,
  drift: readonly SourceId[],
): readonly SourceId[] {
  if (!unfinished || isComplete(progress)) return progress.healthy ? drift : [];
  const { suspects, failure } = unfinished;
  return failure || suspects.length === 0 ? suspects : [...new Set([...suspects, ...drift])];
}

/** Whether a source was rolled back although the workload was broken before the source changed. */
export function wasRejectedInnocently(rollout: Rollout | undefined, source: SourceId): boolean {
  return rollout?.trigger === 'rollback' && rollout.sources.includes(source) && !rollout.suspects.includes(source);
}

/** How many workloads the source's present content has broken, counted up to `enough`. One that rolled back counts too. */
export function countBroken(seen: ControllerObservation, dependency: Dependency, enough: number): number {
  const { source } = dependency;
  // Consumers with the same entry give the same answer, and most have the same.
  const answers = new Map<string, boolean>();
  let count = 0;
  for (const consumer of seen.controller.consumersOf(source)) {
    const charge = chargeAgainst(source, consumer);
    if (!charge) continue;
    const question = JSON.stringify([charge, entryOf(consumer.workload, source)]);
    const broken = answers.get(question) ?? stillHoldsIt(seen, dependency, consumer.workload, charge);
    answers.set(question, broken);
    if (broken && ++count === enough) break;
  }
  return count;
}

/** How many rollouts for a change to the source have yet to succeed or fail. */
export function countUnderWay({ controller }: ControllerObservation, { source }: Dependency): number {
  return [...controller.consumersOf(source)].filter(
    ({ progress }) => isUnderWay(progress) && progress?.rollout.suspects.includes(source),
  ).length;
}

type Charge = 'failed' | 'rejected';

function chargeAgainst(source: SourceId, { workload, progress }: Consumer): Charge | undefined {
  if (source in workload.state.rejected)
    return wasRejectedInnocently(rolloutOf(workload), source) ? undefined : 'rejected';
  return progress?.failure && progress.rollout.suspects.includes(source) ? 'failed' : undefined;
}

/** Whether the source still holds the content that another workload failed on, or rejected. */
function stillHoldsIt(
  { input, controller }: ControllerObservation,
  { source, reading }: Dependency,
  workload: Workload,
  charge: Charge,
): boolean {
  const { drift, marks, dependencies } = plan({
    workload,
    write: { type: 'reconcile' },
    settings: withMatches(resolveSettings(workload, controller.surroundings), [source]),
    readings: new Map(reading && [[source, reading]]),
    keys: input.keys,
  });
  if (charge === 'rejected') return marks.rejected.includes(source);
  return !drift.includes(source) && dependencies.some((each) => each.source === source && each.rolls);
}
