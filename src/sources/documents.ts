import { Composer, isAlias, isMap, isScalar, isSeq, Lexer, Parser, CST, type Scalar, type YAMLMap } from 'yaml';
import { isObject, parseJson } from '../core/json.ts';

/** Text that cannot be read, with the offset of the fault. The message never quotes the text. */
export class SyntaxFault extends Error {
  readonly offset: number;

  constructor(offset: number, cause: string) {
    super(cause);
    this.offset = offset;
  }
}

export interface ParsedDocument {
  readonly value: unknown;
  readonly offset: number;
  /** For each object and array in the value, the offset of each of its fields. */
  readonly offsets: ReadonlyMap<unknown, ReadonlyMap<string | number, number>>;
}

export const UNRENDERED = 'an unrendered template; render it first, as in: helm template CHART | restamp check -';

const DEEPEST = 200;
const TOO_DEEP = `nested over ${DEEPEST} levels deep`;
/** A document is in memory whole, at some 300 bytes a token. */
const MOST_TOKENS = 3_000_000;
const MOST_ALIASED_VALUES = 1_000_000;
/** In a whole file. An alias takes no memory, but its value is decoded and hashed once for each. */
const MOST_ALIASED_BYTES = 64 * 1024 * 1024;
/** Besides its text. */
const BYTES_PER_VALUE = 16;

/** The documents of YAML or of a stream of JSON values, read as kubectl reads them. Lines must end in LF. */
export function* parseDocuments(content: string): Generator<ParsedDocument> {
  const room = { bytes: MOST_ALIASED_BYTES };
  for (const [start, end] of splitJson(content)) {
    // The library's own warnings and messages quote the text, which may be a Secret's.
    const composer = new Composer({ version: '1.1', uniqueKeys: false, logLevel: 'silent' });
    for (const { errors, contents, range } of composer.compose(boundedTokens(content.slice(start, end), start))) {
      if (errors[0]) throw syntaxFault(content, errors[0].pos[0], errors[0].code);
      const builder = new ValueBuilder(room);
      yield { value: builder.build(contents), offset: contents?.range[0] ?? range[0], offsets: builder.offsets };
    }
  }
}

const CAUSES: ReadonlyMap<string, string> = new Map([
  ['TAB_AS_INDENT', 'a tab in the indentation; use spaces'],
  ['BAD_INDENT', 'bad indentation, or an unclosed bracket'],
  ['BLOCK_AS_IMPLICIT_KEY', 'bad indentation, or a value with ": " that needs quotes'],
  ['MULTILINE_IMPLICIT_KEY', 'bad indentation, or a missing ": "'],
  ['MISSING_CHAR', 'a missing quote, comma, colon or dash, or bad indentation'],
  ['BAD_DQ_ESCAPE', 'an unknown escape in double quotes; use single quotes'],
  ['BAD_SCALAR_START', 'a value starts with a reserved character; quote it'],
]);

function syntaxFault(content: string, offset: number, code: string): SyntaxFault {
  const [line = ''] = content.slice(content.lastIndexOf('\n', offset - 1) + 1).split('\n', 1);
  if (line.includes('{{')) return new SyntaxFault(offset, UNRENDERED);
  return new SyntaxFault(offset, `not valid YAML (${CAUSES.get(code) ?? code.toLowerCase().replaceAll('_', ' ')})`);
}

/** The parts to parse apart: each of the JSON objects that the content starts with, as jq writes them, then the rest. */
function splitJson(content: string): [number, number][] {
  if (!/^\s*\{/.test(content)) return [[0, content.length]];
  const values: [number, number][] = [];
  let [start, depth, inString] = [0, 0, false];
  for (const { 0: token, index } of content.matchAll(/\\.|["{}]/g)) {
    if (token === '"') inString = !inString;
    else if (!inString && token === '{') depth++;
    else if (!inString && token === '}' && --depth === 0) {
      if (parseJson(content.slice(start, index + 1)) === undefined) break;
      values.push([content.indexOf('{', start), index + 1]);
      start = index + 1;
    }
  }
  // The rest is read as YAML, which also finds the place of a fault.
  return [...values, [start, content.length]];
}

/** Stops at the bounds, before the composer recurses. Offsets count from `start`. */
function* boundedTokens(content: string, start: number): Generator<CST.Token> {
  const parser = new Parser();
  parser.offset = start;
  let [count, previous] = [0, ''];
  for (const lexeme of new Lexer().lex(content)) {
    // `name: {{ .Values.name }}` is valid YAML, but no manifest has a mapping for a key.
    if (lexeme === '{' && previous === '{') throw new SyntaxFault(parser.offset, UNRENDERED);
    // The library would point at where the text ran out, which may be far below.
    if (previous !== CST.SCALAR && /^["']/.test(lexeme) && !lexeme.slice(1).endsWith(lexeme.charAt(0))) {
      throw new SyntaxFault(parser.offset, 'not valid YAML (a quote is not closed)');
    }
    if (parser.stack.length > DEEPEST) throw new SyntaxFault(parser.offset, TOO_DEEP);
    if (++count > MOST_TOKENS) throw new SyntaxFault(parser.offset, 'the document is too large; split it');
    previous = lexeme;
    for (const token of parser.next(lexeme)) {
      if (token.type === 'document') count = 0;
      yield token;
    }
  }
  yield* parser.end();
}

/** Turns the nodes of one document into values. Unlike the library's `toJS`, it remembers where each field was. */
class ValueBuilder {
  readonly offsets = new Map<unknown, Map<string | number, number>>();
  readonly #anchors = new Map<string, { value: unknown; size: number; characters: number }>();
  readonly #depths = new Map<unknown, number>();
  #written = 0;
  #aliased = 0;
  /** Of all scalars so far, with the aliases written out. */
  #characters = 0;
  /** What aliases may still add. The documents of a file share it. */
  readonly #room: { bytes: number };

  constructor(room: { bytes: number }) {
    this.#room = room;
  }

  build(node: unknown): unknown {
    if (isAlias(node)) return this.#resolve(node.source, offsetOf(node));
    if (!isScalar(node) && !isMap(node) && !isSeq(node)) return null;
    const before = this.#written++ + this.#aliased;
    const charactersBefore = this.#characters;
    const value = isScalar(node) ? scalarValue(node) : isMap(node) ? this.#object(node) : this.#array(node.items);
    this.#measure(value, offsetOf(node));
    if (typeof value === 'string') this.#characters += value.length;
    if (node.anchor) {
      const size = this.#written + this.#aliased - before;
      this.#anchors.set(node.anchor, { value, size, characters: this.#characters - charactersBefore });
    }
    return value;
  }

  /** Aliases can nest a value far deeper than its text, and whatever walks it would overflow the stack. */
  #measure(value: unknown, offset: number): void {
    if (typeof value !== 'object' || value === null) return;
    const inner: unknown[] = Object.values(value);
    const depth = 1 + inner.reduce((most: number, each) => Math.max(most, this.#depths.get(each) ?? 0), 0);
    if (depth > DEEPEST) throw new SyntaxFault(offset, TOO_DEEP);
    this.#depths.set(value, depth);
  }

  #resolve(name: string, offset: number): unknown {
    const anchor = this.#anchors.get(name);
    if (!anchor)
      throw new SyntaxFault(offset, 'not valid YAML (an alias with no anchor; quote a value that starts with *)');
    this.#aliased += anchor.size;
    if (this.#aliased > MOST_ALIASED_VALUES) throw new SyntaxFault(offset, 'aliases expand to over a million values');
    this.#characters += anchor.characters;
    this.#room.bytes -= anchor.characters + BYTES_PER_VALUE * anchor.size;
    if (this.#room.bytes < 0) throw new SyntaxFault(offset, 'aliases expand to over 64 MiB; use fewer');
    return anchor.value;
  }

  #array(items: readonly unknown[]): unknown[] {
    const value = items.map((item) => this.build(item));
    this.offsets.set(value, new Map(items.map((item, index) => [index, offsetOf(item)])));
    return value;
  }

  /** As in kubectl, the last to set a field wins, even if that is a merge. */
  #object({ items }: YAMLMap): unknown {
    const fields = new Map<string, unknown>();
    const offsets = new Map<string | number, number>();
    for (const { key, value } of items) {
      const name = this.build(key);
      if (typeof name === 'object' && name !== null) {
        throw new SyntaxFault(offsetOf(key), 'a key is a list or a mapping, not text');
      }
      const built = this.build(value);
      const merges = isScalar(key) && key.type === 'PLAIN' && key.source === '<<';
      for (const part of merges ? [built].flat().reverse() : [{ [String(name)]: built }]) {
        if (!isObject(part)) throw new SyntaxFault(offsetOf(key), 'not valid YAML (<< merges only mappings)');
        for (const [field, content] of Object.entries(part)) {
          fields.set(field, content);
          offsets.set(field, this.offsets.get(part)?.get(field) ?? offsetOf(key));
        }
      }
    }
    const value = Object.fromEntries(fields);
    this.offsets.set(value, offsets);
    return value;
  }
}

function offsetOf(node: unknown): number {
  return (isScalar(node) || isMap(node) || isSeq(node) || isAlias(node) ? node.range?.[0] : undefined) ?? 0;
}

/** YAML 1.1 makes dates and numbers of `2024-01-31`, `12:30`, `.` and `e2`. To kubectl they are text, and `0o644` is not. */
function scalarValue({ value, source = '', format, type, tag }: Scalar): unknown {
  if (type === 'PLAIN' && !tag && /^0o[0-7]+$/.test(source)) return Number(source);
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (value instanceof Date || typeof value === 'symbol' || format === 'TIME' || Number.isNaN(value)) return source;
  return value;
}
