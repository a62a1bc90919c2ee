import { WorkQueue } from '../kube/work-queue.ts';
import { guardOf } from '../core/stamp/canary-hold.ts';
import { errorMessage } from '../core/json.ts';
import { DEPLOYMENT, isApps } from '../core/workload/kinds.ts';
import { covers, watchedNamespaces, type Scope } from '../core/settings/scope.ts';
import { isValidName } from '../core/source/id.ts';
import { parseWorkload, type Workload } from '../core/workload/workload.ts';
import { hasStatus } from '../kube/client.ts';
import { untilServed } from '../kube/custom-kind.ts';
import { Journal } from '../journal/journal.ts';
import { mirror } from '../kube/mirror.ts';
import { DEPLOYMENTS, pathOf } from '../kube/resources.ts';
import type { WatchContext } from '../kube/watch.ts';
import type { Installation } from '../sources/assess.ts';
import { keepGuard } from './act.ts';
import { claim } from './claim.ts';
import { CANARIES, CANARY_KIND, copyName } from './names.ts';
import { CanaryReconciler, type ReconcilerOptions } from './reconciler.ts';
import { parseCanary, type Canary } from './world.ts';

export interface CanaryOptions extends Omit<ReconcilerOptions, 'client' | 'journal'> {
  readonly scope: Scope;
}

const WORKERS = 4;

/** Runs the CanaryDeployments for one term of leadership. Without their CRD and permissions it only waits for them. */
export class CanaryController {
  readonly #scope: Scope;
  readonly #installation: Installation;
  readonly #context: WatchContext;
  readonly #queue: WorkQueue;
  readonly #reconciler: CanaryReconciler;
  /** By namespace, then name. */
  readonly #known = new Map<string, Map<string, Canary>>();

  constructor(options: CanaryOptions, context: WatchContext) {
    const { client, log, signal } = context;
    this.#scope = options.scope;
    this.#installation = options.installation;
    this.#context = context;
    this.#reconciler = new CanaryReconciler({ ...options, client, journal: new Journal(context) });
    this.#queue = new WorkQueue({
      workers: WORKERS,
      signal,
      work: (key) => this.#work(key),
      onError: (key, error) =>
        log[hasStatus(error, 409) ? 'debug' : 'warn']({ canary: key, error: errorMessage(error) }, 'will try again'),
    });
  }

  async start(): Promise<void> {
    const namespaces = watchedNamespaces(this.#scope);
    if (namespaces.length === 0) return;
    await untilServed(CANARIES, namespaces[0], this.#context);
    this.#queue.start();
    for (const namespace of namespaces) {
      void mirror(
        {
          kind: CANARY_KIND,
          namespace,
          known: new Set(),
          onTried: () => undefined,
          onObject: (_resource, object) => this.#put(parseCanary(object)),
          onGone: (inNamespace, name) => this.#remove(inNamespace, name),
        },
        this.#context,
      );
    }
  }

  /** Called when a workload or its config may have changed. */
  notice({ kind, namespace, name, state }: Workload): void {
    if (!isApps(kind, 'Deployment')) return;
    const canaries = this.#known.get(namespace);
    for (const { spec, status, name: owner } of canaries?.values() ?? []) {
      const awake = spec.onConfigChange || status.release || status.problem;
      if (awake && isAbout(spec, name)) this.#queue.add(`${namespace}/${owner}`);
    }
    const guard = guardOf(state);
    if (guard && !isAbout(canaries?.get(guard)?.spec, name)) this.#queue.add(`${namespace}//${name}`);
  }

  /** Looks again at a namespace's resources, or at all, since their labels may have changed the scope. */
  revisit(namespace?: string): void {
    for (const each of namespace === undefined ? this.#known.keys() : [namespace])
      for (const name of this.#known.get(each)?.keys() ?? []) this.#queue.add(`${each}/${name}`);
  }

  #put(canary: Canary): void {
    const { namespace, name } = canary;
    if (!covers(this.#scope, namespace)) return;
    this.#known.set(namespace, (this.#known.get(namespace) ?? new Map<string, Canary>()).set(name, canary));
    this.#queue.add(`${namespace}/${name}`);
  }

  #remove(namespace: string, name: string): void {
    const canaries = this.#known.get(namespace);
    const canary = canaries?.get(name);
    if (!canaries || !canary) return;
    canaries.delete(name);
    if (canaries.size === 0) this.#known.delete(namespace);
    this.#reconciler.forget(canary.uid);
    this.#queue.add(`${namespace}//${canary.spec.appName}`);
  }

  /** A key is `namespace/resource`, or `namespace//deployment` for a hold that may have lost its resource. */
  async #work(key: string): Promise<number | undefined> {
    const [namespace = '', name = '', deployment] = key.split('/');
    if (deployment) return this.#liftOrphan(namespace, deployment).then(() => undefined);
    const { client } = this.#context;
    const found = await client.get(pathOf(CANARIES, namespace, name));
    const resource = found && (await claim(client, this.#installation, found));
    return resource && this.#reconciler.reconcile(resource);
  }

  /** Someone may have removed the finalizer by hand. */
  async #liftOrphan(namespace: string, name: string): Promise<void> {
    const { client } = this.#context;
    const object = await client.get(pathOf(DEPLOYMENTS, namespace, name));
    const workload = object && parseWorkload(DEPLOYMENT, object, namespace);
    const guard = workload && guardOf(workload.state);
    if (!guard) return;
    const owner = isValidName(guard) ? await client.get(pathOf(CANARIES, namespace, guard)) : undefined;
    if (!isAbout(owner && parseCanary(owner).spec, name)) await keepGuard(client, guard, { object, workload }, false);
  }
}

/** Whether a Deployment is the stable one of this spec, or its canary. */
function isAbout(spec: Canary['spec'] | undefined, deployment: string): boolean {
  return spec !== undefined && [spec.appName, copyName(spec.appName)].includes(deployment);
}
