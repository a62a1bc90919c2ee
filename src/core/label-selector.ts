import type { StringMap } from './json.ts';

export type LabelSelector = (labels: StringMap) => boolean;

const TERM =
  /^(?:!\s*(?<absent>[\w./-]+)|(?<key>[\w./-]+)(?:\s*(?<sign>==?|!=)\s*(?<value>[\w.-]*)|\s+(?<word>in|notin)\s*\((?<values>[\w.,\s-]*)\))?)$/;

/** kubectl's `-l`, for objects that no API server filters. Undefined if it is malformed. */
export function parseLabelSelector(selector: string): LabelSelector | undefined {
  const terms = selector.trim() === '' ? [] : selector.split(/,(?![^(]*\))/).map((term) => parseTerm(term.trim()));
  if (!terms.every((term) => term !== undefined)) return undefined;
  return (labels) => terms.every((term) => term(labels));
}

function parseTerm(term: string): LabelSelector | undefined {
  const { absent, key, sign, value, word, values } = TERM.exec(term)?.groups ?? {};
  if (absent) return (labels) => !Object.hasOwn(labels, absent);
  if (!key) return undefined;
  const listed = (value ?? values)?.split(',').map((item) => item.trim());
  if (!listed) return (labels) => Object.hasOwn(labels, key);
  const negated = sign === '!=' || word === 'notin';
  return (labels) => listed.some((item) => item === labels[key]) !== negated;
}
