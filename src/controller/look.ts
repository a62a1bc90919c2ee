import type { Assessment } from '../sources/assess.ts';
import type { Stored } from '../sources/workload-index.ts';

/** What the controller has decided about one version of a workload. */
export interface Look extends Assessment {
  readonly stored: Stored;
  readonly now: number;
  /** The write that is due. It is fixed at the decision, because only a look with a due write is confirmed first. */
  readonly write: 'restart' | 'store' | undefined;
  readonly requeueAt: number | undefined;
}
