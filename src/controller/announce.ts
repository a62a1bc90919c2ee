/** Hands what a look found to the journal. */
import type { Finding } from '../core/findings/finding.ts';
import { isReloading, rolloutOf } from '../core/stamp/marks.ts';
import { rolloutId, type Rollout } from '../core/stamp/rollout.ts';
import { describeChanges } from '../journal/changes.ts';
import { keyLost, reloaded, restarted, stampsRestored } from '../journal/entries.ts';
import { afterRestart, hasNews, news } from '../journal/news.ts';
import { currentRollout, isUnderWay } from '../rollout/progress.ts';
import { referenceTo } from '../sources/workload-index.ts';
import type { Look } from './look.ts';
import type { Parts } from './parts.ts';
import type { WorkloadRecord } from './record.ts';

export function needsAnnouncing({ changes }: Parts, record: WorkloadRecord, look: Look): boolean {
  const { plan, decision, now } = look;
  return (
    unannouncedRestart(record, look) !== undefined ||
    changes.wouldInherit(look, record.rollout) ||
    hasNews(record.told, { plan, choice: decision, findings: decision.findings, now })
  );
}

/** Announces a restart that admission began, or that an earlier leader began and may not have announced. */
export function announceInheritedRestart(parts: Parts, record: WorkloadRecord, look: Look): void {
  const rollout = unannouncedRestart(record, look);
  if (!rollout) return;
  // An earlier version of Restamp names its Events otherwise, so the API server would not refuse a repeat.
  if (!record.told && rollout.generation === undefined) record.journaled = rolloutId(rollout);
  else announceRestart(parts, record, look, rollout, { repeat: !record.told });
}

/** `changedAt` is when the controller first saw the change that it has now rolled. */
export function announceOwnRestart(
  parts: Parts,
  record: WorkloadRecord,
  look: Look,
  findings: readonly Finding[],
  changedAt: number | undefined,
): void {
  const { plan, decision, stored, now } = look;
  if (!decision.restart) {
    parts.journal.record({ subject: referenceTo(stored), ...stampsRestored(stored.resourceVersion) });
    return;
  }
  const waitedMs = decision.restart === 'rollout' && changedAt !== undefined ? parts.clock() - changedAt : undefined;
  if (decision.state.rollout) announceRestart(parts, record, look, decision.state.rollout, { waitedMs });
  record.told = afterRestart(record.told, { plan, choice: decision, findings, now });
}

/** Announces the end of a reload before that is stored. A new leader may repeat it, but cannot lose it. */
export function announceReloaded({ journal }: Parts, record: WorkloadRecord, { stored }: Look): void {
  const rollout = currentRollout(record.rollout, stored.workload);
  const end = rollout?.reload?.end;
  if (!rollout || end?.type !== 'done' || !isReloading(rolloutOf(stored.workload))) return;
  if (record.reloaded !== rolloutId(rollout))
    journal.record({ subject: referenceTo(stored), ...reloaded(rollout, end) });
  record.reloaded = rolloutId(rollout);
}

export function announceKeyLoss({ journal }: Parts, { stored, plan }: Look): void {
  if (plan.keyLost.length > 0)
    journal.record({ subject: referenceTo(stored), ...keyLost(plan.keyLost, stored.resourceVersion) });
}

export function announceNews(
  { journal }: Parts,
  record: WorkloadRecord,
  look: Look,
  findings: readonly Finding[],
): void {
  const { told, notices } = news(record.told, { plan: look.plan, choice: look.decision, findings, now: look.now });
  record.told = told;
  for (const notice of notices) journal.record({ subject: referenceTo(look.stored), ...notice });
}

function unannouncedRestart({ journaled }: WorkloadRecord, { stored }: Look): Rollout | undefined {
  const rollout = rolloutOf(stored.workload);
  return rollout && !rollout.announced && rolloutId(rollout) !== journaled ? rollout : undefined;
}

/** The state keeps the rollout until its Event has been sent, so that a failover cannot lose the Event. */
function announceRestart(
  parts: Parts,
  record: WorkloadRecord,
  { stored, plan }: Look,
  rollout: Rollout,
  { repeat = false, waitedMs }: { repeat?: boolean; waitedMs?: number | undefined },
): void {
  const id = (record.journaled = rolloutId(rollout));
  const changes = describeChanges(record.told?.running, plan.dependencies, rollout.sources);
  parts.journal.record({ subject: referenceTo(stored), ...restarted(rollout, changes, waitedMs), repeat }, () => {
    record.rollout = { ...record.rollout, announced: id };
    if (!isUnderWay(record.rollout.progress)) parts.requeue(stored.key);
  });
}
