import { rollsFor } from '../../core/plan/guarded.ts';
import { needsSlot, suspectsFor } from '../blame.ts';
import { controllerPolicy } from '../policy.ts';
import { watchedRollout } from '../progress.ts';

/** At most `--max-concurrent-rollouts` run at once. */
export const capacity = controllerPolicy(({ input: { workload }, plan, controller: { slotAt }, now }, record) => {
  const sources = rollsFor(plan);
  const suspects = suspectsFor(workload, watchedRollout(record, workload), sources);
  if (now >= (slotAt ?? Infinity) || !needsSlot(workload, { sources, suspects })) return undefined;
  return { obstacle: 'hold', hold: { reason: 'queued' }, awaitsSlot: true, until: slotAt };
});
