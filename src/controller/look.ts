import type { Assessment } from '../sources/assess.ts';
import type { Stored } from '../sources/workload-index.ts';

/** What the controller has decided about one version of a workload. */
export interface Look extends Assessment {
  readonly stored: Stored;
  readonly now: number;
  /** The write that is due. That is settled once, so that no write can fall due after it has skipped confirmation. */
  readonly write: 'restart' | 'store' | undefined;
  readonly requeueAt: number | undefined;
}
