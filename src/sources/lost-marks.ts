/** The reads that only a workload needs whose stored marks do not tell what its pods run. */
import { rebased, snapshotsToCompare } from '../core/plan/moved.ts';
import { plan, type Plan, type PlanInput } from '../core/plan/plan.ts';
import { mayHaveLostMarks, recalled } from '../core/plan/recall.ts';
import type { Traces } from '../core/plan/traces.ts';
import type { Provider, ReadOptions } from './provider.ts';

export interface PlanOptions extends ReadOptions {
  /** Finds the traces of the workload that is planned. Only those who may store the plan's marks give it. */
  readonly traces?: (() => Promise<Traces> | undefined) | undefined;
}

/** Plans the workload, with the marks that it has lost or that came from another namespace put right first. */
export async function planWithTrueMarks(
  provider: Provider,
  given: PlanInput,
  options: PlanOptions,
): Promise<{ input: PlanInput; plan: Plan }> {
  let planned = { input: given, plan: plan(given) };
  const replan = (input: PlanInput): typeof planned =>
    input === planned.input ? planned : { input, plan: plan(input) };

  const traces = mayHaveLostMarks(given, planned.plan) ? await options.traces?.() : undefined;
  if (traces) planned = replan(recalled(given, traces));

  const snapshots = snapshotsToCompare(planned.input, planned.plan);
  if (snapshots.length === 0) return planned;
  // The controller watches what a workload's latest read named, so this one names the sources again.
  const readings = await provider.read(given.workload.namespace, [...given.readings.keys(), ...snapshots], options);
  return replan(rebased(planned.input, planned.plan, readings));
}
