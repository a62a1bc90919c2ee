/** Which of a workload's changes go through its canary. Only a snapshot can keep content from the stable pods. */
import type { SourceId } from '../source/id.ts';
import { canaryHold } from '../stamp/canary-hold.ts';
import { stampOf } from '../stamp/stamp.ts';
import type { Dependency } from './dependencies.ts';
import type { Facts } from './resolver.ts';

type Drifting = Facts & { readonly drift: readonly SourceId[] };

export function staysOnSnapshot({ old }: Facts, { source, pinnable }: Dependency): boolean {
  return pinnable && stampOf(old.stamps, source)?.pinned === true;
}

/** Whether a change to this source must go through a canary. */
export function isGuarded(facts: Facts, dependency: Dependency): boolean {
  return canaryHold(facts.old.state) !== undefined && staysOnSnapshot(facts, dependency);
}

/** Whether a guarded workload is due a rollout for its unpinned sources, which no canary holds up. */
export function bypassesCanary(plan: Drifting): boolean {
  return canaryHold(plan.old.state) !== undefined && unguardedDrift(plan).length > 0;
}

/** The changed sources that the next rollout is for. A rollout that bypasses the canary leaves out the guarded ones. */
export function rollsFor(plan: Drifting): readonly SourceId[] {
  return bypassesCanary(plan) ? unguardedDrift(plan) : plan.drift;
}

/** The changed sources that the next rollout leaves to the canary. */
export function leftToCanary(plan: Drifting): SourceId[] {
  const taken = new Set(rollsFor(plan));
  return plan.drift.filter((source) => !taken.has(source));
}

function unguardedDrift(plan: Drifting): SourceId[] {
  const guarded = new Set(plan.dependencies.filter((each) => isGuarded(plan, each)).map(({ source }) => source));
  return plan.drift.filter((source) => !guarded.has(source));
}
