import { errorMessage, object, stringMap, type Json } from '../core/json.ts';
import {
  holdsKey,
  parseRecipe,
  SNAPSHOT_LABEL,
  SNAPSHOT_OF,
  snapshotName,
  type Recipe,
  type SnapshotFailure,
} from '../core/stamp/snapshot.ts';
import { sourceKind, sourceName, type SourceId } from '../core/source/id.ts';
import { SOURCE_KINDS } from '../core/source/kinds.ts';
import { digestSource, type Content, type Reading } from '../core/source/reading.ts';
import { isCurrent, parseStamp, stampValue, type Keyring, type Stamp } from '../core/stamp/stamp.ts';
import { apiVersionOf } from '../core/workload/kinds.ts';
import { hasStatus, isRefusal, type KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/resources.ts';
import { causeOf, SOURCE_RESOURCES } from '../sources/cluster-sources.ts';

export interface Order {
  readonly namespace: string;
  readonly recipe: Recipe;
  /** The reading that the stamp was made from. */
  readonly content: Content;
  /** The binary keys that the stamp leaves out. */
  readonly omit: ReadonlySet<string>;
  readonly keys: Keyring | undefined;
}

export function snapshotId(source: SourceId, stamp: string): SourceId {
  return `${sourceKind(source)}/${snapshotName(source, stamp)}`;
}

/**
 * The recipe of an object that really is this stamp's snapshot. A Secret whose checksum key is gone can no longer be
 * hashed, so there its being immutable since it was verified has to do.
 */
export function verify(
  reading: Content,
  namespace: string,
  { source, stamp }: Pick<Recipe, 'source' | 'stamp'>,
  keys: Keyring | undefined,
): Recipe | undefined {
  const recipe = parseRecipe(reading.annotations, source, stamp);
  if (!recipe || !reading.immutable || !recipe.extent.required.every((key) => reading.digests.has(key)))
    return undefined;
  const key = [keys?.current, keys?.previous].find((candidate) => candidate?.id === parseStamp(stamp).keyId);
  if (SOURCE_KINDS[sourceKind(source)].confidential && !key) return recipe;
  return stampValue({ ...recipe, namespace, digests: reading.digests }, key) === stamp ? recipe : undefined;
}

/**
 * The keys to verify a snapshot with. A restored Secret's stamp may be bound to another namespace, and can then no more be
 * hashed than one whose key is gone. A stamp that the source would get here and now is always checked.
 */
export function keysFor(
  reading: Reading | undefined,
  stamp: Stamp,
  current: readonly Stamp[],
  keys: Keyring | undefined,
): Keyring | undefined {
  return reading?.status === 'present' && reading.restored && !isCurrent(stamp, current) ? undefined : keys;
}

export function whyUnusable(reading: Reading | undefined, name: string): string {
  if (reading?.status === 'unchecked') return `cannot read ${name}: ${reading.cause}`;
  return reading?.status === 'present'
    ? `${name} holds something else`
    : `${name} was deleted and the source has changed`;
}

/** Makes snapshots. The values pass through, and none is kept. */
export class SnapshotStore {
  readonly #client: KubeClient;

  constructor(client: KubeClient) {
    this.#client = client;
  }

  /** Returns why not, if it fails. A dry run meets the same permissions and quota, and creates nothing. */
  async create(
    order: Order,
    options: { readonly dryRun: boolean; readonly deadline: number },
  ): Promise<SnapshotFailure | undefined> {
    const { namespace, recipe, keys } = order;
    const kind = sourceKind(recipe.source);
    const name = snapshotName(recipe.source, recipe.stamp);
    const path = (object?: string): string => pathOf(SOURCE_RESOURCES[kind], namespace, object);
    const timeout = (): { timeoutMs: number } => ({ timeoutMs: Math.max(options.deadline - Date.now(), 1) });
    try {
      const source = await this.#client.get(path(sourceName(recipe.source)), timeout());
      if (!source || !sameContent(order, digestSource(kind, source)))
        return { cause: 'the source changed meanwhile', sourceChanged: true };
      const query = { dryRun: options.dryRun ? 'All' : undefined };
      const made = await this.#client
        .create(path(), snapshotOf(order, name, source), { ...timeout(), query })
        .catch((error: unknown) => {
          // Another replica was quicker. The quota is checked first, so it may be the one that refuses.
          if (!hasStatus(error, 403, 409)) throw error;
          return this.#client.get(path(name), timeout()).then((existing) => existing ?? Promise.reject(error));
        });
      // Another webhook may have edited it on the way in.
      const reading = digestSource(kind, made);
      return verify(reading, namespace, recipe, keys) ? undefined : { cause: whyUnusable(reading, name) };
    } catch (error) {
      return { cause: explain(error, SOURCE_RESOURCES[kind].plural) };
    }
  }
}

function copies({ recipe, omit }: Order, key: string): boolean {
  return holdsKey(recipe, key) && !omit.has(key);
}

function sameContent(order: Order, found: Content): boolean {
  const planned = order.content;
  const names = [...planned.digests.keys(), ...found.digests.keys()].filter((key) => copies(order, key));
  return names.every((key) => planned.digests.get(key) === found.digests.get(key));
}

/** None of the source's labels, annotations or owners: a GitOps tool would take the copy for its own and prune it. */
function snapshotOf(order: Order, name: string, source: Json): Json {
  const { recipe } = order;
  const copy = (field: string): Json => stringMap(object(source[field]), (key) => copies(order, key));
  const info = SOURCE_KINDS[sourceKind(recipe.source)];
  const stored = info.dataFields.filter(({ writeOnly }) => !writeOnly);
  return {
    apiVersion: apiVersionOf(info),
    kind: info.apiKind,
    metadata: { name, labels: { [SNAPSHOT_LABEL]: 'true' }, annotations: { [SNAPSHOT_OF]: JSON.stringify(recipe) } },
    immutable: true,
    ...(info.snapshotType && { type: info.snapshotType }),
    ...Object.fromEntries(stored.map((field) => [field.name, copy(field.name)])),
  };
}

/**
 * A policy's own message might quote the object, and so a Secret's values. A full quota and a missing permission differ
 * only in the API server's message, which is read here to choose the wording and for nothing else.
 */
function explain(error: unknown, plural: string): string {
  const message = errorMessage(error);
  if (hasStatus(error, 403) && /exceeded quota|quota:/.test(message)) return `the quota for ${plural} is full`;
  if (hasStatus(error, 403) && message.includes('cannot create resource'))
    return `Restamp may not create ${plural} here; pinning is not enabled`;
  return isRefusal(error) ? `a policy refused it: ${causeOf(error)}` : causeOf(error);
}
