/** Turning pinning on or off takes one rollout, but only where the setting `restamp.dev/pin` itself has changed. */
import { isEmpty } from '../json.ts';
import { isFromTemplate } from '../settings/own.ts';
import { isUnmarked, type Marks } from '../stamp/marks.ts';
import { PIN, type PinSetting } from '../stamp/snapshot.ts';
import type { State } from '../stamp/state.ts';
import type { PlanInput } from './plan.ts';
import type { Facts } from './resolver.ts';
import { setsPin } from './write.ts';

/**
 * These marks, with a note that the setting waits for the next rollout if the template does not match it. Without the
 * note, a change of mode or a restore would restart the pods in order to pin them.
 */
export function deferPin<T extends Marks>(input: PlanInput, marks: T): T {
  return { ...marks, state: { ...marks.state, pin: unmetSetting(input, marks) } };
}

/**
 * The setting that was deferred, until it changes or an undo brings a template that is pinned. A setting on the template
 * is always deferred: it changes only with the template, so an unmet one is from before Restamp read it.
 */
export function deferredPin(input: PlanInput, facts: Facts, after: State): PinSetting | undefined {
  const { old } = facts;
  const { workload, write } = input;
  const pin =
    isFromTemplate(workload, PIN) || entersScope(input, facts, after) ? unmetSetting(input, old) : old.state.pin;
  const asksNow = setsPin(workload, write) || (workload.pin !== undefined && workload.pin !== old.pin);
  return pin === unmetSetting(input, old) && !asksNow ? pin : undefined;
}

/**
 * Whether the workload is adopted because its namespace has entered the scope, which must restart nothing. Admission
 * cannot tell why a workload has no marks, unless it finds traces of lost ones. The controller can, and still pins one that
 * was created while Restamp was down.
 */
function entersScope({ write, actual }: PlanInput, { old, dependencies }: Facts, after: State): boolean {
  const adopted = isUnmarked(old) && (!isEmpty(after.base) || dependencies.length === 0);
  return adopted && (write.type === 'reconcile' ? write.entered === true : !actual);
}

function unmetSetting({ workload, settings }: PlanInput, { pin: label, state }: Marks): PinSetting | undefined {
  if (settings.pin === 'unreadable') return state.pin;
  const asked = workload.unfitToPin ? undefined : settings.pin;
  return asked === label ? undefined : (asked ?? 'none');
}
