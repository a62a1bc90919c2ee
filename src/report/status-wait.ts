import { isUnread } from '../core/plan/dependencies.ts';
import { rejectedSources } from './freshness.ts';
import type { Observation, WorkloadStatus } from './status.ts';

export type WaitVerdict = { readonly type: 'done' } | { readonly type: 'waiting' | 'hopeless'; readonly why: string };

/** Past `settle`, how long the controller gets to notice that rejected content has been replaced. */
const NOTICE_MS = 5000;

/** Remembers versions from look to look, so that a later write to a pod cannot hide an undated write to its source. */
export function remembering(): (observation: Observation) => Observation {
  const firstVersions = new Map<string, number>();
  return (observation) => {
    for (const { run, version } of observation.pods ?? []) if (!firstVersions.has(run)) firstVersions.set(run, version);
    return { ...observation, firstVersions };
  };
}

/** Whether `--wait` is over, after `waitedMs`. */
export function waitVerdict(observation: Observation, status: WorkloadStatus, waitedMs: number): WaitVerdict {
  if (!status.rollout) return { type: 'done' };
  const hopeless = whyHopeless(observation, status, waitedMs);
  if (hopeless) return { type: 'hopeless', why: hopeless };
  const why = whyNotYet(observation, status);
  return why ? { type: 'waiting', why } : { type: 'done' };
}

function whyHopeless({ input, plan, pods }: Observation, status: WorkloadStatus, waitedMs: number): string | undefined {
  if (!pods) return 'you may not list the pods';
  if (plan.overLimit) return `the workload ${status.reason}`;
  const denied = plan.dependencies.find(({ reading }) => reading?.status === 'unchecked' && reading.forbidden);
  if (denied) return `you may not read ${denied.source}`;
  // Without the key, a change that would put things right is invisible until the controller acts on it.
  const noticed = !plan.dependencies.some(isUnread) || (!status.hold && waitedMs > input.settings.settleMs + NOTICE_MS);
  const [rejected] = noticed ? rejectedSources(plan) : plan.marks.rejected;
  if (rejected) return `${rejected} was rolled back`;
  const stuck = status.rollout?.deadlineExceeded && noticed && plan.drift.length === 0;
  return stuck ? 'the rollout has missed its deadline' : undefined;
}

function whyNotYet({ input, plan }: Observation, status: WorkloadStatus): string | undefined {
  const { workload, settings } = input;
  const { rollout, pods } = status;
  if (status.state !== 'current') return status.reason;
  if (plan.drift.length > 0 && settings.mode === 'roll') return 'a config change has yet to roll';
  // The controller records a hold only over a change, which it may see where this user cannot.
  if (status.hold && workload.state.hold && plan.dependencies.some(isUnread)) return 'a config change is on hold';
  if (rejectedSources(plan).length > 0) return 'a config change was rolled back';
  if (!rollout?.observed) return 'the rollout has not begun';
  const finished = workload.strategy.manual ? rollout.available >= rollout.desired : rollout.healthy;
  const present = pods.filter(({ terminating }) => !terminating).length >= rollout.desired;
  return finished && present ? undefined : 'not all pods are updated and available';
}
