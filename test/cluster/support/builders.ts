export const KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'];

export function resource(apiVersion: string, kind: string, name: string, fields = {}) {
  return { apiVersion, kind, ...fields, metadata: { name, ...fields.metadata } };
}

export function configMap(name: string, data, fields = {}) {
  return resource('v1', 'ConfigMap', name, { data, ...fields });
}

export function base64(text: string | Buffer) {
  return Buffer.from(text).toString('base64');
}

export function secret(name: string, values, fields = {}) {
  const data = Object.fromEntries(Object.entries(values).map(([key, value]) => [key, base64(value)]));
  return resource('v1', 'Secret', name, { data, ...fields });
}

/** `{ mode: 'warn' }` becomes `{ 'restamp.dev/mode': 'warn' }`. */
export function settings(values) {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [`restamp.dev/${name}`, value]));
}

// A use is a fragment of a pod. Its source is written as in the settings: `configmap/a` or `secret/b`.

function parse(source: string) {
  const slash = source.indexOf('/');
  return { field: source.startsWith('secret/') ? 'secret' : 'configMap', name: source.slice(slash + 1) };
}

export function envFrom(source: string, options = {}) {
  const { field, name } = parse(source);
  return { envFrom: { [`${field}Ref`]: { name, ...options } } };
}

export function envKey(source: string, key: string, options = {}) {
  const { field, name } = parse(source);
  return { env: { valueFrom: { [`${field}KeyRef`]: { name, key, ...options } } } };
}

export function volume(source: string, { subPath, subPathExpr, ...options } = {}) {
  const { field, name } = parse(source);
  const nameField = field === 'secret' ? 'secretName' : 'name';
  return { volume: { [field]: { [nameField]: name, ...options } }, mount: { subPath, subPathExpr } };
}

export function projected(...sources: string[]) {
  const parts = sources.map(parse).map(({ field, name }) => ({ [field]: { name } }));
  return { volume: { projected: { sources: parts } }, mount: {} };
}

export function unmounted(source: string) {
  return { volume: volume(source).volume };
}

function container(name: string, image: string, uses) {
  const each = (part, build) => uses.flatMap((use, index) => (use[part] ? [build(use[part], index)] : []));
  return {
    container: {
      name,
      image,
      envFrom: each('envFrom', (reference) => reference),
      env: each('env', (variable, index) => ({ name: `VALUE_${index}`, ...variable })),
      volumeMounts: each('mount', (mount, index) => ({
        name: `${name}-${index}`,
        mountPath: `/etc/${index}`,
        ...mount,
      })),
    },
    volumes: each('volume', (source, index) => ({ name: `${name}-${index}`, ...source })),
  };
}

export function podSpec({ uses = [], initUses, image = 'app:1', probe = false }) {
  const main = container('app', image, uses);
  const init = initUses && container('init', image, initUses);
  return {
    containers: [{ ...main.container, ...(probe && { readinessProbe: { tcpSocket: { port: 8080 } } }) }],
    initContainers: init && [init.container],
    volumes: [...main.volumes, ...(init?.volumes ?? [])],
  };
}

/** With no replicas by default: revisions are still made, and no pod has to be. */
export function workload(kind: string, { name = 'app', replicas = 0, metadata, spec, ...options } = {}) {
  const labels = { app: name };
  return resource('apps/v1', kind, name, {
    metadata: { ...(options.settings && { annotations: settings(options.settings) }), ...metadata },
    spec: {
      ...(kind !== 'DaemonSet' && { replicas }),
      ...(kind === 'StatefulSet' && { serviceName: name }),
      selector: { matchLabels: labels },
      template: { metadata: { labels, annotations: options.templateAnnotations }, spec: podSpec(options) },
      ...spec,
    },
  });
}

export function deployment(options?) {
  return workload('Deployment', options);
}

function suspendedJobSpec(options) {
  return { suspend: true, template: { spec: { ...podSpec(options), restartPolicy: 'Never' } } };
}

export function job(options) {
  return resource('batch/v1', 'Job', 'job', { spec: suspendedJobSpec(options) });
}

export function cronJob(options) {
  const spec = { suspend: true, schedule: '* * * * *', jobTemplate: { spec: suspendedJobSpec(options) } };
  return resource('batch/v1', 'CronJob', 'cron', { spec });
}
