import { bypassesCanary } from '../../core/plan/guarded.ts';
import { canaryHold } from '../../core/stamp/canary-hold.ts';
import type { Policy } from '../policy.ts';

/** A CanaryDeployment that guards the workload tries new pinned content first. A change of pinning alone is no new content. */
export const canary: Policy = ({ plan }) => {
  const hold = canaryHold(plan.old.state);
  return hold && plan.pin && plan.drift.length > 0 && !bypassesCanary(plan) ? { obstacle: 'hold', hold } : undefined;
};
