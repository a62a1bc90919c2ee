import { currentValues, type Dependency } from '../../core/plan/dependencies.ts';
import { HALT_ON_SOURCE } from '../../core/source/reading.ts';
import type { HaltedHold } from '../../core/stamp/hold.ts';
import { isCurrent, type Stamp } from '../../core/stamp/stamp.ts';
import { countBroken } from '../blame.ts';
import { drifted, type Observation } from '../observation.ts';
import { controllerPolicy } from '../policy.ts';

/** A change that has broken `--halt-after` workloads reaches no more. The halt lasts until the source changes again. */
export const halt = controllerPolicy((seen) => {
  const { haltAfter } = seen.controller.limits;
  const sources = haltable(seen);
  const stored = seen.plan.old.state.hold;
  if (stored?.reason === 'halted' && (haltAfter > 0 || stored.cause === 'loop')) {
    const unchanged = (each: Dependency): boolean =>
      each.source === stored.source && isCurrent(stored.value, wholeStamps(seen, each));
    if (sources.some(unchanged)) return { obstacle: 'hold', hold: stored };
  }
  const culprit = sources.find((each) => haltAfter > 0 && countBroken(seen, each, haltAfter) >= haltAfter);
  return culprit && { obstacle: 'hold', hold: haltedBy(seen, culprit, 'broken') };
});

/** The changed sources that do not opt out of halts. */
export function haltable(seen: Observation): Dependency[] {
  return drifted(seen).filter(
    ({ reading }) => reading?.status !== 'present' || reading.annotations[HALT_ON_SOURCE] !== 'false',
  );
}

export function haltedBy(seen: Observation, dependency: Dependency, cause: HaltedHold['cause']): HaltedHold {
  return { reason: 'halted', cause, source: dependency.source, value: wholeStamps(seen, dependency)[0] };
}

function wholeStamps({ input }: Observation, dependency: Dependency): Stamp[] {
  return currentValues(input.workload.namespace, dependency, 'all', input.keys);
}
