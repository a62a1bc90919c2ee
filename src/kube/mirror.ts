import { errorMessage, type Json } from '../core/json.ts';
import { hasStatus } from './client.ts';
import { discover } from './discovery.ts';
import { meta, pathOf, type Resource } from './resources.ts';
import { pause } from './retry.ts';
import { watch, type WatchContext } from './watch.ts';

export interface Mirror {
  readonly kind: { readonly group: string; readonly version: string; readonly kind: string };
  /** Undefined for all namespaces. */
  readonly namespace: string | undefined;
  /** The objects reported so far, as `namespace/name`. A mirror that replaces another must be given the same set. */
  readonly known: Set<string>;
  /** `listedAt` is when the list began that the object comes from. It was current then, whatever its version. */
  onObject(resource: Resource, object: Json, listedAt?: number): void;
  onGone(namespace: string, name: string): void;
  /** Called once the first attempt to list has ended, well or not. */
  onTried(): void;
  /** Called whenever every object has been reported: after a whole list, or on finding that the cluster lacks the kind. */
  onListed?(): void;
}

const DISCOVERY_MS = 10_000;

/** Reports every object of a kind and each change to it. A kind that the cluster lacks is waited for. */
export async function mirror(target: Mirror, context: WatchContext): Promise<void> {
  while (!context.signal.aborted) {
    const resource = await discover(context.client, target.kind).catch((error: unknown) => {
      if (!context.signal.aborted)
        context.log.warn({ kind: target.kind.kind, error: errorMessage(error) }, 'discovery failed');
      return 'failed' as const;
    });
    if (resource === undefined) target.onListed?.();
    else if (resource !== 'failed') return follow(resource, target, context);
    target.onTried();
    await pause(DISCOVERY_MS, context.signal);
  }
}

function follow(resource: Resource, target: Mirror, context: WatchContext): Promise<void> {
  const path = pathOf(resource, target.namespace);
  const { known } = target;
  const keyOf = (object: Json): string => `${meta(object, 'namespace')}/${meta(object, 'name')}`;
  const forget = (key: string): void => {
    const [namespace = '', name = ''] = key.split('/');
    known.delete(key);
    target.onGone(namespace, name);
  };
  const relist = async (signal: AbortSignal): Promise<string | undefined> => {
    const gone = new Set(known);
    const listedAt = Date.now();
    const version = await context.client
      .list(path, { signal }, (object) => {
        gone.delete(keyOf(object));
        known.add(keyOf(object));
        target.onObject(resource, object, listedAt);
      })
      .catch((error: unknown) => {
        // Its CRD has been removed.
        if (!hasStatus(error, 404)) throw error;
        return undefined;
      });
    gone.forEach(forget);
    target.onListed?.();
    return version;
  };
  const sync = async (signal: AbortSignal): Promise<string> => {
    for (;;) {
      const version = await relist(signal).finally(() => target.onTried());
      if (version !== undefined) return version;
      await pause(DISCOVERY_MS, signal);
    }
  };
  const onChange = (object: Json, deleted: boolean): void => {
    if (deleted) return forget(keyOf(object));
    known.add(keyOf(object));
    target.onObject(resource, object);
  };
  return watch({ name: watchName(resource, target.namespace), path, sync, onChange }, context);
}

export function watchName({ plural }: Resource, namespace: string | undefined): string {
  return namespace === undefined ? plural : `${namespace}/${plural}`;
}
