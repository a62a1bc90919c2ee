import type { Json } from '../core/json.ts';
import type { SourceId, SourceKind } from '../core/source/id.ts';
import { versionOf, type Reading, type Readings } from '../core/source/reading.ts';
import { watchName } from '../kube/mirror.ts';
import { meta, pathOf } from '../kube/resources.ts';
import { watch, type WatchContext } from '../kube/watch.ts';
import { SOURCE_RESOURCES } from '../sources/cluster-sources.ts';
import type { Provider, ReadOptions } from '../sources/provider.ts';

interface Entry {
  readonly users: Set<string>;
  reading?: Reading | undefined;
  /** Counts reasons to doubt the reading. It is trusted while `confirmed` has caught up. */
  doubts: number;
  confirmed: number;
  /** When the source last changed, as far as we have seen. */
  changedAt: number;
  /** The doubt that the watch last raised for a change. Those after a gap in the watch say nothing of when. */
  reported: number;
  readAt: number;
}

interface Listing {
  readonly users: Set<string>;
  names?: Promise<readonly string[]> | undefined;
}

/** Readings of the sources in use, kept current by watching metadata. Nothing is held for any other source. */
export class SourceIndex {
  readonly #provider: Provider;
  readonly #onChange: (user: string) => void;
  readonly #entries = new Map<string, Entry>();
  readonly #listings = new Map<string, Listing>();
  readonly #usedBy = new Map<string, readonly string[]>();

  constructor(provider: Provider, onChange: (user: string) => void) {
    this.#provider = provider;
    this.#onChange = onChange;
  }

  /** A provider that tells `user` of every later change to what it read. */
  providerFor(user: string): Provider {
    return {
      ...this.#provider,
      read: (namespace, sources, options) => this.#read(user, namespace, sources, options),
      names: (namespace, kind, options) => this.#names(user, namespace, kind, options),
    };
  }

  changedAt(namespace: string, source: SourceId): number {
    return this.#entries.get(`${namespace}/${source}`)?.changedAt ?? Date.now();
  }

  forget(user: string): void {
    this.#use(user, []);
    for (const [key, { users }] of this.#listings)
      if (users.delete(user) && users.size === 0) this.#listings.delete(key);
  }

  /** It lists nothing: after a gap, each source in use is confirmed instead, so unused ones cost nothing. */
  follow(kind: SourceKind, namespace: string | undefined, context: WatchContext): Promise<void> {
    const resource = SOURCE_RESOURCES[kind];
    const path = pathOf(resource, namespace);
    const options = { metadataOnly: true };
    const affected = (key: string): boolean =>
      key.split('/')[1] === kind && key.startsWith(namespace ? `${namespace}/` : '');
    const sync = async (signal: AbortSignal): Promise<string> => {
      const page = await context.client.page(path, { ...options, query: { limit: '1' }, signal });
      for (const [key, entry] of this.#entries) if (affected(key)) this.#doubt(entry);
      for (const [key, listing] of this.#listings) if (affected(key)) this.#relist(listing);
      return meta(page, 'resourceVersion');
    };
    const onChange = (object: Json, deleted: boolean, added: boolean): void => {
      const collection = `${meta(object, 'namespace')}/${kind}`;
      const listing = this.#listings.get(collection);
      if (listing && (added || deleted)) this.#relist(listing);
      const entry = this.#entries.get(`${collection}/${meta(object, 'name')}`);
      if (!entry || (!deleted && entry.reading?.status === 'present' && entry.reading.version === versionOf(object)))
        return;
      entry.changedAt = Date.now();
      this.#doubt(entry);
      entry.reported = entry.doubts;
    };
    return watch({ name: watchName(resource, namespace), path, options, sync, onChange }, context);
  }

  async #read(user: string, namespace: string, sources: readonly SourceId[], options: ReadOptions): Promise<Readings> {
    // Registered before the read, so that a change during it is not lost.
    this.#use(
      user,
      sources.map((source) => `${namespace}/${source}`),
    );
    const entries = sources.map((source) => ({ source, entry: this.#entry(`${namespace}/${source}`) }));
    const due = entries
      .filter(({ entry }) => options.fresh || entry.confirmed !== entry.doubts)
      .map((item) => ({ ...item, doubts: item.entry.doubts }));
    const started = performance.now();
    const read = await this.#provider.read(
      namespace,
      due.map(({ source }) => source),
      options,
    );
    for (const { source, entry, doubts } of due) {
      const reading = read.get(source);
      if (!reading || reading.status === 'unchecked' || started < entry.readAt) continue;
      this.#store(entry, reading, doubts, started);
    }
    const readings = entries.map(({ source, entry }) => [source, read.get(source) ?? entry.reading] as const);
    return new Map(readings.flatMap(([source, reading]) => (reading ? [[source, reading]] : [])));
  }

  #store(entry: Entry, reading: Reading, doubts: number, readAt: number): void {
    const version = (known: Reading): string => (known.status === 'present' ? known.version : '');
    const changed = entry.reading && version(entry.reading) !== version(reading);
    // The watch missed this change, or the read overtook it and its event will look like no news.
    if (changed && entry.reported <= entry.confirmed) {
      entry.changedAt = Date.now();
      entry.users.forEach((user) => this.#onChange(user));
    }
    Object.assign(entry, { reading, confirmed: doubts, readAt });
  }

  #names(user: string, namespace: string, kind: SourceKind, options: ReadOptions): Promise<readonly string[]> {
    const listing = this.#listings.get(`${namespace}/${kind}`) ?? { users: new Set() };
    this.#listings.set(`${namespace}/${kind}`, listing);
    listing.users.add(user);
    listing.names ??= this.#provider.names(namespace, kind, options).catch((error: unknown) => {
      listing.names = undefined;
      throw error;
    });
    return listing.names;
  }

  #use(user: string, keys: readonly string[]): void {
    const wanted = new Set(keys);
    for (const key of this.#usedBy.get(user) ?? []) {
      const users = this.#entries.get(key)?.users;
      if (!wanted.has(key) && users?.delete(user) && users.size === 0) this.#entries.delete(key);
    }
    for (const key of keys) this.#entry(key).users.add(user);
    if (keys.length > 0) this.#usedBy.set(user, keys);
    else this.#usedBy.delete(user);
  }

  #entry(key: string): Entry {
    const entry = this.#entries.get(key) ?? {
      users: new Set(),
      doubts: 1,
      confirmed: 0,
      changedAt: Date.now(),
      reported: 0,
      readAt: 0,
    };
    this.#entries.set(key, entry);
    return entry;
  }

  #doubt(entry: Entry): void {
    entry.doubts++;
    entry.users.forEach((user) => this.#onChange(user));
  }

  #relist(listing: Listing): void {
    listing.names = undefined;
    listing.users.forEach((user) => this.#onChange(user));
  }
}
