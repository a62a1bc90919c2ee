import { approvalIn } from '../approval.ts';
import { controllerPolicy } from '../policy.ts';
import { changesIn } from '../staging/change.ts';

const LOOK_AGAIN_MS = 2000;

/** After a change's first failure, no more rollouts start while those under way could be enough to halt it. */
export const awaitOutcome = controllerPolicy((seen, record) => {
  const { haltAfter } = seen.controller.limits;
  const inDoubt = changesIn(seen, record).some(({ failed, underWay }) => failed > 0 && failed + underWay >= haltAfter);
  if (!inDoubt || approvalIn(seen)) return undefined;
  return { obstacle: 'hold', hold: { reason: 'queued' }, until: seen.now + LOOK_AGAIN_MS };
});
