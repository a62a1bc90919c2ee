/** The finding `malformed-config`: what a write to a source does to the values that workloads consume. */
import { warning, type Finding } from '../../core/findings/finding.ts';
import { at, text, type Json } from '../../core/json.ts';
import type { SourceId } from '../../core/source/id.ts';
import type { SourceKind } from '../../core/source/kinds.ts';
import { bytesOf, keysOf, sameBytes, valueOf, type Value } from '../../core/source/values.ts';
import type { Coverage } from '../../core/stamp/stamp.ts';
import { checkValue, formatOf, type Format } from './formats.ts';
import { CHECK_LIMITS } from './limits.ts';
import { asTemplate, hasTags } from './templates.ts';
import { readTls, TLS_CERTIFICATE, TLS_KEY, TLS_TYPE, type TlsState } from './tls.ts';
import { NotDone, Turns } from './turns.ts';
import { overLimit, WELL_FORMED, type Verdict } from './verdict.ts';

export interface ConfigChange {
  readonly kind: SourceKind;
  /** The whole ConfigMap or Secret, as stored or as in a manifest. */
  readonly before: Json;
  readonly after: Json;
  /** The keys that workloads consume. */
  readonly keys: Coverage;
  /** In epoch milliseconds. Certificates expire by it. */
  readonly now: number;
  /** Once it aborts, the remaining keys are `unchecked`. */
  readonly signal: AbortSignal;
}

interface ChangedKey {
  readonly key: string;
  readonly format: Format;
  readonly old: Value;
  readonly value: Value;
}

interface Changes {
  /** The keys that are parsed. The others are only counted. */
  readonly first: readonly ChangedKey[];
  readonly further: number;
  /** Whether the certificate or the key of a TLS Secret is among them all. */
  readonly tls: boolean;
}

/** Runs work that parses these values. */
type InTurn = <T>(values: readonly (Value | undefined)[], work: () => T) => Promise<T>;

/** One for the process, since its thread is what all callers share. */
const turns = new Turns(CHECK_LIMITS.turnMs);
/** By namespace. */
const keysUnderWay = new Map<string, number>();

/**
 * A `malformed-config` for each consumed key that the change breaks, and an `unchecked` for each that a bound kept from
 * being judged. Only the former is a reason to refuse a write. No finding holds any part of a value.
 */
export async function checkConfig(change: ConfigChange): Promise<Finding[]> {
  if (changedKeys(change).next().done) return [];
  const source: SourceId = `${change.kind}/${text(at(change.after, 'metadata', 'name'))}`;
  const namespace = text(at(change.before, 'metadata', 'namespace'));
  const size = Math.max(keysOf(change.kind, change.before).length, keysOf(change.kind, change.after).length);
  const count = (added: number): number => {
    const sum = (keysUnderWay.get(namespace) ?? 0) + added;
    if (sum > 0) keysUnderWay.set(namespace, sum);
    else keysUnderWay.delete(namespace);
    return sum;
  };
  try {
    if (count(size) > CHECK_LIMITS.keysUnderWay) {
      return toFindings(source, source, overLimit(`${CHECK_LIMITS.keysUnderWay} keys under review in a namespace`));
    }
    return await judgeAll(change, source, (values, work) => {
      const length = values.reduce((sum, value) => sum + (value?.text.length ?? 0), 0);
      return turns.run({ namespace, length, signal: change.signal }, work);
    });
  } finally {
    count(-size);
  }
}

async function judgeAll(change: ConfigChange, source: SourceId, inTurn: InTurn): Promise<Finding[]> {
  const { first, further, tls } = changesOf(change);
  const findings: Finding[] = [];
  const report = async (key: string, judging: Promise<Verdict>): Promise<void> => {
    findings.push(...toFindings(source, `${source} key ${key}`, await judging.catch(notDone)));
  };

  for (const each of first) await report(each.key, judgeKey(each, inTurn));
  if (further > 0) {
    const subject = `${source} (${further} of its keys)`;
    findings.push(...toFindings(source, subject, overLimit(`${CHECK_LIMITS.keys} changed keys`)));
  }
  if (tls) await report(TLS_CERTIFICATE, judgeTls(change, inTurn));
  return findings;
}

function* changedKeys({ kind, before, after, keys }: ConfigChange): Generator<ChangedKey> {
  for (const key of keys === 'all' ? keysOf(kind, after) : new Set(keys)) {
    const format = formatOf(key);
    const value = format && valueOf(kind, after, key);
    const old = value && valueOf(kind, before, key);
    if (format && value && old && !sameBytes(old, value)) yield { key, format, old, value };
  }
}

function changesOf(change: ConfigChange): Changes {
  const first: ChangedKey[] = [];
  let [further, tls] = [0, false];
  for (const each of changedKeys(change)) {
    if (first.length < CHECK_LIMITS.keys) first.push(each);
    else further++;
    tls ||= each.key === TLS_CERTIFICATE || each.key === TLS_KEY;
  }
  return { first, further, tls: tls && change.after.type === TLS_TYPE };
}

/** Malformed only if the old value was not. Most writes are sound, so the old value is seldom parsed. */
async function judgeKey({ format, old, value }: ChangedKey, inTurn: InTurn): Promise<Verdict> {
  const verdict = await inTurn([value], () => checkValue(format, bytesOf(value)));
  if (verdict.status !== 'malformed') return verdict;
  const earlier = await inTurn([old], () => checkValue(format, bytesOf(old)));
  if (earlier.status !== 'well-formed') return earlier.status === 'unchecked' ? earlier : WELL_FORMED;
  return hasTags(bytesOf(old)) ? inTurn([value], () => asTemplate(format, bytesOf(value), verdict)) : verdict;
}

async function judgeTls({ kind, before, after, keys, now }: ConfigChange, inTurn: InTurn): Promise<Verdict> {
  const read = (resource: Json): Promise<TlsState> => {
    const [certificate, key] = [TLS_CERTIFICATE, TLS_KEY].map((name) =>
      keys === 'all' || keys.includes(name) ? valueOf(kind, resource, name) : undefined,
    );
    return inTurn([certificate, key], () => readTls(certificate && bytesOf(certificate), key && bytesOf(key), now));
  };
  const state = await read(after);
  if (state.unchecked) return { status: 'unchecked', cause: 'the certificate or its key is past a limit' };
  if (!state.expired && state.matches !== false) return WELL_FORMED;
  const earlier = await read(before);
  const problems = [
    ...(state.expired && state.fingerprint !== earlier.fingerprint ? ['has expired'] : []),
    ...(state.matches === false && earlier.matches !== false ? [`does not match ${TLS_KEY}`] : []),
  ];
  return problems.length === 0 ? WELL_FORMED : { status: 'malformed', problem: problems.join(', and ') };
}

function notDone(error: unknown): Verdict {
  if (error instanceof NotDone) return { status: 'unchecked', cause: error.message };
  throw error;
}

function toFindings(source: SourceId, subject: string, verdict: Verdict): Finding[] {
  if (verdict.status === 'well-formed') return [];
  if (verdict.status === 'unchecked') {
    const problem = `the value was not checked (${verdict.cause})`;
    return [warning('unchecked', { source, subject, problem, fix: 'check it yourself' })];
  }
  const place = verdict.position ? ` at line ${verdict.position.line}, column ${verdict.position.column}` : '';
  const fix = verdict.fix ?? 'correct the value, or restore the previous one';
  return [warning('malformed-config', { source, subject, problem: verdict.problem + place, fix })];
}
