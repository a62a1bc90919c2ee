import { timestamp } from './clock.ts';

const STARTUP_MS = 2000;
const LATE_CRASH_MS = 20_000;
const FIRST_BACKOFF_MS = 10_000;
const LONGEST_BACKOFF_MS = 300_000;

/**
 * Runs pods. Two seconds after a container starts, `fate(pod, config)` says whether it is `ready`, will `crash` or stays
 * `pending`. With `crash-later` it is ready for 20 s and then crashes, and with `no-image` it cannot be pulled. `config` has the keys of all the pod's sources, as they were at that start. A container that crashes is
 * restarted at once, and then after 10 s, 20 s and so on, each time on the config of that moment.
 */
export class Kubelet {
  #store;
  #fate = () => 'ready';
  /** By the pod's UID. */
  #containers = new Map();

  constructor(store) {
    this.#store = store;
    store.subscribe('pods', ({ type, object: { metadata } }) => {
      if (type === 'ADDED') this.#containers.set(metadata.uid, { metadata, restarts: 0 });
      const container = this.#containers.get(metadata.uid);
      if (type === 'ADDED') this.#start(container);
      if (type !== 'DELETED') return;
      clearTimeout(container?.timer);
      this.#containers.delete(metadata.uid);
    });
  }

  /** The new fate also applies at once to pods that are ready or pending. */
  set fate(fate) {
    this.#fate = fate;
    for (const container of this.#containers.values())
      if (['ready', 'pending', 'no-image'].includes(container.outcome)) this.#judge(container);
  }

  /** The config that a pod's container last started with. */
  configOf({ metadata }) {
    return this.#containers.get(metadata.uid).config;
  }

  #pod({ metadata }) {
    return this.#store.get('pods', metadata.namespace, metadata.name);
  }

  #start(container) {
    container.config = readConfig(this.#store, this.#pod(container));
    container.outcome = undefined;
    if (container.config) container.timer = setTimeout(() => this.#judge(container), STARTUP_MS);
    else container.timer = setTimeout(() => this.#start(container), FIRST_BACKOFF_MS);
  }

  #judge(container) {
    const pod = this.#pod(container);
    const outcome = this.#fate(pod, container.config);
    if (outcome !== container.outcome) this.#become(container, outcome);
  }

  /** Makes a pod's container exit once. It starts again on its fate. */
  crash({ metadata }) {
    this.#become(this.#containers.get(metadata.uid), 'crash');
  }

  #become(container, outcome) {
    const pod = this.#pod(container);
    container.outcome = outcome;
    this.#store.put('pods', { ...pod, status: statusOf(pod, container) });
    if (outcome === 'crash-later') container.timer = setTimeout(() => this.#become(container, 'crash'), LATE_CRASH_MS);
    if (outcome !== 'crash') return;
    const { restarts } = container;
    const backoff = restarts === 0 ? 0 : Math.min(FIRST_BACKOFF_MS * 2 ** (restarts - 1), LONGEST_BACKOFF_MS);
    container.timer = setTimeout(() => {
      container.restarts++;
      this.#start(container);
    }, backoff);
  }
}

function statusOf(pod, { outcome, restarts }) {
  const ready = outcome === 'ready' || outcome === 'crash-later';
  const reason = { crash: 'CrashLoopBackOff', 'no-image': 'ImagePullBackOff' }[outcome] ?? 'ContainerCreating';
  const state = ready ? { running: { startedAt: timestamp() } } : { waiting: { reason } };
  return {
    phase: ready || outcome === 'crash' ? 'Running' : 'Pending',
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: timestamp() }],
    containerStatuses: pod.spec.containers.map(({ name }) => ({ name, ready, restartCount: restarts, state })),
  };
}

/** Undefined while a required source is missing. */
function readConfig(store, { metadata, spec }) {
  const users = [
    ...spec.containers.flatMap(({ envFrom = [], env = [] }) => [...envFrom, ...env.map((one) => one.valueFrom ?? {})]),
    ...(spec.volumes ?? []).flatMap((volume) => volume.projected?.sources ?? [volume]),
  ];
  const config = {};
  for (const [field, reference] of users.flatMap((user) => Object.entries(user))) {
    if (!/^(configMap|secret)/.test(field)) continue;
    const secret = field.startsWith('secret');
    const source = store.get(
      secret ? 'secrets' : 'configmaps',
      metadata.namespace,
      reference.secretName ?? reference.name,
    );
    if (!source && !reference.optional) return undefined;
    for (const [key, value] of Object.entries(source?.data ?? {}))
      config[key] = secret ? Buffer.from(value, 'base64').toString() : value;
  }
  return config;
}
