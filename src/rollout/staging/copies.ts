/** The copies of a replicated source get a new content one by one, and a source of the same name may never get it. */
import type { SourceId } from '../../core/source/id.ts';
import type { Member } from './member.ts';

/** How long a change waits for the copy of a workload that should go first. */
const COPY_WAIT_MS = 60_000;

interface Sought {
  readonly source: SourceId;
  readonly content: string;
  readonly self: Member;
}

/** Whether a waiting member's own namespace holds the content. Only the controller knows that of other namespaces. */
export function hasCopy({ source, content, self }: Sought, { workload, record }: Member): boolean {
  return workload.namespace === self.workload.namespace || record?.turns?.get(source)?.content === content;
}

/** The members of the change, and when those whose copy has yet to arrive will be left out of it. */
export function withCopies(
  sought: Sought,
  all: readonly Member[],
  now: number,
): { all: readonly Member[]; until?: number } {
  const lacksCopy = (member: Member): boolean => member.role === 'waiting' && !hasCopy(sought, member);
  if (!all.some(lacksCopy)) return { all };
  const firstSeen = all.reduce((first, { record }) => {
    const noted = record?.turns?.get(sought.source);
    return noted?.content === sought.content ? Math.min(first, noted.since) : first;
  }, now);
  const until = firstSeen + COPY_WAIT_MS;
  return now < until ? { all, until } : { all: all.filter((member) => !lacksCopy(member)) };
}
