// Plays Velero's backup and restore of one namespace, as its pkg/restore does them.
import { collectionPath } from './api.ts';

/** Velero restores these kinds first and in this order, and then the rest by name. */
const ORDER = [
  ...['ServiceAccount', 'Secret', 'ConfigMap', 'Pod'].map((kind) => ({ apiVersion: 'v1', kind })),
  ...['ReplicaSet', 'ControllerRevision', 'DaemonSet', 'Deployment', 'StatefulSet'].map((kind) => ({
    apiVersion: 'apps/v1',
    kind,
  })),
];

const MERGE = 'application/merge-patch+json';

export async function backUp(ns) {
  const lists = ORDER.map(async (type) => (await ns.list(type)).map((item) => ({ ...type, ...item })));
  return (await Promise.all(lists)).flat().filter(({ metadata }) => metadata.name !== 'kube-root-ca.crt');
}

/** With `--existing-resource-policy update`. Velero names no field manager. */
export async function restore(ns, backup, name = 'restore-1') {
  for (const item of backup) {
    const wanted = stripped(item);
    wanted.metadata.namespace = ns.name;
    wanted.metadata.labels = { ...item.metadata.labels, 'velero.io/backup-name': 'b', 'velero.io/restore-name': name };
    if (item.kind === 'Pod') wanted.spec = { ...item.spec, nodeName: undefined, priority: undefined };
    const existing = await ns.get(item).catch(() => undefined);
    if (existing) {
      if (item.kind !== 'ServiceAccount')
        await ns.send('PATCH', ns.path(item), diff(stripped(existing), wanted), MERGE);
      continue;
    }
    await ns.send('POST', collectionPath(item, ns.name), wanted);
    await ns.send('PATCH', ns.path(item), { metadata: { managedFields: item.metadata.managedFields } }, MERGE).catch(
      // A controller may already have deleted it.
      (error) => (error.status === 404 ? undefined : Promise.reject(error)),
    );
  }
}

function stripped({ status: _, metadata, ...rest }) {
  const { name, namespace, labels, annotations, finalizers, managedFields } = metadata;
  return { ...rest, metadata: { name, namespace, labels, annotations, finalizers, managedFields } };
}

const isMap = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** The merge patch that turns one object into another. */
function diff(from, to) {
  if (!isMap(from) || !isMap(to)) return to ?? null;
  const changed = Object.keys({ ...from, ...to }).filter(
    (key) => JSON.stringify(from[key]) !== JSON.stringify(to[key]),
  );
  return Object.fromEntries(changed.map((key) => [key, diff(from[key], to[key])]));
}
