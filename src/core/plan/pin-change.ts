/** Turning pinning on or off takes one rollout, but only where the setting `restamp.dev/pin` itself has changed. */
import { isEmpty } from '../json.ts';
import type { Marks } from '../stamp/marks.ts';
import type { PinSetting } from '../stamp/snapshot.ts';
import type { PlanInput } from './plan.ts';
import { setsPin } from './write.ts';

/** Whether the setting differs from the template's label, and must not wait for the next rollout. */
export function pinChangeIsDue(input: PlanInput, old: Marks): boolean {
  const asked = askedFor(input, old);
  return asked !== labelOf(old) && asked !== settledOn(input, old);
}

/** The state's `pin` for a workload whose template stays as it is. `marks` are its new ones. */
export function pinToRemember(input: PlanInput, old: Marks, marks: Marks): PinSetting | undefined {
  const settled = settledOn(input, old);
  // With no other mark to show that Restamp has seen the workload, the next look would take it for a newcomer.
  const needed = settled !== labelOf(old) || isUnmarked(marks);
  return needed && askedFor(input, old) !== labelOf(old) ? settled : undefined;
}

/** The state's `pin` for a workload that must not restart for the setting that it has now. */
export function pinToDefer(input: PlanInput, old: Marks): PinSetting | undefined {
  const asked = askedFor(input, old);
  return asked === labelOf(old) ? undefined : asked;
}

export function isUnmarked({ stamps, pin, state }: Marks): boolean {
  return isEmpty(stamps) && isEmpty(state.base) && !pin;
}

/** The setting for which the template needs no rollout. A workload that Restamp adopts needs none for the one it has. */
function settledOn(input: PlanInput, old: Marks): PinSetting {
  if (setsPin(input.workload, input.write)) return labelOf(old);
  return old.state.pin ?? (isUnmarked(old) ? askedFor(input, old) : labelOf(old));
}

function askedFor({ workload, settings }: PlanInput, old: Marks): PinSetting {
  if (!settings.pin || workload.unfitToPin) return 'none';
  return settings.pin === 'unreadable' ? (old.state.pin ?? labelOf(old)) : settings.pin;
}

function labelOf({ pin }: Marks): PinSetting {
  return pin ?? 'none';
}
