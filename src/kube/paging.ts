/** Reads a list without ever holding it. A page is bounded by count alone, and may take hundreds of megabytes. */
import { at, isObject, parseJson, text, type Json } from '../core/json.ts';

export type Visit = (item: Json) => void;

const PAGE_SIZE = '250';
const [QUOTE, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN, CLOSE] = Buffer.from('"\\[]{}');
/** Inside the page, and inside its list. */
const ITEM_DEPTH = 2;

/** Asks for one page after the other, and returns the collection's resourceVersion. */
export async function eachPage(read: (paging: { limit: string; continue?: string }) => Promise<Json>): Promise<string> {
  for (let next = ''; ;) {
    const page = await read({ limit: PAGE_SIZE, continue: next });
    next = text(at(page, 'metadata', 'continue'));
    if (!next) return text(at(page, 'metadata', 'resourceVersion'));
  }
}

/** Visits each item of a page as soon as it has arrived, and returns the page's other fields. */
export async function readPage(body: AsyncIterable<Buffer>, visit: Visit): Promise<Json> {
  const splitter = new ItemSplitter(visit);
  for await (const chunk of body) splitter.take(chunk);
  return splitter.rest();
}

export function parseObject(body: string): Json {
  const parsed = parseJson(body);
  if (!isObject(parsed)) throw new Error('the API server answered with something other than a JSON object');
  return parsed;
}

/** Finds where the objects in a page's list begin and end. `items` is the only list at the top of a page. */
class ItemSplitter {
  readonly #visit: Visit;
  readonly #outside: Buffer[] = [];
  /** The parts of the item that is arriving. */
  #item: Buffer[] | undefined;
  #depth = 0;
  #inList = false;
  #inString = false;
  #escaped = false;

  constructor(visit: Visit) {
    this.#visit = visit;
  }

  take(chunk: Buffer): void {
    let start = 0;
    for (let index = this.#nextBracket(chunk, 0); index >= 0; index = this.#nextBracket(chunk, index + 1)) {
      const byte = chunk[index];
      const opens = byte === OPEN || byte === OPEN_LIST;
      const depth = opens ? this.#depth++ : --this.#depth;
      if (depth === ITEM_DEPTH - 1) this.#inList = byte === OPEN_LIST;
      if (depth !== ITEM_DEPTH || !this.#inList) continue;
      const end = opens ? index : index + 1;
      this.#keep(chunk.subarray(start, end));
      start = end;
      if (this.#item) this.#visit(parseObject(Buffer.concat(this.#item).toString()));
      // A placeholder keeps the commas between the items valid.
      else this.#outside.push(Buffer.from('0'));
      this.#item = opens ? [] : undefined;
    }
    this.#keep(chunk.subarray(start));
  }

  rest(): Json {
    const { items: _, ...fields } = parseObject(Buffer.concat(this.#outside).toString());
    return fields;
  }

  /** A part outside the items is copied, or it would keep its whole chunk in memory. */
  #keep(part: Buffer): void {
    if (this.#item) this.#item.push(part);
    else this.#outside.push(Buffer.from(part));
  }

  /** The index of the next bracket that is in no string, or -1. */
  #nextBracket(chunk: Buffer, from: number): number {
    for (let index = from; index < chunk.length; index++) {
      const byte = chunk[index];
      if (this.#escaped) this.#escaped = false;
      else if (byte === QUOTE) this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = byte === BACKSLASH;
      else if (byte === OPEN || byte === CLOSE || byte === OPEN_LIST || byte === CLOSE_LIST) return index;
    }
    return -1;
  }
}
