import { approvalIn } from '../approval.ts';
import { HOLDS, type Hold } from '../../core/stamp/hold.ts';
import { changesPinning, isController, type Policy } from '../policy.ts';
import type { Observation } from '../observation.ts';

/** `restamp.dev/hold` stops every config rollout. Where the controller is not the one asking, so do its stored holds. */
export const hold: Policy = (seen) => {
  if (changesPinning(seen)) return undefined;
  const standing = standingHold(seen);
  // The controller evaluates its own holds again, in the policies that follow. An approval names the hold that it lifts.
  const lifted = isController(seen) || (standing?.change !== undefined && approvalIn(seen) !== undefined);
  if (lifted && !seen.input.settings.hold) return undefined;
  return standing && { obstacle: 'hold', hold: standing };
};

/** The hold of the setting, or else the one that the controller stored, which stays until it is evaluated again. */
export function standingHold({ input: { settings }, plan }: Observation): Hold | undefined {
  const stored = plan.old.state.hold;
  // A halt outlives the setting; otherwise lifting the setting would let a client roll halted content.
  if (settings.hold)
    return stored?.reason === 'setting' || stored?.reason === 'halted' ? stored : { reason: 'setting' };
  return stored && settings.mode === 'roll' && HOLDS[stored.reason].liftedBy === 'controller' ? stored : undefined;
}
