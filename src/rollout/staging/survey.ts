import type { SourceId } from '../../core/source/id.ts';
import type { Fleet, Observation } from '../observation.ts';
import type { Member, Role } from './member.ts';

/** All consumers of one change, as the workload that is being decided sees them. */
export interface Survey {
  readonly seen: Observation;
  readonly fleet: Fleet;
  readonly source: SourceId;
  readonly content: string;
  readonly weight: number;
  readonly self: Member;
  readonly members: Readonly<Record<Role, readonly Member[]>>;
}

export function byRole(all: readonly Member[]): Record<Role, Member[]> {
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

/**
 * A trial takes all of its workload's changes, so it waits for the trial of any that outranks its own. That is one which
 * is being tried already, or else one with more consumers. The ranking is total, so no two changes wait for each other.
 */
export function outranks(a: Ranked, b: Ranked): boolean {
  return a.weight === b.weight ? a.source < b.source : a.weight > b.weight;
}

interface Ranked {
  readonly source: SourceId;
  readonly weight: number;
}

export function weightOf(all: readonly Member[]): number {
  return all.some(({ role }) => role === 'open') ? Infinity : all.length;
}
