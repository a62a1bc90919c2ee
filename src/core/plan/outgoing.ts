/**
 * Where bases take the place of stamps, one template can stand for different contents. Kubernetes keeps the pods that
 * it still has of a template that comes back, so the bases that they started with must come back too.
 */
import { stampsId } from '../stamp/stamp.ts';
import type { Marks } from '../stamp/marks.ts';
import { mayHaveOldPods } from '../workload/progress.ts';
import type { Workload } from '../workload/workload.ts';
import type { Outcome } from './outcomes.ts';
import type { PlanInput } from './plan.ts';
import { storedWorkload } from './write.ts';

export function withOutgoing({ workload, write }: PlanInput, old: Marks, marks: Outcome): Outcome {
  const stored = storedWorkload(workload, write);
  const [before, after] = [identify(stored, old), identify(workload, marks)];
  if (write.type === 'create' || !before || !after || before === after || old.pin || marks.pin) return marks;
  const running = mayHaveOldPods(stored.progress) ? old.state.outgoing : undefined;
  const replaced = { template: before, base: old.state.base };
  const state =
    running && running.template === after
      ? { base: running.base, outgoing: replaced }
      : { outgoing: running ?? replaced };
  return { ...marks, state: { ...marks.state, ...state } };
}

function identify({ templateId }: Workload, { stamps }: Marks): string | undefined {
  return templateId && stampsId({ ...stamps, templateId });
}
