import { at, list, object, objects, stringMap, text, type Json } from '../json.ts';
import type { WorkloadKind } from './kinds.ts';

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
