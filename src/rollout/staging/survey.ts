import type { SourceId } from '../../core/source/id.ts';
import type { Fleet, Observation } from '../observation.ts';
import type { Member, Role } from './member.ts';

/** All consumers of one change, as the workload that is being decided sees them. */
export interface Survey {
  readonly seen: Observation;
  readonly fleet: Fleet;
  readonly source: SourceId;
  readonly content: string;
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
