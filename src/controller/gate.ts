import { number, text } from '../core/json.ts';
import { HALT_ON_SOURCE } from '../core/source/reading.ts';
import type { Hold } from '../core/stamp/state.ts';
import { currentValues, type Dependency } from '../core/plan/dependencies.ts';
import type { Assessment } from '../sources/assess.ts';
import type { Breakage } from './breakage.ts';
import type { Flights } from './flights.ts';
import type { Stored } from './inventory.ts';
import { backoffAfter, pace, type Drift, type History } from './pacing.ts';
import type { Slots } from './slots.ts';
import type { SourceIndex } from './source-index.ts';

export type Verdict =
  /** A delay that binds the controller alone: a client's write still rolls. */
  | { readonly type: 'wait'; readonly until: number }
  | { readonly type: 'hold'; readonly hold: Hold; readonly until?: number }
  | { readonly type: 'go'; readonly streak: number; readonly echoes: number; readonly changedAt: number };

export interface GateOptions {
  readonly slots: Slots;
  readonly breakage: Breakage;
  readonly flights: Pick<Flights, 'undecided'>;
  readonly sources: Pick<SourceIndex, 'changedAt'>;
  /** How many broken workloads halt a change; 0 for never. */
  readonly haltAfter: number;
  readonly deletionGraceMs: number;
}

const SUSPECT_MS = 2000;

/** Says when a rollout that the plan wants may happen. */
export class Gate {
  readonly #options: GateOptions;
  readonly #drifts = new Map<string, Drift>();
  readonly #histories = new Map<string, History>();

  constructor(options: GateOptions) {
    this.#options = options;
  }

  /** Undefined when the plan wants none. One that was refused asks for no slot until `retryAt`. */
  judge(stored: Stored, assessment: Assessment, now: number, retryAt: number): Verdict | undefined {
    const { plan, input } = assessment;
    if (plan.action !== 'roll') {
      this.#drifts.delete(stored.key);
      return undefined;
    }
    const drifted = plan.dependencies.filter(({ source }) => plan.drift.includes(source));
    const graceEnds =
      this.#latestChange(
        stored,
        drifted.filter(({ reading }) => reading?.status === 'missing'),
      ) + this.#options.deletionGraceMs;
    if (now < graceEnds) {
      this.#drifts.delete(stored.key);
      return { type: 'wait', until: graceEnds };
    }

    const haltable = drifted.filter(
      ({ reading }) => reading?.status !== 'present' || reading.annotations[HALT_ON_SOURCE] !== 'false',
    );
    const halt = this.#halt(stored, assessment, haltable);
    if (halt) {
      // What ends a halt is a new change, with a settle of its own.
      this.#drifts.delete(stored.key);
      return { type: 'hold', hold: halt };
    }

    const drift = this.#drift(stored, drifted, plan.dependencies);
    const next = pace(
      drift,
      this.#history(stored, input.settings.settleMs, haltable.length > 0),
      input.settings.settleMs,
      now,
    );
    if (next.type === 'settle') return { type: 'wait', until: next.until };
    if (next.type === 'loop') return { type: 'hold', hold: halted('loop', assessment, haltable[0]) };
    if (next.type === 'backoff') {
      const hold = { reason: 'backoff', until: new Date(next.until).toISOString(), streak: next.streak };
      return { type: 'hold', hold, until: next.until };
    }
    if (haltable.some((dependency) => this.#isSuspect(assessment, dependency))) {
      return { type: 'hold', hold: { reason: 'queued' }, until: now + SUSPECT_MS };
    }
    if (now < retryAt) return { type: 'wait', until: retryAt };
    // A template that no pod gets by itself is no rollout, and needs no slot.
    const free = stored.workload.strategy.manual !== undefined || this.#options.slots.request(stored);
    return free ? { ...next, changedAt: drift.firstSeen } : { type: 'hold', hold: { reason: 'queued' } };
  }

  rolled(key: string, { streak, echoes }: Pick<History, 'streak' | 'echoes'>, now: number): void {
    this.#drifts.delete(key);
    this.#histories.set(key, { rolledAt: now, streak, echoes });
  }

  finished(key: string, finishedAt: number): void {
    const history = this.#histories.get(key);
    if (history && history.finishedAt === undefined) this.#histories.set(key, { ...history, finishedAt });
  }

  forget(key: string): void {
    this.#drifts.delete(key);
    this.#histories.delete(key);
  }

  #drift(stored: Stored, drifted: readonly Dependency[], all: readonly Dependency[]): Drift {
    const signature = drifted.map(({ source, values }) => `${source}=${values[0]}`).join();
    const known = this.#drifts.get(stored.key);
    if (known?.signature === signature) return known;
    // Any source may be the news: one that was missing can free the drift of another.
    const lastChange = this.#latestChange(
      stored,
      all.filter(({ reading }) => reading),
    );
    const drift = { signature, firstSeen: known?.firstSeen ?? lastChange, lastChange };
    this.#drifts.set(stored.key, drift);
    return drift;
  }

  #latestChange({ namespace }: Stored, dependencies: readonly Dependency[]): number {
    return Math.max(...dependencies.map(({ source }) => this.#options.sources.changedAt(namespace, source)));
  }

  /** A halt lasts until the source's content changes, so it needs no memory of why it began. */
  #halt({ workload: { state } }: Stored, assessment: Assessment, haltable: readonly Dependency[]): Hold | undefined {
    const { hold } = state;
    const { haltAfter, breakage } = this.#options;
    const stillHalted = (dependency: Dependency): boolean =>
      dependency.source === hold?.source && wholeValues(assessment, dependency).includes(text(hold.value));
    if (hold?.reason === 'halted' && (haltAfter > 0 || hold.cause === 'loop') && haltable.some(stillHalted))
      return hold;
    const culprit = haltable.find((dependency) => haltAfter > 0 && breakage.count(assessment, dependency) >= haltAfter);
    return culprit && halted('broken', assessment, culprit);
  }

  /** After a first failure, the rollouts under way may be enough to halt the change. No more start until they tell. */
  #isSuspect(assessment: Assessment, dependency: Dependency): boolean {
    const { haltAfter, breakage, flights } = this.#options;
    const broken = haltAfter > 0 ? breakage.count(assessment, dependency) : 0;
    return (
      broken > 0 && broken + flights.undecided(assessment.input.workload.namespace, dependency.source) >= haltAfter
    );
  }

  /** A new leader takes up a backoff from the hold. */
  #history({ key, workload: { state } }: Stored, settleMs: number, mayHalt: boolean): History | undefined {
    const streak = number(state.hold?.streak) ?? 0;
    const until = Date.parse(text(state.hold?.until));
    if (!this.#histories.has(key) && state.hold?.reason === 'backoff' && Number.isFinite(until)) {
      const pause = backoffAfter(streak, settleMs);
      this.#histories.set(key, { rolledAt: Math.min(until - pause, Date.now()), streak, echoes: 0 });
    }
    const history = this.#histories.get(key);
    return history && (mayHalt ? history : { ...history, echoes: 0 });
  }
}

function halted(cause: 'loop' | 'broken', assessment: Assessment, dependency: Dependency | undefined): Hold {
  return {
    reason: 'halted',
    cause,
    source: dependency?.source,
    value: dependency && wholeValues(assessment, dependency)[0],
  };
}

function wholeValues({ input }: Assessment, dependency: Dependency): string[] {
  return currentValues(input.workload.namespace, dependency, 'all', input.keys);
}
