import { restartRetryAt } from '../attempts.ts';
import { controllerPolicy } from '../policy.ts';

/** A rollout that another admission policy refused asks for no slot until it is time to try again. */
export const refusal = controllerPolicy(({ plan, now }, record) => {
  const until = plan.rollout ? restartRetryAt(record, plan.rollout) : 0;
  return now < until ? { obstacle: 'wait', until } : undefined;
});
