import {
  isEmpty,
  isObject,
  list,
  number,
  object,
  parseJson,
  stringMap,
  text,
  type Json,
  type StringMap,
} from '../json.ts';
import { isSourceId, type SourceId } from '../source/id.ts';

export const STATE = 'restamp.dev/state';
/** The base of a source that the template's pods still wait for. */
export const WAITING = 'waiting';

/** A rejection made while the source could not be read. It stands for whatever the source is next seen to hold. */
export const UNKNOWN = 'unknown';
/** A rejection that the user has withdrawn. */
export const ACCEPTED = 'accepted';

const VERSION = 1;
/** Far beyond what any version will write, and far below what overflows the stack of `JSON.stringify`. */
const DEEPEST = 32;

/** Why drift must not roll now. A reason from a later version holds too, and other fields are kept. */
export interface Hold extends Json {
  readonly reason: string;
}

export interface State {
  /** Per source, the value that the template is taken to run with, where its stamp does not say so. */
  readonly base: StringMap;
  readonly hold?: Hold | undefined;
  /** Per source, its value when it was rolled back. */
  readonly rejected: StringMap;
  /** The stamps before the config-only rollout that is under way. */
  readonly good?: StringMap | undefined;
  /** The sources whose change started that rollout. */
  readonly cause?: readonly SourceId[] | undefined;
  /** Fields that this version does not know. */
  readonly other: Json;
}

export const NO_STATE: State = { base: {}, rejected: {}, other: {} };

export function parseState(annotation: string | undefined): State {
  if (annotation === undefined) return NO_STATE;
  const { base, rejected, hold, good, cause, ...rest } = object(parseJson(annotation));
  const { v, ...other } = writableFields(rest);
  const reason = text(object(hold).reason);
  return {
    base: stringMap(base),
    rejected: stringMap(rejected),
    hold: reason ? { ...writableFields(object(hold)), reason } : undefined,
    good: isObject(good) ? stringMap(good) : undefined,
    cause: isObject(good) ? list(cause).map(text).filter(isSourceId) : undefined,
    other: (number(v) ?? VERSION) > VERSION && !isEmpty(other) ? { v, ...other } : other,
  };
}

/** Unknown fields are kept, unless they could not be written back as they were read. */
function writableFields(fields: Json): Json {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => isWritable(value, DEEPEST)));
}

function isWritable(value: unknown, depth: number): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((inner) => isWritable(inner, depth - 1));
}

/** Equal states give equal text. Undefined for an empty state, whose annotation is left out. */
export function formatState({ base, rejected, other, ...known }: State): string | undefined {
  const fields = sorted({
    ...other,
    ...known,
    base: isEmpty(base) ? undefined : sorted(base),
    rejected: isEmpty(rejected) ? undefined : sorted(rejected),
    good: known.good && sorted(known.good),
    hold: known.hold && sorted(known.hold),
  });
  return isEmpty(fields) ? undefined : JSON.stringify({ v: VERSION, ...fields });
}

function sorted(fields: Json): Json {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}
