/** The annotation `restamp.dev/state`, and its codec. */
import {
  isEmpty,
  isObject,
  list,
  mapValues,
  number,
  object,
  parseJson,
  sortedFields,
  stringMap,
  text,
  type Json,
  type StringMap,
} from '../json.ts';
import { isSourceId, type SourceId } from '../source/id.ts';
import { formatHold, parseHold, type Hold } from './hold.ts';
import { formatRollout, parseRollout, type Rollout } from './rollout.ts';
import { PIN_SETTINGS, type PinSetting } from './snapshot.ts';
import { parseStamp, type Stamp } from './stamp.ts';

export const STATE = 'restamp.dev/state';

/** What a template's pods are taken to run with, where its stamp does not say so. */
export type Base =
  | Stamp
  /** The pods cannot start until the source appears, and then start on whatever it holds. */
  | { readonly type: 'waiting' };

/** The content that was rolled back, and must stay out. */
export type Rejection =
  | Stamp
  /** The source could not be read at the time. This stands for whatever it is next seen to hold. */
  | { readonly type: 'unknown' }
  /** The user has withdrawn the rejection with `restamp.dev/accept`. */
  | { readonly type: 'accepted' };

export interface State {
  /** By source. */
  readonly base: Readonly<Record<string, Base>>;
  /** By source. */
  readonly rejected: Readonly<Record<string, Rejection>>;
  /** By source that the app reloads: a stamp of the mounted keys that it has, or is being told to load. */
  readonly loaded: Readonly<Record<string, Stamp>>;
  /** The sources whose entry in `loaded` was adopted, so that nothing shows whether the running pods have that content. */
  readonly assumed?: readonly SourceId[] | undefined;
  /** Why drift must not roll now. */
  readonly hold?: Hold | undefined;
  /** The stamps before the config-only rollout that is under way. */
  readonly good?: StringMap | undefined;
  /** The sources whose change started that rollout. */
  readonly cause?: readonly SourceId[] | undefined;
  readonly rollout?: Rollout | undefined;
  /** The staged changes that it has passed, while other workloads wait for them: per source, a stamp of the whole source. */
  readonly passed: StringMap;
  /** The `change` of the hold that `restamp approve` has lifted, until that content rolls or is replaced. */
  readonly approved?: string | undefined;
  /** The `restamp.dev/pin` setting that waits for the next rollout, because the template's label does not match it. */
  readonly pin?: PinSetting | undefined;
  /** Set once the settings on the pod template count. Earlier versions ignored them. */
  readonly templateCounts?: true | undefined;
  /** The template that was last replaced while it had pods, and its bases. See `withOutgoing`. */
  readonly outgoing?: { readonly template: string; readonly base: State['base'] } | undefined;
  /** A template that still has pods, and was replaced before they had reloaded these sources. See `withPassedOver`. */
  readonly passedOver?: { readonly template: string; readonly sources: readonly SourceId[] } | undefined;
  /** Fields that this version does not know. */
  readonly other: Json;
}

export const NO_STATE: State = { base: {}, rejected: {}, loaded: {}, passed: {}, other: {} };

const VERSION = 1;
/** Far beyond what any version will write, and far below what overflows the stack of `JSON.stringify`. */
const DEEPEST = 32;

/** One look formats a state several times: to see that it fits, whether it has changed, and to write it. */
const formatted = new WeakMap<State, string | undefined>();

/** The stamp in a base or a rejection, if it has one. */
export function stampIn(value: Base | Rejection | undefined): Stamp | undefined {
  return value?.type === 'stamp' ? value : undefined;
}

export function parseState(annotation: string | undefined): State {
  if (annotation === undefined) return NO_STATE;
  const {
    base,
    rejected,
    loaded,
    hold,
    good,
    cause,
    rollout,
    passed,
    approved,
    pin,
    templateCounts,
    outgoing,
    ...rest
  } = object(parseJson(annotation));
  const { v, passedOver, assumed, ...other } = writableFields(rest);
  return {
    base: parseBases(base),
    rejected: mapValues(stringMap(rejected), (value): Rejection =>
      value === 'unknown' || value === 'accepted' ? { type: value } : parseStamp(value),
    ),
    loaded: mapValues(stringMap(loaded), (value) => parseStamp(value)),
    assumed: assumed === undefined ? undefined : list(assumed).map(text).filter(isSourceId),
    hold: parseHold(writableFields(object(hold))),
    good: isObject(good) ? stringMap(good) : undefined,
    cause: isObject(good) ? list(cause).map(text).filter(isSourceId) : undefined,
    rollout: parseRollout(rollout),
    passed: stringMap(passed),
    approved: text(approved) || undefined,
    pin: PIN_SETTINGS.find((setting) => setting === pin),
    templateCounts: templateCounts === true || undefined,
    outgoing: isObject(outgoing) ? { template: text(outgoing.template), base: parseBases(outgoing.base) } : undefined,
    passedOver: isObject(passedOver)
      ? { template: text(passedOver.template), sources: list(passedOver.sources).map(text).filter(isSourceId) }
      : undefined,
    other: (number(v) ?? VERSION) > VERSION && !isEmpty(other) ? { v, ...other } : other,
  };
}

function parseBases(stored: unknown): State['base'] {
  return mapValues(stringMap(stored), (value): Base => (value === 'waiting' ? { type: value } : parseStamp(value)));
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
export function formatState(state: State): string | undefined {
  if (!formatted.has(state)) formatted.set(state, format(state));
  return formatted.get(state);
}

function format({
  base,
  rejected,
  loaded,
  hold,
  good,
  rollout,
  passed,
  outgoing,
  other,
  ...plain
}: State): string | undefined {
  const fields = sortedFields({
    ...other,
    ...plain,
    base: formatBySource(base),
    rejected: formatBySource(rejected),
    loaded: formatBySource(loaded),
    hold: hold && formatHold(hold),
    good: good && sortedFields(good),
    passed: isEmpty(passed) ? undefined : sortedFields(passed),
    outgoing: outgoing && { base: formatBySource(outgoing.base), template: outgoing.template },
    rollout: rollout && formatRollout(rollout),
  });
  return isEmpty(fields) ? undefined : JSON.stringify({ v: VERSION, ...fields });
}

function formatBySource(values: Readonly<Record<string, Base | Rejection>>): Json | undefined {
  if (isEmpty(values)) return undefined;
  return sortedFields(mapValues(values, (value) => (value.type === 'stamp' ? value.text : value.type)));
}
