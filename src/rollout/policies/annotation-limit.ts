import { fitsOn } from '../../core/workload/workload.ts';
import type { Policy } from '../policy.ts';

/** A rollout whose stamps Kubernetes would refuse asks for no slot. */
export const annotationLimit: Policy = ({ input, plan }) =>
  plan.rollout && !fitsOn(input.workload, plan.rollout) ? { obstacle: 'too-large' } : undefined;
