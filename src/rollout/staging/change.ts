/** A change is one new content of one source. This says how far it has come, and whose turn it is. */
import type { Dependency } from '../../core/plan/dependencies.ts';
import { windowAt } from '../../core/settings/window.ts';
import type { SourceId } from '../../core/source/id.ts';
import { contentId, HALT_ON_SOURCE } from '../../core/source/reading.ts';
import { isApproved } from '../../core/stamp/approval.ts';
import { guardOf } from '../../core/stamp/canary-hold.ts';
import { isCurrent, type Coverage } from '../../core/stamp/stamp.ts';
import type { Workload } from '../../core/workload/workload.ts';
import { drifted, storedIn, type Fleet, type Observation } from '../observation.ts';
import { isUnderWay } from '../progress.ts';
import type { RolloutRecord, Turn } from '../record.ts';
import {
  canShowPods,
  givesEvidence,
  isExposed,
  isRunning,
  memberOf,
  namesChange,
  stakeFrom,
  type Member,
  type Role,
} from './member.ts';

export interface Change {
  readonly dependency: Dependency;
  /** The same for all copies of a replicated source that hold this content. */
  readonly content: string;
  readonly staged: boolean;
  /** The turn of the workload that is being decided. */
  readonly turn: Turn;
  /** The turns of all that wait for the change. */
  readonly turns: ReadonlyMap<Member, Turn>;
  /** The workload that tries it now, or is about to. */
  readonly trial: Workload | undefined;
  readonly failed: number;
  readonly underWay: number;
}

interface Survey {
  readonly seen: Observation;
  readonly fleet: Fleet;
  readonly source: SourceId;
  readonly content: string;
  readonly self: Member;
  readonly members: Readonly<Record<Role, readonly Member[]>>;
}

/** Several policies ask about the same observation, and a survey takes time in proportion to the consumers. */
const surveyed = new WeakMap<Observation, readonly Change[]>();

/** The changes that the workload waits for, apart from those that nothing may stage or halt. */
export function changesIn(seen: Observation, record: RolloutRecord): readonly Change[] {
  const known = surveyed.get(seen) ?? haltable(seen).flatMap((each) => surveyChange(seen, record, each) ?? []);
  surveyed.set(seen, known);
  return known;
}

/** The changed sources that neither opt out of halts nor carry an approval of their content. */
export function haltable(seen: Observation): Dependency[] {
  return drifted(seen).filter(
    ({ reading }) =>
      (reading?.status !== 'present' || reading.annotations[HALT_ON_SOURCE] !== 'false') && !isApproved(reading),
  );
}

function surveyChange(seen: Observation, record: RolloutRecord, dependency: Dependency): Change | undefined {
  const { fleet } = seen;
  const { source } = dependency;
  const workload = storedIn(seen);
  const stake = stakeFrom(seen.input, seen.plan, dependency, workload);
  if (!fleet?.haltAfter || !stake) return undefined;
  const self = memberOf({ workload, stake, record }, source);
  const all = [self, ...fleet.others(dependency).map((consumer) => memberOf(consumer, source))];
  const survey = { seen, fleet, source, content: contentId(dependency.reading), self, members: byRole(all) };

  const staged = isStaged(survey, all);
  const { waiting, open, failed } = survey.members;
  const halted = new Set(waiting.filter((member) => isHalted(survey, member, staged)));
  const going = staged ? turnsInStage(survey, halted) : undefined;
  const turns = new Map(waiting.map((each) => [each, halted.has(each) ? 'halted' : (going?.(each) ?? 'go')] as const));
  return {
    dependency,
    content: survey.content,
    staged,
    turn: turns.get(self) ?? 'go',
    turns,
    trial: (open[0] ?? waiting.find((member) => turns.get(member) === 'trial'))?.workload,
    failed: failed.length,
    underWay: open.filter(holdsSlot).length,
  };
}

function byRole(all: readonly Member[]): Record<Role, Member[]> {
  const members: Record<Role, Member[]> = {
    waiting: [],
    open: [],
    passed: [],
    failed: [],
    inconclusive: [],
    'no-evidence': [],
    bystander: [],
  };
  for (const member of all) members[member.role].push(member);
  return members;
}

/** A change stays staged once a workload has taken it as such. A replica that has yet to list the workloads assumes so. */
function isStaged({ fleet, source, members }: Survey, all: readonly Member[]): boolean {
  const running = members.waiting.filter(({ workload }) => isRunning(workload));
  return (
    !fleet.complete ||
    running.length > fleet.haltAfter ||
    running.some(({ stake }) => stake.settings.order !== undefined) ||
    members.passed.length > 0 ||
    all.some(
      ({ role, rollout, stake }) => (role !== 'waiting' && rollout?.changes[source]) || stake.standing === 'rejected',
    )
  );
}

function isHalted({ fleet, source, members: { failed, passed } }: Survey, member: Member, staged: boolean): boolean {
  if (failed.length >= fleet.haltAfter) return true;
  if (passed.length > 0) return false;
  const { hold } = member.workload.state;
  const wasHalted = hold?.reason === 'halted' && hold.cause !== 'loop' && hold.source === source;
  // Deleting the workload that failed is no recovery.
  if (wasHalted && isCurrent(hold.value, member.stake.change)) return true;
  // An edit of a key that the failed workload does not read leaves the bad key in the source.
  const concerns = (casualty: Member): boolean => {
    const tried = casualty.rollout?.changes[source];
    if (tried === undefined && casualty.stake.standing !== 'rejected') return false;
    return wasHalted || namesChange(casualty, tried) || overlap(casualty.stake.keys, member.stake.keys);
  };
  return staged && failed.some(concerns);
}

function overlap(a: Coverage, b: Coverage): boolean {
  return a === 'all' || b === 'all' || a.some((key) => b.includes(key));
}

function turnsInStage(survey: Survey, halted: ReadonlySet<Member>): (member: Member) => Turn {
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

function holdsSlot({ record }: Member): boolean {
  return isUnderWay(record?.progress);
}
