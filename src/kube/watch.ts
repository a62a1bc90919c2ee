import type { Logger } from 'pino';
import { errorMessage, number, object, text, type Json } from '../core/json.ts';
import { ApiError, hasStatus, type CallOptions, type KubeClient } from './client.ts';
import { meta } from './resources.ts';
import type { Resync } from './resync.ts';
import { pause, retryDelay } from './retry.ts';

export interface Subscription {
  /** For logs and metrics. */
  readonly name: string;
  readonly path: string;
  readonly options?: Pick<CallOptions, 'query' | 'metadataOnly'>;
  /** Catches up with the collection, at the start and whenever events were lost. Returns the version to watch from. */
  sync(signal: AbortSignal): Promise<string>;
  /** Makes the routine comparison, while the watch goes on. Without it, `sync` does that. */
  recheck?(signal: AbortSignal): Promise<void>;
  onChange(resource: Json, deleted: boolean, added: boolean): void;
  onHealth?(healthy: boolean): void;
}

export interface WatchObserver {
  watchHealth(name: string, healthy: boolean): void;
  watchEnded?(name: string): void;
}

export interface WatchContext {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly observer: WatchObserver;
  readonly resync: Resync;
  readonly signal: AbortSignal;
}

/** The server ends each watch after 20 to 30 s. One that outlives that is on a connection that died silently. */
const WATCH_SECONDS = 20;
const GRACE_MS = 3000;
const SHORTEST_WATCH_MS = 1000;

/** Follows a collection until the signal aborts. It never throws and never gives up. */
export async function watch(subscription: Subscription, context: WatchContext): Promise<void> {
  const { log, observer, resync, signal } = context;
  const report = (healthy: boolean): void => {
    observer.watchHealth(subscription.name, healthy);
    subscription.onHealth?.(healthy);
  };
  const position: Position = { version: undefined, doubtful: false, restores: resync.restores, rounds: resync.rounds };
  let failures = 0;
  signal.addEventListener('abort', () => observer.watchEnded?.(subscription.name), { once: true });
  while (!signal.aborted) {
    const started = Date.now();
    try {
      if ((await catchUp(subscription, context, position)) && failures === 0) report(true);
      // A refusal comes at once, so a watch that lasts is a healthy one.
      const lasting = setTimeout(() => {
        failures = 0;
        report(true);
      }, SHORTEST_WATCH_MS);
      await follow(subscription, context, position).finally(() => clearTimeout(lasting));
      if (Date.now() - started < SHORTEST_WATCH_MS) await pause(retryDelay(failures++), signal);
    } catch (error) {
      if (signal.aborted) return;
      position.doubtful = true;
      // 410: our version is too old. 504: it is too new. 404: the kind is gone.
      if (hasStatus(error, 404, 410, 504)) position.version = undefined;
      log[hasStatus(error, 410) ? 'debug' : 'warn'](
        { watch: subscription.name, error: errorMessage(error) },
        'watch broke',
      );
      report(false);
      await pause(retryDelay(failures++, error), signal);
    }
  }
}

/** When the server is to end one watch, and when we give it up. */
export function watchLifetime(): { timeoutSeconds: string; timeoutMs: number } {
  const seconds = Math.round(WATCH_SECONDS * (1 + Math.random() / 2));
  return { timeoutSeconds: String(seconds), timeoutMs: seconds * 1000 + GRACE_MS };
}

interface Position {
  version: string | undefined;
  /** Set when a watch ended before its time. A restore of etcd ends them all, so one may have come in between. */
  doubtful: boolean;
  /** The counts of `Resync` that have been acted on. */
  restores: number;
  rounds: number;
}

/** Makes the position one that is safe to watch from. Gives whether that took a sync. */
async function catchUp(subscription: Subscription, context: WatchContext, position: Position): Promise<boolean> {
  const { client, resync, signal } = context;
  const { path } = subscription;
  if (position.rounds !== resync.rounds) {
    Object.assign(position, { rounds: resync.rounds, doubtful: true });
    if (subscription.recheck) void subscription.recheck(signal);
    else position.version = undefined;
  }
  const isOutdated = (): boolean => position.version === undefined || position.restores !== resync.restores;
  if (position.doubtful && !isOutdated()) {
    const options = { metadataOnly: true, query: { ...subscription.options?.query, limit: '1' }, signal };
    await resync.check(path, async () => meta(await client.page(path, options), 'resourceVersion'));
  }
  const syncs = isOutdated();
  while (isOutdated()) {
    Object.assign(position, { version: undefined, restores: resync.restores });
    position.version = await resync.check(path, () => subscription.sync(signal));
  }
  position.doubtful = false;
  return syncs;
}

async function follow(subscription: Subscription, context: WatchContext, position: Position): Promise<void> {
  const { client, resync, signal } = context;
  const started = Date.now();
  const { timeoutSeconds, timeoutMs } = watchLifetime();
  const query = {
    ...subscription.options?.query,
    watch: 'true',
    allowWatchBookmarks: 'true',
    resourceVersion: position.version,
    timeoutSeconds,
  };
  const options = { ...subscription.options, query, signal, timeoutMs };
  await client.stream(subscription.path, options, (event) => {
    const resource = object(event.object);
    const type = text(event.type);
    if (type === 'ERROR') throw new ApiError(number(resource.code) ?? 500, resource);
    if (type !== 'BOOKMARK') subscription.onChange(resource, type === 'DELETED', type === 'ADDED');
    position.version = meta(resource, 'resourceVersion');
    resync.saw(subscription.path, position.version);
  });
  position.doubtful = Date.now() - started < Number(timeoutSeconds) * 1000 - GRACE_MS;
}
