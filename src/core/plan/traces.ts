/** What the cluster still shows of the marks that a workload had before it lost them. */
import type { Json } from '../json.ts';
import type { Marks } from '../stamp/marks.ts';
import type { Workload } from '../workload/workload.ts';

/** The workload whose traces are wanted. */
export type Traced = { readonly workload: Workload } &
  /** From a review: the object that is being created, or the stored one that is being updated. */
  (
    | { readonly type: 'new' | 'old'; readonly resource: Json }
    /** From the index, which keeps no copy of the object. */
    | { readonly type: 'indexed'; readonly uid: string; readonly selector: string; readonly templateHash: string }
  );

/** A ReplicaSet or ControllerRevision. Its state is a copy that Kubernetes made at some time, and may be outdated. */
export interface Revision extends Marks {
  readonly createdAt: number;
  /** Whether it has the workload's pod template, Restamp's own marks aside. */
  readonly sameTemplate: boolean;
  /** When each of its live pods was created. */
  readonly pods: readonly number[];
}

/** The marks as this replica last saw them. */
export interface Remembered extends Marks {
  /** What has happened since: the object was `deleted`, its `template` changed, or it lost its `state` alone. */
  readonly change: 'deleted' | 'template' | 'state';
}

export interface Traces {
  readonly remembered?: Remembered | undefined;
  /** The workload's revisions, or for a new workload the orphans that it will take over. The latest comes first. */
  readonly revisions: readonly Revision[];
}
