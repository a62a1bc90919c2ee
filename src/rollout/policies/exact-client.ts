import { isExact } from '../../core/plan/write.ts';
import type { Policy } from '../policy.ts';

/**
 * Leaves the rollout to the controller where the client would fail on a changed template. It does the same for any write
 * to a workload with no room for stamps, since only the time of the controller's write tells new pods from old ones.
 */
export const exactClient: Policy = ({ input: { workload, write, settings } }) => {
  const unstamped = write.type === 'update' && workload.management?.closed && settings.mode === 'roll';
  return isExact(write) || unstamped ? { obstacle: 'client' } : undefined;
};
