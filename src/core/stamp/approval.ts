/** `restamp approve` lets one content pass its stage, window or halt. The approval names that content, and lapses with it. */
import type { Reading } from '../source/reading.ts';
import { shortHash } from './stamp.ts';

/**
 * On a workload, it repeats the `change` of the stored hold, and Restamp removes it again. On a source, it holds the
 * result of `approvalOf`, and stays.
 */
export const APPROVED = 'restamp.dev/approved';

/** The approval of a source's present content. The salt keeps two Secrets with one value from looking alike. */
export function approvalOf(digests: ReadonlyMap<string, string>, salt: string): string {
  const entries = [...digests].sort(([a], [b]) => (a < b ? -1 : 1));
  return `${salt}.${shortHash(JSON.stringify([salt, entries]), 32)}`;
}

export function isApproved(reading: Reading | undefined): boolean {
  if (reading?.status !== 'present') return false;
  const approval = reading.annotations[APPROVED];
  return approval !== undefined && approval === approvalOf(reading.digests, approval.split('.')[0] ?? '');
}
