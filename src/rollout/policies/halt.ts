import type { Dependency } from '../../core/plan/dependencies.ts';
import type { HaltedHold } from '../../core/stamp/hold.ts';
import { isCurrent } from '../../core/stamp/stamp.ts';
import { waitingContent } from '../approval.ts';
import { wholeStamps, type Observation } from '../observation.ts';
import { approvablePolicy } from '../policy.ts';
import { changesIn, haltable } from '../staging/change.ts';

/** A change that has failed its trial, or has broken `--halt-after` workloads, reaches no more. */
export const halt = approvablePolicy((seen, record) => {
  const stored = seen.plan.old.state.hold;
  // The halt of a loop lasts until the source changes again.
  if (stored?.reason === 'halted' && stored.cause === 'loop') {
    const looping = haltable(seen).find(({ source }) => source === stored.source);
    if (looping && isCurrent(stored.value, wholeStamps(seen.input, looping)))
      return { obstacle: 'hold', hold: haltedBy(seen, looping, 'loop') };
  }
  const culprit = changesIn(seen, record).find(({ turn }) => turn === 'halted');
  if (!culprit) return undefined;
  return { obstacle: 'hold', hold: { ...haltedBy(seen, culprit.dependency, 'broken'), failed: culprit.casualties } };
});

export function haltedBy(seen: Observation, dependency: Dependency, cause: HaltedHold['cause']): HaltedHold {
  const [value] = wholeStamps(seen.input, dependency);
  return { reason: 'halted', cause, source: dependency.source, value, change: waitingContent(seen) };
}
