import { json } from 'node:stream/consumers';
import { answer } from '../support/serve/api-server.ts';

/** Makes a stand-in API server accept every write, and gives the list that their bodies go to. */
export function recordWrites(api) {
  const writes = [];
  const read = api.handle;
  api.handle = async (call) => {
    if (call.request.method === 'GET') return read(call);
    const body = await json(call.request);
    writes.push(body);
    answer(call, 200, body);
  };
  return writes;
}
