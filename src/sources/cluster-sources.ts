import { LRUCache } from 'lru-cache';
import { errorMessage } from '../core/json.ts';
import { isValidName, sourceKind, sourceName, type SourceId } from '../core/source/id.ts';
import { SOURCE_KIND_NAMES, SOURCE_KINDS, type SourceKind } from '../core/source/kinds.ts';
import { digestSource, MISSING, versionOf, type Content, type Reading, type Readings } from '../core/source/reading.ts';
import { ApiError, hasStatus, type KubeClient } from '../kube/client.ts';
import { meta, pathOf, type Resource } from '../kube/resources.ts';
import { until } from './deadline.ts';
import { SharedReads } from './shared-reads.ts';
import { VersionLists } from './version-lists.ts';

export const SOURCE_RESOURCES: Readonly<Record<SourceKind, Resource>> = SOURCE_KINDS;

const PARALLEL_READS = 32;
/** Of one kind. For fewer, a list saves too little to be worth its load on the API server. */
const FEWEST_TO_LIST = 5;
/** The longest that an admission may take, so no caller waits for a read beyond it. */
const READ_TIMEOUT_MS = 30_000;
/** Bounds the cache at roughly 15 MiB: an entry counts as one, plus one for each key. */
const CACHED_DIGESTS = 100_000;

/** Reads sources from the API server. Every reading is confirmed there; the cache only saves fetching content. */
export class ClusterSources {
  readonly #client: KubeClient;
  readonly #lists: VersionLists;
  readonly #reads = new SharedReads<Reading>();
  /** Only a reading that the API server has confirmed counts as a use, so look-ups go through `peek`. */
  readonly #cache = new LRUCache<string, Content>({
    maxSize: CACHED_DIGESTS,
    sizeCalculation: ({ digests }) => digests.size + 1,
  });

  constructor(client: KubeClient) {
    this.#client = client;
    this.#lists = new VersionLists(client);
  }

  async read(namespace: string, sources: readonly SourceId[], deadline: number): Promise<Readings> {
    const readings = new Map<SourceId, Reading>();
    if (sources.length >= FEWEST_TO_LIST)
      await Promise.all(SOURCE_KIND_NAMES.map((kind) => this.#confirmByList(namespace, kind, sources, readings)));
    const rest = sources.filter((source) => !readings.has(source));
    const queue = rest.values();
    const work = async (): Promise<void> => {
      for (const source of queue) {
        if (Date.now() >= deadline) return;
        readings.set(source, await this.#readOne(namespace, source, deadline));
      }
    };
    const workers = Array.from({ length: Math.min(rest.length, PARALLEL_READS) }, work);
    if (workers.length > 0) await until(deadline, Promise.all(workers)).catch(() => undefined);
    return new Map(
      sources.map((source) => [source, readings.get(source) ?? { status: 'unchecked', cause: 'timed out' }]),
    );
  }

  async names(namespace: string, kind: SourceKind): Promise<string[]> {
    const names: string[] = [];
    await this.#client.list(pathOf(SOURCE_RESOURCES[kind], namespace), { metadataOnly: true }, (item) =>
      names.push(meta(item, 'name')),
    );
    return names;
  }

  /** Adds the cached readings that one list shows to be current. It takes nothing for missing. */
  async #confirmByList(
    namespace: string,
    kind: SourceKind,
    sources: readonly SourceId[],
    readings: Map<SourceId, Reading>,
  ): Promise<void> {
    const cached = sources.filter((source) => sourceKind(source) === kind && this.#cache.has(`${namespace}/${source}`));
    if (cached.length < FEWEST_TO_LIST) return;
    const versions = await this.#lists.read(SOURCE_RESOURCES[kind], namespace, cached.length);
    for (const source of cached) {
      const key = `${namespace}/${source}`;
      const known = this.#cache.peek(key);
      if (known && known.version === versions.get(sourceName(source))) readings.set(source, this.#remember(key, known));
    }
  }

  async #readOne(namespace: string, source: SourceId, deadline: number): Promise<Reading> {
    // A pod spec may name what no object can be called.
    if (!isValidName(sourceName(source))) return MISSING;
    const timeoutMs = Math.min(deadline - Date.now() + 1000, READ_TIMEOUT_MS);
    try {
      return await this.#reads.read(`${namespace}/${source}`, () => this.#confirm(namespace, source, timeoutMs));
    } catch (error) {
      return { status: 'unchecked', cause: causeOf(error), forbidden: hasStatus(error, 403) };
    }
  }

  async #confirm(namespace: string, source: SourceId, timeoutMs: number): Promise<Reading> {
    const key = `${namespace}/${source}`;
    const path = pathOf(SOURCE_RESOURCES[sourceKind(source)], namespace, sourceName(source));
    const known = this.#cache.peek(key);
    if (known) {
      const metadata = await this.#client.get(path, { metadataOnly: true, timeoutMs });
      if (!metadata) return this.#remember(key, MISSING);
      if (versionOf(metadata) === known.version) return this.#remember(key, known);
    }
    const resource = await this.#client.get(path, { timeoutMs });
    return this.#remember(key, resource ? digestSource(sourceKind(source), resource) : MISSING);
  }

  #remember(key: string, reading: Reading): Reading {
    if (reading.status === 'present') this.#cache.set(key, reading);
    else this.#cache.delete(key);
    return reading;
  }
}

/** Short, and alike for every source, so that their warnings merge. */
export function causeOf(error: unknown): string {
  return error instanceof ApiError ? `${error.status} ${error.reason}`.trim() : errorMessage(error);
}
