import type { Finding } from '../core/findings/finding.ts';
import type { Plan } from '../core/plan/plan.ts';
import type { SourceId } from '../core/source/id.ts';
import { shortHash } from '../core/stamp/stamp.ts';
import { enumerate } from '../core/text.ts';
import type { Dependency } from '../core/plan/dependencies.ts';
import { groupWarnings } from '../core/findings/warnings.ts';
import type { Event, EventRecorder } from '../kube/events.ts';
import { referenceTo, type Stored } from './inventory.ts';

type Digests = ReadonlyMap<string, string>;
type Notice = Omit<Event, 'occasion'>;

interface Told {
  readonly notices: ReadonlySet<string>;
  /** The latest notices of this term, whether they still apply or not. */
  readonly past: readonly string[];
  /** The stamps of the last rollout that needs no further Event. */
  readonly stamps: string;
  /** What each source held when the workload last ran it, to name the keys that change. */
  readonly running: ReadonlyMap<SourceId, Digests>;
}

const HOLD_REASONS: ReadonlyMap<string, Pick<Event, 'type' | 'reason'>> = new Map([
  ['queued', { type: 'Normal', reason: 'RolloutQueued' }],
  ['backoff', { type: 'Warning', reason: 'RolloutBackoff' }],
  ['halted', { type: 'Warning', reason: 'RolloutHalted' }],
]);
const NO_DIGESTS: Digests = new Map();
const MOST_NOTICES = 20;

/** Tells a workload's users what happened, once: an Event for each rollout, hold and new finding. */
export class Announcer {
  readonly #recorder: EventRecorder;
  readonly #onClientRollout: () => void;
  readonly #told = new Map<string, Told>();

  constructor(recorder: EventRecorder, onClientRollout: () => void) {
    this.#recorder = recorder;
    this.#onClientRollout = onClientRollout;
  }

  hasNews(stored: Stored, plan: Plan): boolean {
    const told = this.#told.get(stored.key);
    return (
      isUntoldRollout(stored, told) || noticesOf(plan, plan.findings).some((notice) => !told?.notices.has(idOf(notice)))
    );
  }

  /** Announces what is new since the last call. `findings` are the plan's and the controller's own. */
  update(stored: Stored, plan: Plan, findings: readonly Finding[], extra: readonly Notice[]): void {
    const told = this.#told.get(stored.key);
    if (isUntoldRollout(stored, told)) {
      this.#onClientRollout();
      this.send(
        stored,
        'ConfigRollout',
        `Rolling out with a write to the workload: ${this.#changes(stored, plan, stored.workload.state.cause ?? [])}`,
      );
    }
    const notices = [...noticesOf(plan, findings), ...extra];
    for (const notice of notices.filter((candidate) => !told?.notices.has(idOf(candidate)))) {
      const held = notice.message.startsWith('[config-held]');
      if (held && !told && isInheritedHold(stored, plan)) continue;
      // Only a recurrence gets a name with a time in it. The API server then refuses a new leader's repeat of the rest.
      const episode = held ? heldEpisode(plan) : told?.past.includes(idOf(notice)) ? String(Date.now()) : '';
      const message = held
        ? `${notice.message} (${this.#changes(stored, plan, [...plan.drift, ...plan.rejected])})`
        : notice.message;
      this.#recorder.record(referenceTo(stored), { ...notice, message, occasion: idOf(notice) + episode });
    }
    this.#remember(stored.key, stored.workload.stamps, plan, new Set(notices.map(idOf)), plan.drift);
  }

  /** After the controller's own patch has succeeded. */
  rolled(stored: Stored, plan: Plan): void {
    const cause = plan.drift.length > 0 ? this.#changes(stored, plan, plan.drift) : 'the pinning changed';
    if (plan.action === 'roll') this.send(stored, 'ConfigRollout', `Rolling out: ${cause}`);
    else
      this.send(
        stored,
        'ConfigRolledBack',
        `Returning to the last good config, as the change to ${enumerate(plan.rejected, 700)} failed`,
        'Warning',
      );
    const notices = [...(this.#told.get(stored.key)?.notices ?? [])].filter((id) => !id.includes('[config-held]'));
    this.#remember(stored.key, plan.stamps, plan, new Set(notices), []);
  }

  /** After the controller has recorded a new base. */
  rebased(stored: Stored, { keyLost = [] }: Plan): void {
    if (keyLost.length === 0) return;
    const message = `The checksum key of ${enumerate(keyLost, 600)} is gone, so a change at the same time would be missed; restart the workload if there was one`;
    this.send(stored, 'ChecksumKeyLost', message, 'Warning');
  }

  send(stored: Stored, reason: string, message: string, type: Event['type'] = 'Normal'): void {
    this.#recorder.record(referenceTo(stored), {
      type,
      reason,
      message,
      occasion: message + stored.resourceVersion + String(Date.now()),
    });
  }

  forget(key: string): void {
    this.#told.delete(key);
  }

  #remember(
    key: string,
    stamps: Plan['stamps'],
    plan: Plan,
    notices: ReadonlySet<string>,
    drift: readonly SourceId[],
  ): void {
    const { running: before, past: earlier = [] } = this.#told.get(key) ?? {};
    const past = [...new Set([...notices, ...earlier])].slice(0, 2 * MOST_NOTICES);
    const running = plan.dependencies.flatMap((dependency) => {
      const { source, missing } = dependency;
      const digests =
        (drift.includes(source) || plan.rejected.includes(source) || missing ? undefined : digestsOf(dependency)) ??
        before?.get(source);
      return digests ? [[source, digests] as const] : [];
    });
    this.#told.set(key, { notices, past, stamps: stampsId(stamps), running: new Map(running) });
  }

  #changes({ key }: Stored, { dependencies }: Plan, sources: readonly SourceId[]): string {
    const running = this.#told.get(key)?.running;
    const changes = dependencies
      .filter(({ source }) => sources.includes(source))
      .map((dependency) => describeChange(dependency, running?.get(dependency.source)));
    return enumerate(changes, 700) || 'config changed';
  }
}

function isUntoldRollout({ workload }: Stored, told: Told | undefined): boolean {
  return told !== undefined && workload.state.good !== undefined && told.stamps !== stampsId(workload.stamps);
}

function heldEpisode({ dependencies, drift, stamps, state }: Plan): string {
  const values = dependencies.filter(({ source }) => drift.includes(source)).map((dependency) => dependency.values[0]);
  return JSON.stringify([stampsId(stamps), values, state.hold?.since]);
}

/** Only a leader dates a hold, and it announces the hold as it does so. */
function isInheritedHold({ workload: { state } }: Stored, plan: Plan): boolean {
  return state.hold?.since !== undefined && state.hold.reason === plan.state.hold?.reason;
}

function stampsId(stamps: Plan['stamps']): string {
  return shortHash(JSON.stringify(Object.entries(stamps).sort(([a], [b]) => (a < b ? -1 : 1))), 16);
}

function digestsOf({ reading }: Dependency): Digests | undefined {
  return reading?.status === 'present' ? reading.digests : reading?.status === 'missing' ? NO_DIGESTS : undefined;
}

function describeChange(dependency: Dependency, before: Digests | undefined): string {
  const { source, reading, rolls } = dependency;
  const now = digestsOf(dependency);
  if (reading?.status === 'missing') return `${source} was deleted`;
  if (!before || !now) return `${source} changed`;
  const keys = [...new Set([...before.keys(), ...now.keys()])]
    .filter((key) => before.get(key) !== now.get(key) && (rolls === 'all' || rolls?.includes(key)))
    .sort();
  return keys.length > 0
    ? `${source} changed in ${keys.length > 1 ? 'keys' : 'key'} ${enumerate(keys, 120)}`
    : `${source} changed`;
}

function noticesOf({ state, obstacle }: Plan, findings: readonly Finding[]): Notice[] {
  return groupWarnings(findings.filter(({ code }) => code !== 'pin-changed'))
    .slice(0, MOST_NOTICES)
    .map(({ finding: { code }, message }) => {
      const reason = code.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase());
      const held = code === 'config-held' && obstacle === 'hold';
      const hold = held && (HOLD_REASONS.get(state.hold?.reason ?? '') ?? { reason: 'RolloutHeld' });
      return { type: 'Warning', reason, message, ...hold };
    });
}

function idOf({ reason, message }: Notice): string {
  return `${reason} ${message}`;
}
