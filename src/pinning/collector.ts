import type { Logger } from 'pino';
import { at, errorMessage, object, parseJson, stringMap, text, type Json } from '../core/json.ts';
import { SNAPSHOT_LABEL, SNAPSHOT_OF, snapshotName, snapshotsNamedBy } from '../core/stamp/snapshot.ts';
import { isSourceId, sourceName } from '../core/source/id.ts';
import { SOURCE_KINDS, type SourceKind } from '../core/source/kinds.ts';
import { storedState } from '../core/stamp/state-entry.ts';
import { parseState } from '../core/stamp/state.ts';
import { findUses } from '../core/source/uses.ts';
import type { Clock } from '../core/time.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { appsResource, meta, pathOf, PODS, type Resource } from '../kube/resources.ts';

/** Everything that can need a snapshot, and where it keeps its pod template. Owners come before what they create. */
const USERS: readonly { resource: Resource; path: readonly string[]; workload?: boolean }[] = [
  ...['deployments', 'statefulsets', 'daemonsets'].map((plural) => ({
    resource: appsResource(plural),
    path: ['spec', 'template'],
    workload: true,
  })),
  { resource: appsResource('replicasets'), path: ['spec', 'template'] },
  { resource: appsResource('controllerrevisions'), path: ['data', 'spec', 'template'] },
  { resource: PODS, path: [] },
];

interface Snapshot {
  readonly resource: Resource;
  readonly name: string;
  readonly uid: string;
}

export interface CollectorOptions {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly kinds: readonly SourceKind[];
  readonly graceMs: number;
  readonly clock: Clock;
}

/** Deletes the snapshots that nothing has needed for a grace period. A new leader starts that period afresh. */
export class Collector {
  readonly #options: CollectorOptions;
  /** Per namespace, since when each snapshot (by UID) has been found unneeded. */
  readonly #unneeded = new Map<string, ReadonlyMap<string, number>>();

  constructor(options: CollectorOptions) {
    this.#options = options;
  }

  /** The namespaces that hold snapshots, out of one or all. */
  async namespacesWithSnapshots(namespace: string | undefined): Promise<Set<string>> {
    const found = new Set<string>();
    await this.#eachSnapshot(namespace, (_resource, snapshot) => found.add(meta(snapshot, 'namespace')));
    return found;
  }

  /** Returns when to sweep again: undefined once every snapshot is named by a workload, whose change would be seen. */
  async sweep(namespace: string): Promise<number | undefined> {
    const { graceMs } = this.#options;
    const snapshots: Snapshot[] = [];
    await this.#eachSnapshot(namespace, (resource, item) =>
      snapshots.push({ resource, name: meta(item, 'name'), uid: meta(item, 'uid') }),
    );
    const { needed, current } =
      snapshots.length > 0 ? await this.#needs(namespace, snapshots) : { needed: new Set(), current: new Set() };
    const now = this.#options.clock();
    const before = this.#unneeded.get(namespace);
    const unneeded = new Map<string, number>();
    for (const snapshot of snapshots.filter(({ name }) => !needed.has(name))) {
      const since = before?.get(snapshot.uid) ?? now;
      if (now - since >= graceMs && before?.has(snapshot.uid)) await this.#delete(namespace, snapshot);
      else unneeded.set(snapshot.uid, since);
    }
    if (unneeded.size > 0) this.#unneeded.set(namespace, unneeded);
    else this.#unneeded.delete(namespace);
    const lingering = unneeded.size > 0 || snapshots.some(({ name }) => needed.has(name) && !current.has(name));
    return lingering ? now + graceMs : undefined;
  }

  async #eachSnapshot(
    namespace: string | undefined,
    visit: (resource: Resource, snapshot: Json) => void,
  ): Promise<void> {
    for (const resource of this.#options.kinds.map((kind) => SOURCE_KINDS[kind])) {
      const options = { metadataOnly: true, query: { labelSelector: `${SNAPSHOT_LABEL}=true` } };
      await this.#options.client.list(pathOf(resource, namespace), options, (item) => {
        if (isOurs(item)) visit(resource, item);
      });
    }
  }

  /** It keeps no other names than those of the snapshots, since a namespace's templates may hold any number. */
  async #needs(
    namespace: string,
    snapshots: readonly Snapshot[],
  ): Promise<{ needed: Set<string>; current: Set<string> }> {
    const existing = new Set(snapshots.map(({ name }) => name));
    const needed = new Set<string>();
    const current = new Set<string>();
    for (const { resource, path, workload } of USERS) {
      await this.#options.client.list(pathOf(resource, namespace), {}, (item) => {
        const template = object(at(item, ...path));
        const stamped = snapshotsNamedBy(stringMap(at(template, 'metadata', 'annotations')));
        const { uses, overLimit } = findUses(object(template.spec), []);
        // One that is too large to be checked may name any of them.
        const named = overLimit ? existing : uses.map(({ source }) => sourceName(source));
        // A ReplicaSet's copy of the state is an old one.
        const good = workload ? parseState(storedState(item)).good : undefined;
        for (const name of [...stamped, ...named, ...snapshotsNamedBy(good ?? {})])
          if (existing.has(name)) needed.add(name);
        if (workload) for (const name of stamped) if (existing.has(name)) current.add(name);
      });
    }
    return { needed, current };
  }

  async #delete(namespace: string, { resource, name, uid }: Snapshot): Promise<void> {
    const { client, log } = this.#options;
    try {
      await client.delete(pathOf(resource, namespace, name), uid);
      log.info({ namespace, name }, 'deleted a snapshot that nothing needs');
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      log.warn({ namespace, name, error: errorMessage(error) }, 'cannot delete a snapshot');
    }
  }
}

/** A label can be copied, but a copy has another name than its recipe gives. */
function isOurs(item: Json): boolean {
  const { source, stamp } = object(parseJson(text(at(item, 'metadata', 'annotations', SNAPSHOT_OF))));
  const id = text(source);
  return isSourceId(id) && snapshotName(id, text(stamp)) === meta(item, 'name');
}
