import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { at, number, object, objects, text, type Json } from '../src/core/json.ts';
import { nameOf, type Api } from './api.ts';
import { templateOf } from './objects.ts';

const PATIENCE_MS = 60_000;
const POLL_MS = 10;

/** A Deployment with one replica. */
export interface App {
  /** As the watch last gave it. */
  stored: Json;
  /** When each template got its pod and its status. The first is the one that it was created with. */
  readonly startedAt: number[];
}

interface Tended extends App {
  generation: number;
  template?: string;
  readyPod?: Json;
  crashingPod?: Json;
  busy: boolean;
}

/**
 * Plays the Deployment controller and the kubelet for one namespace. Each template gets one Pod at once, which either
 * is ready and replaces the last, or crash-loops beside it. There are no ReplicaSets, since no contender reads them.
 */
export class StandIn {
  /** Whether the pods that start from now on crash. */
  crashing = false;
  readonly #api: Api;
  readonly #apps = new Map<string, Tended>();
  #failure: { cause: unknown } | undefined;
  #stop: (() => void) | undefined;

  private constructor(api: Api) {
    this.#api = api;
  }

  /** It tends only the Deployments that are written later. */
  static async open(api: Api, namespace: string): Promise<StandIn> {
    // The API server refuses a Pod until its service account exists.
    await api.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'default' } });
    const standIn = new StandIn(api);
    standIn.#stop = await api.watchDeployments(namespace, (stored) => standIn.#see(stored));
    return standIn;
  }

  /** Fails if any of the stand-in's writes has, so that no wait mistakes that for a contender's silence. */
  apps(): App[] {
    if (this.#failure) throw new Error(`the stand-in failed: ${String(this.#failure.cause)}`);
    return [...this.#apps.values()];
  }

  /** Waits until each of these versions has its status. */
  async observed(versions: readonly Json[]): Promise<void> {
    const deadline = performance.now() + PATIENCE_MS;
    const lags = (version: Json): boolean => (this.#apps.get(nameOf(version))?.generation ?? 0) < generationOf(version);
    while (versions.some(lags)) {
      this.apps();
      if (performance.now() > deadline) throw new Error('the stand-in has fallen behind');
      await sleep(POLL_MS);
    }
  }

  close(): void {
    this.#stop?.();
  }

  #see(stored: Json): void {
    const app = this.#apps.get(nameOf(stored)) ?? { stored, startedAt: [], generation: 0, busy: false };
    this.#apps.set(nameOf(stored), app);
    app.stored = stored;
    if (!app.busy) this.#tend(app).catch((cause: unknown) => (this.#failure ??= { cause }));
  }

  /** A change of annotations also raises the generation, and a status that lags behind it counts for nothing. */
  async #tend(app: Tended): Promise<void> {
    app.busy = true;
    while (app.generation < generationOf(app.stored)) {
      const { stored } = app;
      const rolls = templateOf(stored) !== app.template;
      if (rolls) await this.#startPod(app, stored);
      await this.#api.setStatus(stored, deploymentStatus(app, generationOf(stored)));
      if (rolls) app.startedAt.push(performance.now());
      app.template = templateOf(stored);
      app.generation = generationOf(stored);
    }
    app.busy = false;
  }

  async #startPod(app: Tended, stored: Json): Promise<void> {
    const { crashing } = this;
    const pod = podOf(stored);
    await this.#api.create(pod);
    await this.#api.setStatus(pod, podStatus(pod, crashing));
    for (const old of [app.crashingPod, crashing ? undefined : app.readyPod]) if (old) await this.#api.delete(old);
    app.crashingPod = crashing ? pod : undefined;
    if (!crashing) app.readyPod = pod;
  }
}

function generationOf(stored: Json): number {
  return number(at(stored, 'metadata', 'generation')) ?? 0;
}

function podOf(stored: Json): Json {
  const template = object(at(stored, 'spec', 'template'));
  const hash = randomBytes(5).toString('hex');
  const owner = `${nameOf(stored)}-${hash}`;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace: text(at(stored, 'metadata', 'namespace')),
      name: `${owner}-0`,
      labels: { ...object(at(template, 'metadata', 'labels')), 'pod-template-hash': hash },
      annotations: at(template, 'metadata', 'annotations'),
      ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: owner, uid: hash, controller: true }],
    },
    spec: template.spec,
  };
}

function podStatus(pod: Json, crashing: boolean): Json {
  const run = crashing
    ? {
        restartCount: 3,
        state: { waiting: { reason: 'CrashLoopBackOff' } },
        lastState: { terminated: { exitCode: 1 } },
      }
    : { restartCount: 0, state: { running: { startedAt: new Date().toISOString() } } };
  return {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: crashing ? 'False' : 'True' }],
    containerStatuses: objects(at(pod, 'spec', 'containers')).map(({ name, image }) => ({
      name,
      image,
      ready: !crashing,
      ...run,
    })),
  };
}

function deploymentStatus({ readyPod, crashingPod }: Tended, observedGeneration: number): Json {
  const ready = readyPod ? 1 : 0;
  const replicas = ready + (crashingPod ? 1 : 0);
  return { observedGeneration, replicas, updatedReplicas: 1, readyReplicas: ready, availableReplicas: ready };
}
