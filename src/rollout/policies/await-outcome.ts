import { countBroken, countUnderWay } from '../blame.ts';
import { controllerPolicy } from '../policy.ts';
import { haltable } from './halt.ts';

const LOOK_AGAIN_MS = 2000;

/** After a change's first failure, no more rollouts start while those under way could be enough to halt it. */
export const awaitOutcome = controllerPolicy((seen) => {
  const { haltAfter } = seen.controller.limits;
  const inDoubt = haltable(seen).some((dependency) => {
    const broken = haltAfter > 0 ? countBroken(seen, dependency, haltAfter) : 0;
    return broken > 0 && broken + countUnderWay(seen, dependency) >= haltAfter;
  });
  return inDoubt ? { obstacle: 'hold', hold: { reason: 'queued' }, until: seen.now + LOOK_AGAIN_MS } : undefined;
});
