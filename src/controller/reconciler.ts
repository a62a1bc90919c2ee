import { silence } from '../core/findings/diagnose.ts';
import { text } from '../core/json.ts';
import { plan as makePlan, type Plan } from '../core/plan/plan.ts';
import { formatState, type Hold } from '../core/stamp/state.ts';
import { enumerate } from '../core/text.ts';
import type { Dependency } from '../core/plan/dependencies.ts';
import { assess, type Assessment, type Installation } from '../sources/assess.ts';
import type { Announcer } from './announcer.ts';
import type { Breakage } from './breakage.ts';
import type { Flights, FlightStatus } from './flights.ts';
import type { Gate, Verdict } from './gate.ts';
import type { Stored } from './inventory.ts';
import type { MarksWriter } from './marks-writer.ts';
import type { ControllerMetrics, Staleness } from './metrics.ts';
import type { Pins } from './pins.ts';
import type { Refresher } from './refresher.ts';
import type { Slots } from './slots.ts';
import type { SourceIndex } from './source-index.ts';

export interface Parts {
  readonly installation: Installation;
  readonly sources: SourceIndex;
  readonly slots: Slots;
  readonly flights: Flights;
  readonly breakage: Breakage;
  readonly gate: Gate;
  readonly pins: Pins;
  readonly writer: MarksWriter;
  readonly announcer: Announcer;
  readonly refresher: Refresher;
  readonly metrics: ControllerMetrics;
}

/** What to do about a workload now. */
interface Step {
  readonly assessment: Assessment;
  /** The plan once pacing has had its say. */
  readonly plan: Plan;
  readonly verdict: Verdict | undefined;
  /** When its marks may be written; undefined if they are right as they are. */
  readonly writeAt: number | undefined;
  /** Whether that is now. It is decided once, so that a step cannot fall due after it has skipped confirmation. */
  readonly due: boolean;
  /** The end of a backoff that stands with no drift behind it. */
  readonly pauseEndsAt: number | undefined;
}

const READ_TIMEOUT_MS = 10_000;
const RETRY_UNCHECKED_MS = 3000;

/** Brings one workload in line with its sources. `plan()` says what; this says when, and does it. */
export class Reconciler {
  readonly #parts: Parts;
  readonly #stale = new Map<string, Staleness>();
  /** Workloads whose rollout met a conflict. They keep their slot for the next try, which follows at once. */
  readonly #retrying = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get stale(): Staleness[] {
    return [...this.#stale.values()];
  }

  /** Returns when to look again, unless something happens first. */
  async reconcile(stored: Stored): Promise<number | undefined> {
    const { slots, flights } = this.#parts;
    let queued = false;
    try {
      const flight = await flights.status(stored);
      let step = await this.#look(stored, flight, false);
      // The watches may lag. Nothing is written or said until the API server has confirmed it.
      if (step && (step.due || this.#parts.announcer.hasNews(stored, step.plan)))
        step = await this.#look(stored, flight, true);
      if (!step) {
        this.forget(stored);
        return undefined;
      }
      // One that is queued until a time waits for other rollouts' outcome, and leaves the slots to others meanwhile.
      queued =
        step.verdict?.type === 'hold' && step.verdict.hold.reason === 'queued' && step.verdict.until === undefined;
      return earliest(await this.#act(stored, step, flight), flight?.next);
    } finally {
      if (!queued) slots.withdraw(stored);
      const retrying = this.#retrying.delete(stored.key);
      if (!queued && !retrying && !flights.isFlying(stored.key)) slots.release(stored);
    }
  }

  forget(subject: Pick<Stored, 'key' | 'namespace'>): void {
    const { sources, slots, flights, breakage, gate, pins, writer, announcer, refresher } = this.#parts;
    for (const part of [sources, flights, gate, pins, writer, announcer, refresher]) part.forget(subject.key);
    breakage.forget(subject.key, subject.namespace);
    slots.withdraw(subject);
    slots.release(subject);
    this.#stale.delete(subject.key);
    this.#retrying.delete(subject.key);
  }

  async #look(stored: Stored, flight: FlightStatus | undefined, fresh: boolean): Promise<Step | undefined> {
    const { installation, sources, gate, pins, writer } = this.#parts;
    const write = { type: 'reconcile', finished: flight?.complete, failed: flight?.failure !== undefined } as const;
    const provider = sources.providerFor(stored.key);
    const found = await assess({ ...installation, provider }, stored.workload, write, {
      fresh,
      polled: true,
      deadline: Date.now() + READ_TIMEOUT_MS,
    });
    if (!found) return undefined;
    const assessment = pins.withTrouble(stored, found);
    this.#noteFlight(stored, assessment, flight);

    const now = Date.now();
    if (!restarts(assessment.plan)) writer.restartSettled(stored.key);
    const verdict = gate.judge(stored, assessment, now, writer.retryAt(stored.key, assessment.plan));
    const pacing = verdict?.type === 'hold' ? { hold: verdict.hold } : { wait: true };
    const paced =
      verdict && verdict.type !== 'go'
        ? makePlan({ ...assessment.input, write: { ...write, ...pacing } })
        : assessment.plan;
    return { assessment, verdict, ...this.#schedule(stored, paced, now) };
  }

  #schedule(stored: Stored, paced: Plan, now: number): Omit<Step, 'assessment' | 'verdict'> {
    const { writer } = this.#parts;
    const { state } = stored.workload;
    // A source that flips back to the running value would otherwise cost two writes and an Event with each flip.
    const pauseEndsAt = paced.drift.length === 0 && !restarts(paced) ? pauseEnd(state.hold, now) : undefined;
    const hold = paced.state.hold ?? (pauseEndsAt ? state.hold : undefined);
    const plan = { ...paced, state: { ...paced.state, hold: dated(hold, state.hold, now) } };
    if (!restarts(plan) && formatState(plan.state) === formatState(state)) {
      writer.settled(stored.key);
      return { plan, writeAt: undefined, due: false, pauseEndsAt };
    }
    const urgent = restarts(plan) || plan.state.hold?.reason !== state.hold?.reason;
    const writeAt = writer.readyAt(stored, plan, urgent, now);
    return { plan, writeAt, due: writeAt <= now, pauseEndsAt };
  }

  #noteFlight(stored: Stored, assessment: Assessment, flight: FlightStatus | undefined): void {
    const { breakage, flights, gate } = this.#parts;
    breakage.record(stored.key, assessment, flight?.failure !== undefined && flight.wasHealthy);
    if (flight?.failure) flights.giveUp(stored);
    if (flight?.failure || flight?.endedAt) gate.finished(stored.key, flight.endedAt ?? Date.now());
  }

  async #act(stored: Stored, step: Step, flight: FlightStatus | undefined): Promise<number | undefined> {
    const { pins, writer, announcer, refresher } = this.#parts;
    const { assessment, plan, verdict } = step;
    refresher.observe(stored, assessment);
    if (step.due && restarts(plan)) return this.#roll(stored, step);
    const result = step.due ? await writer.write(stored, plan, false) : undefined;
    if (result === 'outdated') return undefined;
    if (result === 'written') announcer.rebased(stored, plan);

    const tendAt = await pins.repairSnapshots(stored, assessment);
    const refusal = writer.refusal(stored.key);
    const own = [...(refusal ? [refusal] : []), ...pins.findings(stored.key)];
    const findings = silence([...plan.findings, ...own], assessment.input.settings);
    announcer.update(stored, plan, findings, failureNotices(stored, flight));
    this.#noteStaleness(stored.key, plan, refusal !== undefined);
    return earliest(
      tendAt,
      verdict?.type === 'go' ? undefined : verdict?.until,
      result === 'refused' ? Date.now() : result ? undefined : step.writeAt,
      step.pauseEndsAt,
      plan.dependencies.some(needsAnotherRead) ? Date.now() + RETRY_UNCHECKED_MS : undefined,
    );
  }

  async #roll(stored: Stored, { assessment, plan, verdict }: Step): Promise<number | undefined> {
    const { pins, writer, gate, announcer, metrics } = this.#parts;
    if (plan.pin && !(await pins.ensureSnapshots(stored, { ...assessment, plan }))) return Date.now();
    const result = await writer.write(stored, plan, true);
    if (result === 'refused') return Date.now();
    if (result === 'outdated') {
      this.#retrying.add(stored.key);
      return undefined;
    }
    const go = verdict?.type === 'go' ? verdict : undefined;
    if (go) gate.rolled(stored.key, go, Date.now());
    metrics.rolled(go ? 'controller' : 'rollback', go && (Date.now() - go.changedAt) / 1000);
    announcer.rolled(stored, plan);
    this.#stale.delete(stored.key);
    return undefined;
  }

  #noteStaleness(key: string, { drift, rejected, obstacle, state }: Plan, refused: boolean): void {
    if (drift.length + rejected.length === 0) return void this.#stale.delete(key);
    const standing = refused ? undefined : state.hold?.reason;
    const cause = obstacle === 'hold' ? state.hold?.reason : obstacle === 'wait' ? standing : obstacle;
    const since = Date.parse(text(state.hold?.since)) || (this.#stale.get(key)?.since ?? Date.now());
    this.#stale.set(key, {
      reason: cause ?? (refused ? 'refused' : drift.length === 0 ? 'rejected' : undefined),
      since,
    });
  }
}

function restarts({ action }: Plan): boolean {
  return action === 'roll' || action === 'rollback';
}

function needsAnotherRead({ rolls, refreshes, values, reading }: Dependency): boolean {
  return rolls ? values.length === 0 : refreshes !== undefined && reading?.status === 'unchecked';
}

/** When a backoff ends, unless it is over. */
function pauseEnd(hold: Hold | undefined, now: number): number | undefined {
  const until = hold?.reason === 'backoff' ? Date.parse(text(hold.until)) : NaN;
  return until > now ? until : undefined;
}

/** A hold's age counts from the first hold on this drift, whatever the reason was then. */
function dated(hold: Hold | undefined, stored: Hold | undefined, now: number): Hold | undefined {
  if (hold?.reason === 'canary') return hold;
  return hold && { ...hold, since: stored?.since ?? new Date(now).toISOString() };
}

function failureNotices({ workload }: Stored, flight: FlightStatus | undefined): Parameters<Announcer['update']>[3] {
  if (!flight?.failure) return [];
  const message = `After the change to ${enumerate(workload.state.cause ?? [], 600) || 'its config'}, ${flight.failure}`;
  return [{ type: 'Warning', reason: 'RolloutFailed', message }];
}

function earliest(...times: readonly (number | undefined)[]): number | undefined {
  const time = Math.min(...times.map((candidate) => candidate ?? Infinity));
  return Number.isFinite(time) ? time : undefined;
}
