import { canaryHold } from '../../core/stamp/canary-hold.ts';
import type { Policy } from '../policy.ts';

/** A CanaryDeployment that guards the workload tries new content first. A change of pinning alone is no new content. */
export const canary: Policy = ({ plan }) => {
  const hold = canaryHold(plan.old.state);
  return hold && plan.pin && plan.drift.length > 0 ? { obstacle: 'hold', hold } : undefined;
};
