import type { StagedHold } from '../../core/stamp/hold.ts';
import { waitingContent } from '../approval.ts';
import type { Observation } from '../observation.ts';
import { approvablePolicy, isController } from '../policy.ts';
import type { Turn } from '../record.ts';
import { changesIn, type Change } from '../staging/change.ts';

/**
 * A staged change goes to one workload first, and to the rest in growing rounds once that one has passed. A restart
 * takes all of a workload's changes, so being chosen for one is enough, and two changes cannot wait for each other.
 */
export const stage = approvablePolicy((seen, record) => {
  const changes = changesIn(seen, record);
  const at = (wanted: Turn): Change | undefined => changes.find(({ turn }) => turn === wanted);
  if (at('trial')) return undefined;
  // Only the controller knows how many rollouts are under way, so admission leaves the rounds to it.
  const inLine = at('released') && isController(seen) ? undefined : (at('in-line') ?? at('released'));
  const change = at('untried') ?? inLine;
  return change && { obstacle: 'hold', hold: stagedBy(seen, change, 'trial') };
});

/** A stored hold on the same content stays as it is, so that the progress of a change costs its waiters no writes. */
export function stagedBy(seen: Observation, { dependency, trial }: Change, cause: StagedHold['cause']): StagedHold {
  const change = waitingContent(seen);
  const stored = seen.plan.old.state.hold;
  if (stored?.reason === 'staged' && stored.change === change && (stored.cause === cause || cause === 'trial'))
    return stored;
  const named = cause === 'trial' && trial?.namespace === seen.input.workload.namespace;
  const name = named ? `${trial.kind.kind.toLowerCase()}/${trial.name}` : undefined;
  return { reason: 'staged', source: dependency.source, cause, trial: name, change };
}
