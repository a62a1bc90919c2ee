/** Tells which of a workload's findings, holds and failures are new, so that each is announced once. Pure. */
import { reasonForFinding } from '../core/event-reasons.ts';
import { isHeldCode, needsAction, type Finding } from '../core/findings/finding.ts';
import { groupWarnings } from '../core/findings/warnings.ts';
import type { Choice } from '../core/plan/choice.ts';
import { leftToCanary } from '../core/plan/guarded.ts';
import type { Plan } from '../core/plan/plan.ts';
import { HOLDS } from '../core/stamp/hold.ts';
import { stampsId } from '../core/stamp/stamp.ts';
import { formatTime } from '../core/time.ts';
import { describeChanges, nowRunning, type Running } from './changes.ts';
import { failed, inconclusive, type Notice } from './entries.ts';

/** What this leader has announced about a workload. */
export interface Told {
  /** The ids of the conditions that applied at the last look. */
  readonly standing: readonly string[];
  /** The ids of the latest conditions, whether they still apply or not. */
  readonly past: readonly string[];
  readonly running: Running;
}

export interface Situation {
  readonly plan: Plan;
  readonly choice: Choice;
  /** The decision's findings and the controller's own. */
  readonly findings: readonly Finding[];
  readonly now: number;
}

/** Something that is announced when it begins to apply. */
interface Condition {
  readonly id: string;
  /** Undefined if an earlier leader is sure to have announced it. */
  notice(told: Told | undefined): Notice | undefined;
}

type Wording = Pick<Notice, 'type' | 'reason' | 'message'>;

const MOST_FINDINGS = 20;
/** Longer than any Event waits to be sent, and shorter than the hour for which the API server keeps Events. */
const SURELY_SENT_MS = 600_000;

export function hasNews(told: Told | undefined, situation: Situation): boolean {
  return conditionsIn(situation).some(({ id }) => !told?.standing.includes(id));
}

export function news(told: Told | undefined, situation: Situation): { told: Told; notices: Notice[] } {
  const { plan, choice } = situation;
  const conditions = conditionsIn(situation);
  const standing = conditions.map(({ id }) => id);
  return {
    told: {
      standing,
      past: [...new Set([...standing, ...(told?.past ?? [])])].slice(0, 2 * MOST_FINDINGS),
      running: nowRunning(told?.running, plan.dependencies, [...plan.drift, ...choice.rejected]),
    },
    notices: conditions.filter(({ id }) => !told?.standing.includes(id)).flatMap((each) => each.notice(told) ?? []),
  };
}

/**
 * What is remembered once the controller has restarted the workload with this choice. New conditions are left to the next
 * look. Those that have ended are dropped now, or one that is back by the next look would not be announced again.
 */
export function afterRestart(told: Told | undefined, situation: Situation): Told {
  const { plan, choice } = situation;
  const standing = conditionsIn(situation).flatMap(({ id }) => (told?.standing.includes(id) ? [id] : []));
  const running = nowRunning(told?.running, plan.dependencies, [...leftToCanary(plan), ...choice.rejected]);
  return { standing, past: told?.past ?? [], running };
}

function conditionsIn(situation: Situation): Condition[] {
  const { rollout } = situation.choice.state;
  // A failed reload is announced as a finding.
  const failure = rollout?.failure
    ? rollout.failure !== 'reload' && failed(rollout, rollout.failure)
    : rollout?.inconclusive && inconclusive(rollout);
  const findings = groupWarnings(situation.findings.filter(({ code }) => code !== 'pin-changed'))
    .slice(0, MOST_FINDINGS)
    .map(({ finding, message }) => {
      const reason = reasonForFinding(finding.code);
      const type = needsAction(finding) ? 'Warning' : 'Normal';
      return (isHeldCode(finding.code) ? heldCondition : findingCondition)(situation, { type, reason, message });
    });
  return failure ? [...findings, { id: failure.occasion, notice: () => failure }] : findings;
}

/**
 * Every leader gives the first Event of a finding the same name, so the API server refuses a repeat. A finding that has
 * ended and come back needs a new name, so the time goes into that one.
 */
function findingCondition({ now }: Situation, { type, reason, message }: Wording): Condition {
  const id = `${reason} ${message}`;
  return {
    id,
    notice: (told) => ({ type, reason, message, occasion: id + (told?.past.includes(id) ? now : '') }),
  };
}

/** Held config is announced again after each rollout, since it is then another change that is held. */
function heldCondition({ plan, choice, now }: Situation, { type, message, ...fallback }: Wording): Condition {
  const { hold } = choice.state;
  const reason = choice.obstacle === 'hold' && hold ? HOLDS[hold.reason].event : fallback.reason;
  const template = stampsId(choice.stamps);
  const notice = (told: Told | undefined): Notice | undefined => {
    const stored = plan.old.state.hold;
    const inheritedSince = !told && stored?.reason === hold?.reason ? stored?.since : undefined;
    if (inheritedSince !== undefined && now - inheritedSince > SURELY_SENT_MS) return undefined;
    // A dated hold is one episode, however often the content changes meanwhile.
    const held = hold?.since === undefined ? plan.dependencies.filter(({ source }) => plan.drift.includes(source)) : [];
    const episode = JSON.stringify([
      template,
      held.map(({ values, loads }) => (values[0] ?? loads?.[0])?.text),
      formatTime(hold?.since),
    ]);
    const changes = describeChanges(told?.running, plan.dependencies, [...plan.drift, ...choice.rejected]);
    const repeat = inheritedSince !== undefined;
    return { type, reason, message: `${message} (${changes})`, occasion: `${reason} ${message}${episode}`, repeat };
  };
  return { id: `${reason} ${message} ${template}`, notice };
}
