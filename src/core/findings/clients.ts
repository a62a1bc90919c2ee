import { isEmpty } from '../json.ts';
import type { Choice } from '../plan/choice.ts';
import type { PlanInput } from '../plan/plan.ts';
import { note, warning, type Finding } from './finding.ts';

/** Only a write that drops the stamps proves that the client lacks its set-up. Until then, this is a note. */
export function clientFindings({ workload, write }: PlanInput, choice: Choice): Finding[] {
  const client = workload.management?.client;
  if (client?.type !== 'diffing' || (isEmpty(choice.stamps) && isEmpty(choice.state.base))) return [];
  const details = {
    subject: client.name,
    problem: "its plans remove Restamp's annotations",
    fix: `add ${client.setUp}`,
  };
  const dropped =
    write.type === 'update' && write.client && isEmpty(workload.stamps) && !isEmpty(write.previous.stamps);
  return [dropped ? warning('permanent-diff', details) : note('permanent-diff', details)];
}
