import { at, changedKeys, list, number, object, objects, stringMap, text, type Json, type StringMap } from './json.ts';
import { isApps, type WorkloadKind } from './workload/kinds.ts';
import { isStampKey } from './stamp/stamp.ts';

const OPERATORS: Readonly<Record<string, (key: string, values: string) => string>> = {
  In: (key, values) => `${key} in (${values})`,
  NotIn: (key, values) => `${key} notin (${values})`,
  Exists: (key) => key,
  DoesNotExist: (key) => `!${key}`,
};

/** A workload's pod selector as a query; its template's labels where the kind has none. Empty selects nothing. */
export function podSelector(kind: WorkloadKind, resource: Json): string {
  const selector = object(at(resource, 'spec', 'selector'));
  const expressions = objects(selector.matchExpressions).map(({ key, operator, values }) =>
    OPERATORS[text(operator)]?.(text(key), list(values).map(text).join(',')),
  );
  const labels =
    selector.matchLabels ?? (expressions.length > 0 ? {} : at(resource, ...kind.templatePath, 'metadata', 'labels'));
  const equalities = Object.entries(stringMap(labels)).map(([key, value]) => `${key}=${value}`);
  return [...equalities, ...expressions].filter(Boolean).join(',');
}

/** Selectors may overlap, so a built-in workload's pods are told by their owner. */
export function belongsTo(pod: Json, { kind, name }: { readonly kind: WorkloadKind; readonly name: string }): boolean {
  if (kind.group !== 'apps') return true;
  const owner = objects(at(pod, 'metadata', 'ownerReferences')).find(({ controller }) => controller === true);
  if (!isApps(kind, 'Deployment')) return owner?.kind === kind.kind && owner.name === name;
  const suffix = `-${text(at(pod, 'metadata', 'labels', 'pod-template-hash'))}`;
  return owner?.kind === 'ReplicaSet' && owner.name === name.slice(0, 253 - suffix.length) + suffix;
}

/** Not finished, and not being deleted. */
export function isLive(pod: Json): boolean {
  const phase = at(pod, 'status', 'phase');
  return phase !== 'Succeeded' && phase !== 'Failed' && !at(pod, 'metadata', 'deletionTimestamp');
}

export function stampsOfPod(pod: Json): StringMap {
  return stringMap(at(pod, 'metadata', 'annotations'), isStampKey);
}

export function carries(pod: Json, stamps: StringMap): boolean {
  return changedKeys(stampsOfPod(pod), stamps).length === 0;
}

export function containerStatuses(pod: Json): Json[] {
  return ['initContainerStatuses', 'containerStatuses'].flatMap((field) => objects(at(pod, 'status', field)));
}

/** One crash at start is common, as when a sidecar is not up yet. A loop is a container that failed after two restarts. */
export function isCrashLooping(pod: Json): boolean {
  return containerStatuses(pod).some(({ restartCount, state, ready }) => {
    const failed =
      at(state, 'waiting', 'reason') === 'CrashLoopBackOff' || Boolean(at(state, 'terminated', 'exitCode'));
    return ready !== true && (number(restartCount) ?? 0) >= (failed ? 2 : 3);
  });
}
