/** Stores a decision on the workload, and then does what follows from it. */
import { silence } from '../core/findings/diagnose.ts';
import type { Finding } from '../core/findings/finding.ts';
import { delivers } from '../core/plan/choice.ts';
import { earliest } from '../core/time.ts';
import { nextReload } from '../reload/job.ts';
import { afterWrite, refusalFindings } from '../rollout/attempts.ts';
import { announceKeyLoss, announceNews, announceOwnRestart } from './announce.ts';
import type { Look } from './look.ts';
import type { Parts } from './parts.ts';
import type { WorkloadRecord } from './record.ts';
import { ensureSnapshots, lostSnapshotFindings, repairSnapshots } from './snapshots.ts';
import { stalenessOf } from './staleness.ts';
import { freeStuckPods } from './stuck-pods.ts';
import type { WriteOutcome } from './writer.ts';

/** Gives when to look again. A write that succeeds, or meets a newer version, queues the workload by itself. */
export async function apply(parts: Parts, record: WorkloadRecord, look: Look): Promise<number | undefined> {
  const job = record.reload?.job;
  record.reload = nextReload(record.reload, look, look.now);
  if (record.reload?.job !== job) parts.refresher.wake(look.stored.key);
  if (look.write === 'restart') return restart(parts, record, look);

  const outcome = look.write && (await write(parts, record, look));
  if (outcome === 'outdated') return undefined;
  if (outcome === 'written') announceKeyLoss(parts, look);
  const repairAt = earliest(await repairSnapshots(parts, record, look), await freeStuckPods(parts, record, look));

  announceNews(parts, record, look, findingsOf(record, look));
  record.stale = stalenessOf(record.stale, look, refusalFindings(record.rollout).length > 0);
  return outcome === 'refused' ? look.now : repairAt;
}

async function restart(parts: Parts, record: WorkloadRecord, look: Look): Promise<number | undefined> {
  // A snapshot exists before any template names it.
  if (!(await ensureSnapshots(parts, record, look))) return look.now;
  const changedAt = record.rollout.drift?.firstSeen;
  const outcome = await write(parts, record, look);
  if (outcome !== 'written') return outcome === 'refused' ? look.now : undefined;
  record.rollout = { ...record.rollout, drift: undefined };
  record.stale = undefined;
  record.freed = undefined;
  announceOwnRestart(parts, record, look, findingsOf(record, look), changedAt);
  return undefined;
}

/** The decision's findings and the controller's own, less those that the settings silence. */
function findingsOf(record: WorkloadRecord, { decision, input }: Look): readonly Finding[] {
  const findings = [...decision.findings, ...refusalFindings(record.rollout), ...lostSnapshotFindings(record)];
  return silence(findings, input.settings);
}

async function write({ writer, clock }: Parts, record: WorkloadRecord, look: Look): Promise<WriteOutcome['type']> {
  const restarts = look.write === 'restart';
  const outcome = await writer.write(look.stored, look.decision, restarts);
  if (outcome.type === 'outdated') return outcome.type;
  const refusal = outcome.type === 'refused' ? outcome.problem : undefined;
  record.rollout = afterWrite(
    record.rollout,
    { marks: look.decision, restarts: restarts || delivers(look.decision), refusal },
    clock(),
  );
  record.writeTurn = undefined;
  return outcome.type;
}
