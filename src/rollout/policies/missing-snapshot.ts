import { lacksSnapshot } from '../../core/stamp/snapshot.ts';
import { drifted } from '../observation.ts';
import type { Policy } from '../policy.ts';

/** A pinned workload does not roll for content of which no snapshot can be made. */
export const missingSnapshot: Policy = (seen) =>
  drifted(seen).some(({ source, values }) => lacksSnapshot(seen.plan.unpinnable, source, values[0]))
    ? { obstacle: 'unpinnable' }
    : undefined;
