import { KeyedLimiter } from './keyed-limiter.ts';

const SMALL_BYTES = 64 * 1024;
/** The others stay in the API server and in the kernel's buffers, since nothing reads their sockets. */
const largeBodies = new KeyedLimiter(4);
const largePages = new KeyedLimiter(2);

const namespaceIn = (path: string): string => /\/namespaces\/([^/]+)/.exec(path)?.[1] ?? '';

/** The text of the answer to a request for this path. Few large ones of one namespace are in memory at once. */
export async function readBody(response: AsyncIterable<Buffer>, path: string): Promise<string> {
  const source = response[Symbol.asyncIterator]();
  const chunks: Buffer[] = [];
  const readUpTo = async (most: number): Promise<string | undefined> => {
    for (let bytes = 0; bytes <= most;) {
      const chunk = await source.next();
      if (chunk.done) return Buffer.concat(chunks).toString();
      chunks.push(chunk.value);
      bytes += chunk.value.length;
    }
    return undefined;
  };
  return (await readUpTo(SMALL_BYTES)) ?? (await largeBodies.run(namespaceIn(path), () => readUpTo(Infinity))) ?? '';
}

/** The chunks of a page. Each review may start a list, so few large ones of one namespace are read at once. */
export async function* inTurn(response: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  const namespace = namespaceIn(path);
  let bytes = 0;
  let release: (() => void) | undefined;
  try {
    for await (const chunk of response) {
      bytes += chunk.length;
      if (namespace && bytes > SMALL_BYTES) release ??= await largePages.take(namespace);
      yield chunk;
    }
  } finally {
    release?.();
  }
}
