/** One look at one workload: observe, decide, store, act. The deciding is all in `next()`. */
import type { Action } from '../rollout/actions.ts';
import { isUnmarked } from '../core/stamp/marks.ts';
import { optOutsOf } from '../core/opt-outs/opt-outs.ts';
import { counted } from '../journal/opt-outs/gauge.ts';
import { earliest } from '../core/time.ts';
import { next, type Step } from '../rollout/next.ts';
import type { ControllerView } from '../rollout/observation.ts';
import type { ControllerObservation } from '../rollout/policy.ts';
import { occupiesSlot, takesSlot } from '../rollout/progress.ts';
import type { Planned } from '../sources/assess.ts';
import { keyOf, type Stored } from '../sources/workload-index.ts';
import { announceInheritedRestart, announceReloaded, needsAnnouncing } from './announce.ts';
import { apply } from './apply.ts';
import type { Look } from './look.ts';
import { confirmPeers, observe, readPlan } from './observe.ts';
import type { Parts } from './parts.ts';
import type { WorkloadRecord } from './record.ts';
import { followReload } from './reloads.ts';
import type { Claim } from './slots.ts';

type Listed = Pick<ControllerView, 'pods' | 'ailing'>;

/** Gives when to look again, unless something happens first; or that Restamp must leave the workload alone. */
export async function reconcile(parts: Parts, record: WorkloadRecord): Promise<number | undefined | 'out-of-scope'> {
  const { stored } = record;
  const lookAt = (version: Stored, planned: Planned | undefined, listed: Listed): Look | undefined => {
    if (!planned || parts.records.get(version.key) !== record) return undefined;
    const reload = followReload(parts, record, version, planned);
    return decide(parts, record, version, planned, observe(parts, version, planned, { ...listed, reload }));
  };

  const pods = await parts.inspector.inspect(record);
  let look = lookAt(stored, await readPlan(parts, record, stored, false), { pods, ailing: false });
  // The watches may lag. Nothing is written or announced until the API server has confirmed it.
  if (look && (look.write || needsAnnouncing(parts, record, look))) {
    const ailing = look.write === 'restart' && (await parts.inspector.isAiling(stored, look.plan));
    const latest = record.stored;
    look = lookAt(latest, await readPlan(parts, record, latest, true), { pods: undefined, ailing });
    if (look?.write && look.decision.tries.length > 0) {
      await confirmPeers(parts, look);
      look = lookAt(latest, look, { pods: undefined, ailing });
    }
  }
  if (!look) return 'out-of-scope';
  if (!isUnmarked(look.stored.workload)) record.wasOutOfScope = false;
  record.optOuts = counted(optOutsOf(look.input, look.plan.dependencies));
  announceInheritedRestart(parts, record, look);
  announceReloaded(parts, record, look);
  const journalAt = parts.changes.look(look, record.rollout, !record.told);
  return earliest(await apply(parts, record, look), look.requeueAt, record.inspectAt, journalAt);
}

/** It does no I/O, so the slot that `next()` saw free is still free when it is claimed. */
function decide(
  parts: Parts,
  record: WorkloadRecord,
  stored: Stored,
  planned: Planned,
  seen: ControllerObservation,
): Look {
  const { slots, writer } = parts;
  const step = next(seen, record.rollout);
  record.rollout = step.record;
  parts.staged[step.record.turns ? 'add' : 'delete'](record);
  slots.set({ key: stored.key, namespace: stored.workload.namespace }, claimIn(step, stored));

  for (const action of step.actions)
    if (action.type === 'wake') for (const workload of action.workloads) parts.requeue(keyOf(workload));

  const wanted = step.actions.find((action) => action.type === 'restart' || action.type === 'store');
  const mustQueue = wanted?.type === 'store' && !wanted.urgent;
  record.writeTurn = mustQueue ? (record.writeTurn ?? writer.nextTurn(stored, seen.now)) : undefined;
  const laterTurn = record.writeTurn !== undefined && record.writeTurn > seen.now ? record.writeTurn : undefined;
  return {
    ...planned,
    stored,
    now: seen.now,
    decision: step.decision,
    write: laterTurn === undefined ? wanted?.type : undefined,
    requeueAt: earliest(step.requeueAt, laterTurn),
  };
}

function claimIn({ record, actions, decision }: Step, { workload }: Stored): Claim {
  const has = (type: Action['type']): boolean => actions.some((action) => action.type === type);
  const { rollout } = decision.state;
  const starts = record.starting && rollout && takesSlot(workload, rollout);
  return starts || occupiesSlot(record.progress) ? 'occupy' : has('await-slot') ? 'wait' : 'none';
}
