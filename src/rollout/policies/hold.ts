import { approvalIn, waitingContent } from '../approval.ts';
import { HOLDS, type Hold } from '../../core/stamp/hold.ts';
import { changesPinning, isController, type Policy } from '../policy.ts';
import type { Observation } from '../observation.ts';

/** `restamp.dev/hold` stops every config rollout. Where the controller is not the one asking, so do its stored holds. */
export const hold: Policy = (seen) => {
  if (changesPinning(seen)) return undefined;
  const standing = standingHold(seen);
  if (!standing || (!seen.input.settings.hold && isOpenToReview(seen, standing))) return undefined;
  return { obstacle: 'hold', hold: standing };
};

/**
 * Whether the policies that follow decide afresh. The controller always lets them. Admission does so after an approval,
 * and for a halt once other content waits, since that may be the fix.
 */
function isOpenToReview(seen: Observation, { reason, change }: Hold): boolean {
  if (isController(seen)) return true;
  if (change === undefined) return false;
  const outdated = reason === 'halted' && seen.fleet !== undefined && change !== waitingContent(seen);
  return outdated || approvalIn(seen) !== undefined;
}

/** The hold of the setting, or else the one that the controller stored, which stays until it is evaluated again. */
export function standingHold({ input: { settings }, plan }: Observation): Hold | undefined {
  const stored = plan.old.state.hold;
  // A halt outlives the setting; otherwise lifting the setting would let a client roll halted content.
  if (settings.hold)
    return stored?.reason === 'setting' || stored?.reason === 'halted' ? stored : { reason: 'setting' };
  return stored && settings.mode === 'roll' && HOLDS[stored.reason].liftedBy === 'controller' ? stored : undefined;
}
