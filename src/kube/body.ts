import { KeyedLimiter } from './keyed-limiter.ts';

const SMALL_BYTES = 64 * 1024;
/** The others stay in the API server and in the kernel's buffers, since nothing reads their sockets. */
const largeBodies = new KeyedLimiter(4);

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
  const namespace = (): string => /\/namespaces\/([^/]+)/.exec(path)?.[1] ?? '';
  return (await readUpTo(SMALL_BYTES)) ?? (await largeBodies.run(namespace(), () => readUpTo(Infinity))) ?? '';
}
