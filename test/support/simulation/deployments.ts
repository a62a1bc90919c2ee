import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { keyOf } from './store.ts';

const REACTION_MS = 50;
const RETRY_MS = 1000;
const HASH = 'pod-template-hash';
const OVERDUE = 'ProgressDeadlineExceeded';
const COMPLETE = 'NewReplicaSetAvailable';

const ownerOf = ({ metadata }) => metadata.ownerReferences?.[0].name.replace(/-[^-]+$/, '');
const hashOf = ({ spec }) => createHash('sha256').update(JSON.stringify(spec.template)).digest('hex').slice(0, 10);

/**
 * Stands in for the controllers of Deployments and ReplicaSets, with the default rolling update or `Recreate`. Pods name a ReplicaSet
 * as their owner, but none is stored.
 */
export class DeploymentController {
  #store;
  #server;
  #timers = new Map();
  #busy = new Set();
  #progressedAt = new Map();
  #readyAt = new Map();
  #podsMade = 0;

  constructor(store, server) {
    this.#store = store;
    this.#server = server;
    store.subscribe('deployments', ({ object }) => this.#wake(object.metadata, REACTION_MS));
    store.subscribe('pods', ({ object }) => {
      const { uid, namespace } = object.metadata;
      if (!object.status?.containerStatuses[0].ready) this.#readyAt.delete(uid);
      else if (!this.#readyAt.has(uid)) this.#readyAt.set(uid, Date.now());
      this.#wake({ namespace, name: ownerOf(object) }, REACTION_MS);
    });
  }

  podsOf({ namespace, name }) {
    return this.#store.list('pods', namespace, (pod) => pod.metadata.name.startsWith(name) && ownerOf(pod) === name);
  }

  #wake({ namespace, name }, ms) {
    const key = keyOf({ namespace, name });
    const known = this.#timers.get(key);
    if (known?.due <= Date.now() + ms) return;
    clearTimeout(known?.timer);
    const timer = setTimeout(() => {
      this.#timers.delete(key);
      if (this.#busy.has(key)) return this.#wake({ namespace, name }, REACTION_MS);
      this.#busy.add(key);
      void this.#sync({ namespace, name }).finally(() => this.#busy.delete(key));
    }, ms);
    this.#timers.set(key, { timer, due: Date.now() + ms });
  }

  /** As in Kubernetes, the status tells of the pods as they were found, so it trails the changes made to them. */
  async #sync(id) {
    const deployment = this.#store.get('deployments', id.namespace, id.name);
    const pods = this.podsOf(id);
    if (!deployment) return pods.forEach((pod) => this.#store.remove('pods', pod));
    const hash = hashOf(deployment);
    const waitOf = ({ metadata }) =>
      (this.#readyAt.get(metadata.uid) ?? Infinity) + (deployment.spec.minReadySeconds ?? 0) * 1000 - Date.now();
    const found = {
      pods,
      updated: pods.filter(({ metadata }) => metadata.labels[HASH] === hash),
      available: pods.filter((pod) => waitOf(pod) <= 0),
    };
    for (const wait of pods.map(waitOf)) if (wait > 0 && wait < Infinity) this.#wake(id, wait);
    this.#report(deployment, found);
    if (deployment.spec.paused) return;
    const step = deployment.spec.strategy?.type === 'Recreate' ? recreateStep : nextStep;
    const { remove, add } = step(deployment.spec.replicas ?? 1, found);
    for (const pod of remove) this.#store.remove('pods', pod);
    for (let made = 0; made < add; made++) await this.#createPod(deployment, hash);
  }

  #report(deployment, { pods, updated, available }) {
    const counts = {
      observedGeneration: deployment.metadata.generation,
      replicas: pods.length,
      updatedReplicas: updated.length,
      readyReplicas: pods.filter(({ metadata }) => this.#readyAt.has(metadata.uid)).length,
      availableReplicas: available.length,
    };
    const status = { ...counts, conditions: [{ type: 'Progressing', reason: this.#progress(deployment, counts) }] };
    if (!isDeepStrictEqual(status, deployment.status)) this.#store.put('deployments', { ...deployment, status });
  }

  /** A missed deadline stands until the counts next improve, even into the following rollout. */
  #progress({ metadata, spec, status: before }, now) {
    const reason = before?.conditions[0].reason;
    const { replicas = 1, progressDeadlineSeconds = 600 } = spec;
    if (spec.paused) return reason === OVERDUE ? reason : 'DeploymentPaused';
    const allUpdated = now.replicas === replicas && now.updatedReplicas === replicas;
    if (allUpdated && (now.availableReplicas === replicas || reason === COMPLETE)) return COMPLETE;
    const moved = !before || reason === COMPLETE || reason === 'DeploymentPaused' || hasImproved(before, now);
    if (moved) this.#progressedAt.set(metadata.uid, Date.now());
    const left = this.#progressedAt.get(metadata.uid) + progressDeadlineSeconds * 1000 - Date.now();
    if (left <= 0) return OVERDUE;
    this.#wake(metadata, left);
    return 'ReplicaSetUpdated';
  }

  async #createPod({ metadata: { namespace, name }, spec: { template } }, hash) {
    const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${name}-${hash}`, controller: true };
    const metadata = {
      ...template.metadata,
      name: `${owner.name}-${String(++this.#podsMade).padStart(5, '0')}`,
      labels: { ...template.metadata.labels, [HASH]: hash },
      ownerReferences: [owner],
    };
    const body = { metadata, spec: template.spec };
    await this.#server
      .handle({ client: 'kube-controller-manager', verb: 'create', resource: 'pods', namespace, body })
      .catch(() => this.#wake({ namespace, name }, RETRY_MS));
  }
}

function hasImproved(before, now) {
  const old = ({ replicas, updatedReplicas }) => replicas - updatedReplicas;
  const counts = ['updatedReplicas', 'readyReplicas', 'availableReplicas'];
  return old(now) < old(before) || counts.some((count) => now[count] > before[count]);
}

/** A quarter more pods may exist, rounded up, and a quarter may be unavailable, rounded down. Broken old pods go first. */
function nextStep(replicas, { pods, updated, available }) {
  const isAvailable = (pod) => available.includes(pod);
  const old = pods.filter((pod) => !updated.includes(pod)).sort((a, b) => isAvailable(a) - isAvailable(b));
  const starting = updated.filter((pod) => !isAvailable(pod)).length;
  const spare = pods.length - (replicas - Math.floor(replicas / 4)) - starting;
  return {
    remove: [...old.slice(0, Math.max(spare, 0)), ...updated.slice(replicas)],
    add: Math.min(replicas - updated.length, replicas + Math.ceil(replicas / 4) - pods.length),
  };
}

function recreateStep(replicas, { pods, updated }) {
  const old = pods.filter((pod) => !updated.includes(pod));
  return { remove: [...old, ...updated.slice(replicas)], add: old.length > 0 ? 0 : replicas - updated.length };
}
