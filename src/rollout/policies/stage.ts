import type { StagedHold } from '../../core/stamp/hold.ts';
import { waitingContent } from '../approval.ts';
import type { Observation } from '../observation.ts';
import { approvablePolicy, isController } from '../policy.ts';
import type { Turn } from '../record.ts';
import { changesIn, type Change } from '../staging/change.ts';
import { outranks } from '../staging/survey.ts';

/** The look at a workload whose turn has come is caused by another's. This bounds the harm if that should ever fail. */
const LOOK_AGAIN_MS = 300_000;

/**
 * A staged change goes to one workload first, and to the rest in growing rounds once that one has passed. A restart
 * takes all of a workload's changes, so being the trial of one is enough, unless an untried one outranks it.
 */
export const stage = approvablePolicy((seen, record) => {
  const changes = changesIn(seen, record);
  const at = (wanted: Turn): Change[] => changes.filter(({ turn }) => turn === wanted);
  const [trials, released] = [at('trial'), at('released')];
  const untried = at('untried').find((change) => trials.every((trial) => outranks(change, trial)));
  // Only the controller knows how many rollouts are under way, so admission leaves the rounds to it.
  const goes = trials.length > 0 || (released.length > 0 && isController(seen));
  const change = untried ?? (goes ? undefined : (at('in-line')[0] ?? released[0]));
  return change && { obstacle: 'hold', hold: stagedBy(seen, change, 'trial'), until: lookAgainAt(seen, changes) };
});

export function lookAgainAt({ now }: Observation, changes: readonly Change[]): number {
  return Math.min(now + LOOK_AGAIN_MS, ...changes.flatMap(({ until }) => until ?? []));
}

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
