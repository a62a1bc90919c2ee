import type { StringMap } from '../core/json.ts';
import type { Traced, Traces } from '../core/plan/traces.ts';
import type { SourceId, SourceKind } from '../core/source/id.ts';
import type { Readings } from '../core/source/reading.ts';
import type { Keyring } from '../core/stamp/stamp.ts';

export interface NamespaceInfo {
  readonly annotations: StringMap;
  /** Whether its labels take it out of scope: the exclude label, or others that this installation does not select. */
  readonly excluded: false | 'labelled' | 'unselected';
}

export const PLAIN_NAMESPACE: NamespaceInfo = { annotations: {}, excluded: false };

export interface ReadOptions {
  /** Epoch milliseconds by which to give up. */
  readonly deadline: number;
  /** Ask the API server, whatever is cached. */
  readonly fresh: boolean;
  /** Unless `fresh`, what a poll saw some seconds ago will do. */
  readonly polled?: boolean;
}

/** Where a plan's inputs come from: a cluster, or files. */
export interface Provider {
  /** Never throws: a source that cannot be read is `unchecked`. */
  read(namespace: string, sources: readonly SourceId[], options: ReadOptions): Promise<Readings>;
  names(namespace: string, kind: SourceKind, options: ReadOptions): Promise<readonly string[]>;
  namespace(name: string, options: ReadOptions): Promise<NamespaceInfo>;
  keys(options: ReadOptions): Promise<Keyring | undefined>;
  /** Only the server has this. */
  traces?(workload: Traced, deadline: number): Promise<Traces>;
}
