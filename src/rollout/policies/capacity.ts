import { controllerPolicy } from '../policy.ts';

/** At most `--max-concurrent-rollouts` run at once. A template that no pod gets by itself needs no slot. */
export const capacity = controllerPolicy(({ input, controller }) =>
  controller.slotFree || input.workload.strategy.manual
    ? undefined
    : { obstacle: 'hold', hold: { reason: 'queued' }, awaitsSlot: true },
);
