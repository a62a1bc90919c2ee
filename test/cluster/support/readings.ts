// What a test reads off a workload or a reply. Nothing here comes from `src`, so that its mistakes cannot cancel out.

export const STAMP = /^v1\.[^.]+\.[^.]+\.[^.]+$/;

/** The stamps of a workload or ReplicaSet, keyed like `configmap/a`. */
export function stampsOf(workload): Record<string, string> {
  const annotations = Object.entries(workload.spec.template.metadata?.annotations ?? {});
  return Object.fromEntries(
    annotations
      .filter(([key]) => /^(configmap|secret)\.restamp\.dev\//.test(key))
      .map(([key, value]) => [key.replace('.restamp.dev', ''), value]),
  );
}

export function stampedSources(workload) {
  return Object.keys(stampsOf(workload)).toSorted();
}

/** The sources whose stamp was added, removed or altered between two versions of a workload. */
export function changedStamps(before, after) {
  const [old, current] = [stampsOf(before), stampsOf(after)];
  return Object.keys({ ...old, ...current })
    .filter((source) => old[source] !== current[source])
    .toSorted();
}

export function stateOf(workload) {
  const { annotations, managedFields } = workload.metadata;
  const entry = managedFields?.find(({ manager }) => manager === 'restamp.dev/state');
  const state = entry ? Object.keys(entry.fieldsV1)[0].slice('f:'.length) : annotations?.['restamp.dev/state'];
  return state && JSON.parse(state);
}

/** Per source, the value that a workload is taken to run with. */
export function baselineOf(workload) {
  return { ...stampsOf(workload), ...stateOf(workload)?.base };
}

/** The finding codes in a reply's warnings. The API server's own warnings have none. */
export function codesOf({ warnings }): string[] {
  return warnings.flatMap((warning) => /^\[([a-z-]+)\] /.exec(warning)?.[1] ?? []);
}

/** All of a reply's warnings with this code, as one text. */
export function warningText({ warnings }, code: string): string {
  return warnings.filter((warning) => warning.startsWith(`[${code}] `)).join('\n');
}
