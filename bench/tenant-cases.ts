/** What a namespace's user can write to make Restamp slow or large. */
import { at, object, type Json } from '../src/core/json.ts';
import { inParallel, range } from './api.ts';
import { deployment, source } from './objects.ts';

export interface Tenant {
  readonly namespace: string;
  readonly sized: (count: number) => number;
  /** Fails unless the write is admitted. */
  readonly create: (resource: Json) => Promise<unknown>;
  /** The API server may refuse it afterwards, and Restamp may shed it. */
  readonly dryRun: (resource: Json) => Promise<unknown>;
}

const RELOAD = 'reloader.stakater.com/reload';
const MEGABYTE = 'x'.repeat(1_000_000);

export const CASES: Readonly<Record<string, (tenant: Tenant) => Promise<unknown>>> = {
  /** A dry run with 100 patterns, each `(.?){1000}` 24 times. */
  patterns({ namespace, dryRun }) {
    const list = range(50).map((index) => '(.?){1000}'.repeat(24) + index);
    const annotations = { [`configmap.${RELOAD}`]: list.join(), [`secret.${RELOAD}`]: list.join() };
    return dryRun(app(namespace, 'patterns', {}, { annotations }));
  },

  /** 20 workloads with a slow pattern that is within the limits, beside 500 ConfigMaps with long names. */
  async matching({ namespace, sized, create }) {
    await times(sized(500), (index) => create(source('ConfigMap', namespace, 'a'.repeat(240) + index)));
    const annotations = { [`configmap.${RELOAD}`]: '(.*){250}x' };
    await times(sized(20), (index) => create(app(namespace, `app-${index}`, {}, { annotations })));
  },

  /** 1,500 mounts of a volume with 1,500 projections. */
  mounts({ namespace, create }) {
    const sources = range(1500).map((index) => ({ configMap: { name: `c${index}`, optional: true } }));
    return create(app(namespace, 'mounts', mounted(1500, { projected: { sources } })));
  },

  /** 5,000 mounts of a volume with 20,000 items, all of which its ConfigMap lacks. */
  async items({ namespace, create }) {
    await create(source('ConfigMap', namespace, 'files'));
    const items = range(20_000).map((index) => ({ key: `k${index}`, path: `k${index}` }));
    await create(app(namespace, 'items', mounted(5000, { configMap: { name: 'files', items } })));
  },

  /** 30 workloads, each with a ConfigMap of 80,000 keys. */
  keys: (tenant) => withKeys(tenant, 30, 80_000),

  /** 100 workloads, each with a ConfigMap of 19,000 keys, which is within the limit. */
  'fewer-keys': (tenant) => withKeys(tenant, 100, 19_000),

  /** 8 workloads that each read 150 ConfigMaps of 1 MB. */
  async values({ namespace, sized, create }) {
    const sources = range(sized(150)).map((index) => source('ConfigMap', namespace, `c${index}`, 1_000_000));
    await inParallel(sources, create, 4);
    await times(8, (index) => create(deployment(namespace, `app-${index}`, rotated(sources, 19 * index))), 8);
  },

  /** 10 workloads share 500 ConfigMaps, which all appear at once. */
  async shared({ namespace, sized, create }) {
    const sources = range(sized(500)).map((index) => ({ configMap: { name: `c${index}`, optional: true } }));
    await times(10, (index) => create(app(namespace, `app-${index}`, mounted(1, { projected: { sources } }))));
    await times(sources.length, (index) => create(source('ConfigMap', namespace, `c${index}`)), 16);
  },

  /** 140 CronJobs of 1 MB. */
  cronjobs: ({ namespace, sized, create }) =>
    times(sized(140), (index) => {
      const spec = { restartPolicy: 'Never', containers: [{ name: 'app', image: 'app', args: [MEGABYTE] }] };
      const schedule = { schedule: '0 0 1 1 *', jobTemplate: { spec: { template: { spec } } } };
      return create({
        apiVersion: 'batch/v1',
        kind: 'CronJob',
        metadata: { namespace, name: `job-${index}` },
        spec: schedule,
      });
    }),

  /** 150 small workloads that each have 4,900 uses, which is within the limit. */
  workloads({ namespace, sized, create }) {
    const sources = range(70).map((index) => ({ configMap: { name: `c${index}`, optional: true } }));
    return times(sized(150), (index) =>
      create(app(namespace, `app-${index}`, mounted(70, { projected: { sources } }))),
    );
  },

  /** 20 workloads, each with 50 KB of misspelt finding codes and 3,000 unknown settings. */
  settings({ namespace, sized, create }) {
    const unknown = Object.fromEntries(range(3000).map((index) => [`restamp.dev/x${index}`, '']));
    const annotations = { ...unknown, 'restamp.dev/suppress': range(10_000).join() };
    return times(sized(20), (index) => create(app(namespace, `app-${index}`, {}, { annotations })));
  },

  /** 120 clients send 256 dry runs of a Deployment that would take over 16 ReplicaSets, each with 250 KB of state. */
  async orphans({ namespace, sized, create, dryRun }) {
    const heir = deployment(namespace, 'heir', [source('ConfigMap', namespace, 'c')]);
    const annotations = { 'restamp.dev/state': JSON.stringify({ unknown: MEGABYTE.slice(0, 250_000) }) };
    await times(16, (index) => {
      const metadata = {
        namespace,
        name: `heir-${index}`,
        annotations,
        labels: at(heir, 'spec', 'selector', 'matchLabels'),
      };
      return create({ ...heir, kind: 'ReplicaSet', metadata, spec: { ...object(heir.spec), replicas: 0 } });
    });
    await times(sized(256), () => dryRun(heir), 120);
  },

  /** 32 clients send 128 dry runs of 2 MB. */
  reviews({ namespace, sized, dryRun }) {
    const large = deployment(namespace, 'large', [source('ConfigMap', namespace, 'c')], { args: [MEGABYTE, MEGABYTE] });
    return times(sized(128), () => dryRun(large), 32);
  },
};

function times(count: number, work: (index: number) => Promise<unknown>, clients = 4): Promise<void> {
  return inParallel(range(count), work, clients);
}

function rotated<T>(items: readonly T[], by: number): T[] {
  return [...items.slice(by), ...items.slice(0, by)];
}

function withKeys({ namespace, sized, create }: Tenant, workloads: number, keys: number): Promise<void> {
  const data = Object.fromEntries(range(keys).map((index) => [`k${index}`, '']));
  return times(
    sized(workloads),
    async (index) => {
      const config = { ...source('ConfigMap', namespace, `c${index}`), data };
      await create(config);
      await create(deployment(namespace, `app-${index}`, [config]));
    },
    2,
  );
}

function mounted(mounts: number, volume: Json): Json {
  const volumeMounts = range(mounts).map((index) => ({ name: 'v', mountPath: `/${index}` }));
  return { containers: [{ name: 'app', image: 'app', volumeMounts }], volumes: [{ name: 'v', ...volume }] };
}

function app(namespace: string, name: string, pod: Json, metadata: Json = {}): Json {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'app' }], ...pod } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { namespace, name, ...metadata },
    spec: { selector: { matchLabels: labels }, template },
  };
}
