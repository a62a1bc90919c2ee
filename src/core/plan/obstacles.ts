import { canaryHold } from '../stamp/canary-hold.ts';
import type { Obstacle } from './decision.ts';
import { isUnpinnable, type Facts } from './outcomes.ts';
import type { Settings } from '../settings/settings.ts';
import { PIN } from '../stamp/snapshot.ts';
import type { SourceId } from '../source/id.ts';
import { isAbsent } from '../stamp/stamp.ts';
import type { Hold } from '../stamp/state.ts';
import type { Dependency } from './dependencies.ts';
import type { Workload } from '../workload/workload.ts';
import type { Write } from './write.ts';

interface Occasion {
  readonly workload: Workload;
  readonly write: Write;
  readonly settings: Settings;
}

/** What forbids a config rollout now, if anything, and the hold to record meanwhile. */
export function obstacleTo(
  occasion: Occasion,
  facts: Facts,
  drift: readonly SourceId[],
): { obstacle?: Obstacle | undefined; hold?: Hold | undefined } {
  const { write, settings } = occasion;
  const canary = canaryHold(facts.old.state);
  const stored = canary ? undefined : facts.old.state.hold;
  // A canary tries content, so a change of pinning alone passes.
  const guard = facts.pin && drift.length > 0 ? canary : undefined;
  const hold = guard ?? (facts.pin !== facts.old.pin && setsPin(occasion) ? undefined : holdOn(occasion, stored));
  // Where pacing has not judged the drift, its last word stands.
  const standing = hold ?? (write.type === 'reconcile' && settings.mode === 'roll' ? pacedHold(stored) : undefined);
  const fault = faultIn(occasion.workload, facts, drift);
  if (fault) return { obstacle: fault, hold: standing };
  if (hold) return { obstacle: 'hold', hold };
  if (write.type !== 'reconcile') return {};
  if (settings.mode === 'on-apply') return { obstacle: 'mode' };
  return write.wait ? { obstacle: 'wait', hold: standing } : {};
}

export function isUnread({ rolls, values }: Dependency): boolean {
  return rolls !== undefined && values.length === 0;
}

function faultIn(workload: Workload, facts: Facts, drift: readonly SourceId[]): Obstacle | undefined {
  const drifted = facts.dependencies.filter(({ source }) => drift.includes(source));
  if (facts.dependencies.some(({ missing }) => missing) || drifted.some((each) => lostItsFile(workload, each)))
    return 'missing';
  if (facts.dependencies.some(isUnread)) return 'unchecked';
  return drifted.some(({ source, values }) => isUnpinnable(facts, source, values[0])) ? 'unpinnable' : undefined;
}

/** Pods would start, but with an empty directory where a required `subPath` file was. */
function lostItsFile({ unlistedSubPaths }: Workload, { source, uses, values }: Dependency): boolean {
  const mounted = unlistedSubPaths.some(({ candidates }) => candidates.length === 1 && candidates[0] === source);
  return mounted && isAbsent(values[0]) && uses.some((use) => use.via === 'subPath' && !use.optional);
}

/** Turning pinning on or off is the user's own template change, which no hold stops. */
function setsPin({ workload, write }: Occasion): boolean {
  return write.type === 'update' && write.previous.annotations[PIN] !== workload.annotations[PIN];
}

/** A setting's hold lasts as long as the setting. The controller's holds last until the controller lifts them. */
function holdOn({ settings, write }: Occasion, stored: Hold | undefined): Hold | undefined {
  // A halt outlives the setting; otherwise lifting the setting would let a client roll halted content.
  if (settings.hold)
    return stored?.reason === 'setting' || stored?.reason === 'halted' ? stored : { reason: 'setting' };
  return settings.mode === 'roll' ? pacedHold(write.type === 'reconcile' ? write.hold : stored) : undefined;
}

function pacedHold(hold: Hold | undefined): Hold | undefined {
  return hold?.reason === 'setting' || hold?.reason === 'canary' ? undefined : hold;
}
