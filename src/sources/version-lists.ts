import { at, text } from '../core/json.ts';
import { versionOf } from '../core/source/reading.ts';
import type { KubeClient } from '../kube/client.ts';
import { meta, pathOf, type Resource } from '../kube/resources.ts';
import { until } from './deadline.ts';
import { SharedReads } from './shared-reads.ts';

type Versions = ReadonlyMap<string, string>;

const NONE: Versions = new Map();
/** An item of a list costs about a tenth of a GET, so a list pays while it is not many times longer than needed. */
const ITEMS_PER_SOURCE = 5;
const MOST_ITEMS = 500;
/** An API server that answers from its watch cache may wait 100 ms for that to catch up. GETs never wait so. */
const PATIENCE_MS = 30;
/** After two slow lists in a row, since one may be chance. It keeps the waits to a small share of the time. */
const REST_MS = 3000;
/** After a list that was too long, or failed. */
const LONG_REST_MS = 600_000;

/** Tells the current versions of many sources with one request, where that is quicker than one request each. */
export class VersionLists {
  readonly #client: Pick<KubeClient, 'page'>;
  readonly #reads = new SharedReads<Versions>();
  /** Until when a list is not worth asking for. */
  readonly #rests = new Map<string, number>();
  /** Those whose latest list was slow. */
  readonly #slow = new Set<string>();

  constructor(client: Pick<KubeClient, 'page'>) {
    this.#client = client;
  }

  /** Versions by name, no older than this call. Any name may be left out, and it never throws. */
  async read(resource: Resource, namespace: string, wanted: number): Promise<Versions> {
    const limit = String(Math.min(wanted * ITEMS_PER_SOURCE, MOST_ITEMS));
    const key = `${namespace}/${resource.plural}/${limit}`;
    if (Date.now() < (this.#rests.get(key) ?? 0)) return NONE;
    const versions = this.#reads.read(key, () => this.#list(key, resource, namespace, limit));
    return until(Date.now() + PATIENCE_MS, versions).catch(() => NONE);
  }

  async #list(key: string, resource: Resource, namespace: string, limit: string): Promise<Versions> {
    const started = Date.now();
    try {
      // With no resourceVersion, a list is as consistent as a GET.
      const versions = new Map<string, string>();
      const options = { metadataOnly: true, once: true, query: { limit } };
      const page = await this.#client.page(pathOf(resource, namespace), options, (item) =>
        versions.set(meta(item, 'name'), versionOf(item)),
      );
      const slow = Date.now() - started > PATIENCE_MS;
      const wasSlow = this.#slow.delete(key);
      if (text(at(page, 'metadata', 'continue'))) this.#rest(key, LONG_REST_MS);
      else if (slow && wasSlow) this.#rest(key, REST_MS);
      else if (slow) this.#slow.add(key);
      return versions;
    } catch {
      // The GETs that follow report the cause.
      this.#rest(key, LONG_REST_MS);
      return NONE;
    }
  }

  #rest(key: string, ms: number): void {
    const now = Date.now();
    for (const [other, end] of this.#rests) if (end <= now) this.#rests.delete(other);
    this.#rests.set(key, now + ms);
  }
}
