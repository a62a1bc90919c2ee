/** Chooses the trial of a staged change, and after a pass the workloads of each round. */
import { windowAt } from '../../core/settings/window.ts';
import { guardOf } from '../../core/stamp/canary-hold.ts';
import { isUnderWay } from '../progress.ts';
import type { Turn } from '../record.ts';
import { canShowPods, givesEvidence, isExposed, type Member } from './member.ts';
import type { Survey } from './survey.ts';

export function turnsInStage(survey: Survey, halted: ReadonlySet<Member>): (member: Member) => Turn {
  const { source, members } = survey;
  const unpassed = [
    ...members.waiting.filter((member) => givesEvidence(member, source)),
    ...members.open,
    ...members.inconclusive,
    ...members.failed.filter(({ rollout, stake }) => rollout?.changes[source] ?? stake.standing === 'rejected'),
  ];
  const lowest = unpassed.reduce((least, member) => Math.min(least, orderOf(member)), Infinity);
  const free = members.waiting
    .filter((member) => orderOf(member) <= lowest && !halted.has(member) && isFree(survey, member))
    .sort((a, b) => orderOf(a) - orderOf(b) || (a.stake.rank < b.stake.rank ? -1 : 1));
  const tried = members.passed.length > 0;
  const chosen = new Set(tried ? nextInLine(survey, free) : [chooseTrial(survey, free)]);
  return (member) => {
    if (orderOf(member) > lowest) return 'order';
    if (chosen.has(member)) return tried ? 'released' : 'trial';
    return tried ? 'in-line' : 'untried';
  };
}

function orderOf({ stake }: Member): number {
  return stake.settings.order ?? 0;
}

/** Admission cannot see another workload's missing config, so it may start no trial. The controller then chooses again. */
function isFree({ seen: { now }, source, content, self }: Survey, member: Member): boolean {
  const { workload, record } = member;
  if (!mayRollAt(member, now)) return false;
  // The copy of a replicated source in another namespace may not hold this content yet.
  const hasCopy = workload.namespace === self.workload.namespace || record?.turns?.get(source)?.content === content;
  return hasCopy || isExposed(member, source);
}

function mayRollAt({ workload, stake, record }: Member, now: number): boolean {
  const { mode, hold, window } = stake.settings;
  if (mode !== 'roll' || hold || guardOf(workload.state) || (window && !windowAt(window, now).open)) return false;
  return !record?.stopped && now >= (record?.refusedRestart?.notBefore ?? 0);
}

function chooseTrial(survey: Survey, free: readonly Member[]): Member | undefined {
  const { seen, fleet, source, self, members } = survey;
  const { waiting, open, inconclusive } = members;
  if (!fleet.complete || open.length > 0 || inconclusive.length >= fleet.haltAfter) return undefined;
  // Only the controller knows which copies of a replicated source have arrived.
  if (!seen.controller && waiting.some(({ workload }) => workload.namespace !== self.workload.namespace))
    return undefined;
  const starting = waiting.find(({ record }) => record?.starting);
  if (starting) return starting;

  const telling = free.filter((member) => givesEvidence(member, source));
  const [first] = telling;
  const level = telling.filter((member) => first && orderOf(member) === orderOf(first));
  const exposed = level.filter((member) => isExposed(member, source));
  const broken = exposed.find(({ rollout }) => !rollout || rollout.failure);
  return broken ?? exposed[0] ?? first ?? chooseWithoutEvidence(survey, free);
}

/**
 * Workloads that are broken already go one at a time, and one of them passes if the change is their fix. After
 * `--halt-after` such trials, only those that have no pod to lose go on.
 */
function chooseWithoutEvidence({ fleet, members }: Survey, free: readonly Member[]): Member | undefined {
  const earlier = members['no-evidence'];
  if (earlier.some(({ rollout }) => !rollout?.failure && !rollout?.inconclusive)) return undefined;
  const exhausted = earlier.length + members.inconclusive.length >= fleet.haltAfter;
  const allowed = free.filter(({ workload }) => !exhausted || workload.progress.available === 0);
  return allowed.find(({ workload }) => canShowPods(workload)) ?? allowed[0];
}

/** Each rollout that completes makes room for one more, so the number under way doubles with each round. */
function nextInLine({ fleet, source, members }: Survey, free: readonly Member[]): Member[] {
  const completed = members.passed.length + members.open.filter(({ record }) => record?.progress?.completed).length;
  const room = Math.min(completed + 1, fleet.cap || Infinity) - members.open.filter(holdsSlot).length;
  const ready = free.filter(({ record }) =>
    [...(record?.turns?.values() ?? [])].every(({ turn }) => turn !== 'untried'),
  );
  const telling = ready.filter((member) => givesEvidence(member, source));
  return [...telling.slice(0, Math.max(room, 0)), ...ready.filter((member) => !givesEvidence(member, source))];
}

export function holdsSlot({ record }: Member): boolean {
  return isUnderWay(record?.progress);
}
