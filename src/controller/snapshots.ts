/** The controller's share of pinning: it makes snapshots for its restarts, and keeps those of running templates whole. */
import { warning, type Finding } from '../core/findings/finding.ts';
import { retryPause } from '../core/retry.ts';
import { PIN, type Unpinnable } from '../core/stamp/snapshot.ts';
import { plain } from '../core/text.ts';
import { earliest } from '../core/time.ts';
import { provideAll, provideNew } from '../pinning/ensure-snapshots.ts';
import { SnapshotStore } from '../pinning/snapshot-store.ts';
import { newReader, type Reader } from '../sources/source-cache.ts';
import type { Look } from './look.ts';
import type { Parts } from './parts.ts';
import type { WorkloadRecord } from './record.ts';

/** Only a workload that is pinned, or about to be, has one. */
export interface SnapshotRecord {
  /** Its interest in its template's snapshots, which queues it when one is deleted. */
  readonly reader: Reader;
  /** The snapshots that its next restart needs, and that could not be made. */
  trouble?: { readonly unpinnable: Unpinnable; readonly failures: number; readonly retryAt: number } | undefined;
  /** The snapshots that its template names, and that cannot be rebuilt. */
  lost?: Unpinnable | undefined;
}

const TIMEOUT_MS = 15_000;
const RETRIES = { firstMs: 1000, longestMs: 60_000 };

/** The snapshots to plan without, until it is time to try them again. */
export function unpinnableNow({ snapshots }: WorkloadRecord, now: number): Unpinnable | undefined {
  return snapshots?.trouble && now < snapshots.trouble.retryAt ? snapshots.trouble.unpinnable : undefined;
}

/** Makes the snapshots of a restart that is about to be written. False if the workload must be planned again. */
export async function ensureSnapshots(parts: Parts, record: WorkloadRecord, look: Look): Promise<boolean> {
  if (!look.decision.pin) return true;
  const { client, clock, installation } = parts;
  const snapshots = snapshotRecordOf(record);
  const access = { provider: installation.provider, store: new SnapshotStore(client), dryRun: false };
  const failed = await provideNew(look, { ...access, fresh: true, deadline: clock() + TIMEOUT_MS });
  const unpinnable = new Map([...look.plan.unpinnable, ...failed]);
  if (unpinnable.size === 0) snapshots.trouble = undefined;
  if (failed.size === 0) return true;
  if ([...failed.values()].some(({ sourceChanged }) => sourceChanged)) return false;
  const failures = snapshots.trouble?.failures ?? 0;
  snapshots.trouble = { unpinnable, failures: failures + 1, retryAt: clock() + retryPause(RETRIES, failures) };
  return false;
}

/** Rebuilds the template's snapshots if they were deleted. Gives when to look again. */
export async function repairSnapshots(parts: Parts, record: WorkloadRecord, look: Look): Promise<number | undefined> {
  const { client, clock, sources } = parts;
  const { workload } = look.stored;
  if (!workload.pin && !record.snapshots) return undefined;
  const snapshots = snapshotRecordOf(record);
  const access = { provider: sources.providerFor(snapshots.reader), store: new SnapshotStore(client), dryRun: false };
  if (workload.pin)
    snapshots.lost = await provideAll(look, workload, { ...access, fresh: false, deadline: clock() + TIMEOUT_MS });
  else {
    sources.release(snapshots.reader);
    snapshots.lost = undefined;
  }
  const now = clock();
  return earliest(
    unpinnableNow(record, look.now) && snapshots.trouble?.retryAt,
    snapshots.lost?.size ? now + RETRIES.longestMs : undefined,
  );
}

/** Why new pods of the stored template would be refused. */
export function lostSnapshotFindings({ snapshots }: WorkloadRecord): Finding[] {
  const fix = 'restore the snapshot, or move to current config';
  return [...(snapshots?.lost?.values() ?? [])]
    .filter(({ sourceChanged }) => !sourceChanged)
    .map(({ cause }) =>
      warning('cannot-pin', { subject: PIN, problem: `new pods are refused (${plain(cause, 110)})`, fix }),
    );
}

function snapshotRecordOf(record: WorkloadRecord): SnapshotRecord {
  return (record.snapshots ??= { reader: newReader(record.reader.onChange) });
}
