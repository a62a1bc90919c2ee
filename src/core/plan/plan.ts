import { compareToBaseline, type Marks } from './baseline.ts';
import { canaryHold } from '../stamp/canary-hold.ts';
import type { Decision } from './decision.ts';
import { diagnose } from '../findings/diagnose.ts';
import type { Finding } from '../findings/finding.ts';
import { changedKeys, type StringMap } from '../json.ts';
import { isUnread, obstacleTo } from './obstacles.ts';
import { adoptRestored, DROP, isUnpinnable, keep, revert, roll, stamp, type Facts } from './outcomes.ts';
import { isStamping, type Settings } from '../settings/settings.ts';
import type { PinLevel, Unpinnable } from '../stamp/snapshot.ts';
import type { Readings } from '../source/reading.ts';
import { isPinned, stampKey, type Keyring } from '../stamp/stamp.ts';
import { ACCEPTED, formatState, STATE } from '../stamp/state.ts';
import { findDependencies, type Dependency } from './dependencies.ts';
import { annotationBytes, type Workload } from '../workload/workload.ts';
import { isUndo, type Write } from './write.ts';

export interface PlanInput {
  readonly workload: Workload;
  readonly write: Write;
  readonly settings: Settings;
  readonly readings: Readings;
  /** Without a key, Secrets count as unchecked. */
  readonly keys: Keyring | undefined;
  readonly unpinnable?: Unpinnable | undefined;
}

export interface Plan extends Decision {
  /** The stamp annotations that differ from those stored before. */
  readonly stampsChanged: readonly string[];
  readonly dependencies: readonly Dependency[];
  readonly findings: readonly Finding[];
}

/** Kubernetes refuses an object or a template whose annotations take more. */
const ANNOTATION_LIMIT = 256 * 1024;

/** The one decision. The webhook, the controller and the reports all call it. */
export function plan(input: PlanInput): Plan {
  const { workload, settings, write, unpinnable = new Map<string, string>() } = input;
  const old = storedMarks(input);
  const pin = pinLevel(input, old);
  const dependencies = findDependencies(
    input,
    pin,
    pin !== undefined || old.pin !== undefined || settings.pin !== undefined,
  );
  const facts = { old, dependencies, pin, unpinnable };
  const undo = isUndo(workload, write, dependencies);
  const wanted = keepingCanaryHold(decide(input, facts, undo), old);
  const decision: Decision = fits(workload, wanted)
    ? wanted
    : { ...(fits(workload, old) ? keep(old) : DROP), obstacle: 'too-large' };
  return {
    ...decision,
    stampsChanged: changedKeys(old.stamps, decision.stamps),
    dependencies,
    findings: diagnose({ ...facts, workload, write, settings, decision, undo }),
  };
}

function decide(input: PlanInput, facts: Facts, undo: boolean): Decision {
  const { workload, write } = input;
  const stamping = isStamping(input.settings.mode);
  if (workload.kind.runsToCompletion) return keep(workload);

  if (write.type === 'create') {
    if (!stamping) return keep(workload);
    return workload.restored ? adoptRestored(facts) : stamp(facts);
  }

  // An undo that is not pinned has no row of its own: changed template or not, its pods get current config.
  const templateChanged = write.type === 'update' && write.templateChanged;
  if (undo && stamping && facts.pin && (templateChanged || bringsSnapshots(facts, workload.stamps))) {
    return revert(facts, workload.stamps, 'undo');
  }

  if (templateChanged) return stamping ? stamp(facts) : DROP;

  const decision = sameTemplate(input, facts);
  return rollBack(input, facts, decision) ?? decision;
}

function sameTemplate(input: PlanInput, facts: Facts): Decision {
  const { old, dependencies } = facts;
  const { state, ...found } = compareToBaseline(old, dependencies, input.settings.patterns);
  const { drift } = found;
  if (!isStamping(input.settings.mode)) {
    return {
      ...keep(old),
      state: { ...old.state, hold: undefined },
      drift,
      obstacle: drift.length > 0 ? 'mode' : undefined,
    };
  }

  // The baseline equals current, or there is no comparable one: keep the stamps, and record current as base.
  if (drift.length === 0 && facts.pin === old.pin) {
    return { ...keep(old), ...found, state: { ...state, hold: dependencies.some(isUnread) ? state.hold : undefined } };
  }

  // Drift, or pinning turned on or off: new stamps, unless something forbids it.
  const { obstacle, hold } = obstacleTo(input, facts, drift);
  return obstacle ? { ...keep(old), ...found, state: { ...state, hold }, obstacle } : roll(facts, drift);
}

/** A config rollout that failed returns to the stamps before it, unless newer content is about to roll anyway. */
function rollBack({ write, settings }: PlanInput, facts: Facts, { action, obstacle }: Decision): Decision | undefined {
  const { good } = facts.old.state;
  const asked =
    write.type === 'reconcile' && write.failed && settings.rollsBack && isStamping(settings.mode) && !settings.hold;
  if (!asked || !good || !facts.pin || action === 'roll' || obstacle === 'wait' || !bringsSnapshots(facts, good))
    return undefined;
  return facts.dependencies.some(isUnread) ? undefined : { ...revert(facts, good, 'failure'), action: 'rollback' };
}

/** It stands until its CanaryDeployment lifts it, or the workload is pinned no more. */
function keepingCanaryHold(decision: Decision, old: Marks): Decision {
  const hold = canaryHold(old.state);
  if (!hold || (!decision.pin && !canaryHold(decision.state))) return decision;
  return { ...decision, state: { ...decision.state, hold: decision.pin && hold } };
}

/** Whether these stamps name other snapshots than the template does, that are still to be had. */
function bringsSnapshots(facts: Facts, stamps: StringMap): boolean {
  return facts.dependencies.some(({ source, pinnable }) => {
    const key = stampKey(source);
    const other = stamps[key];
    return pinnable && isPinned(other) && other !== facts.old.stamps[key] && !isUnpinnable(facts, source, other);
  });
}

/** `kubectl replace` drops our marks and `rollout undo` brings old copies, so only the stored ones count. */
function storedMarks({ workload, write, settings }: PlanInput): Marks {
  const { stamps, pin, state } = write.type === 'update' ? write.previous : workload;
  const landed = write.type === 'reconcile' && write.finished && { good: undefined, cause: undefined };
  const accepted = settings.accept && {
    rejected: Object.fromEntries(Object.keys(state.rejected).map((source) => [source, ACCEPTED])),
  };
  return { stamps, pin, state: { ...state, ...landed, ...accepted } };
}

/** A workload whose snapshots cannot be made stays pinned as it was. */
function pinLevel({ workload, write, settings, unpinnable }: PlanInput, old: Marks): PinLevel | undefined {
  if (!settings.pin || workload.unfitToPin || !isStamping(settings.mode)) return undefined;
  const before = write.type === 'create' && !workload.restored ? undefined : old.pin;
  return settings.pin === 'unreadable' || (unpinnable?.size && before !== 'all') ? before : settings.pin;
}

function fits({ annotationBytes: taken }: Workload, { stamps, state }: Marks): boolean {
  const stored = formatState(state);
  return (
    taken.template + annotationBytes(stamps) <= ANNOTATION_LIMIT &&
    taken.workload + annotationBytes(stored ? { [STATE]: stored } : {}) <= ANNOTATION_LIMIT
  );
}
