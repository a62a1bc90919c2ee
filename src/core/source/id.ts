export type SourceKind = 'configmap' | 'secret';
/** A ConfigMap or Secret in the workload's namespace. The name is as the user wrote it, and may be invalid. */
export type SourceId = `${SourceKind}/${string}`;

export function sourceKind(source: SourceId): SourceKind {
  return source.startsWith('secret/') ? 'secret' : 'configmap';
}

export function sourceName(source: SourceId): string {
  return source.slice(source.indexOf('/') + 1);
}

export function isSourceId(value: string): value is SourceId {
  return /^(configmap|secret)\/./s.test(value);
}

/** Whether Kubernetes would let an object have this name (a DNS subdomain). */
export function isValidName(name: string): boolean {
  return name.length <= 253 && name.split('.').every((label) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(label));
}
