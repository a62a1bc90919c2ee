import { answer, startApiServer } from '../serve/api-server.ts';

/** An API server that lists these objects, in the namespace `shop` unless they name one. */
export async function serveObjects(objects) {
  const api = await startApiServer();
  const stored = objects.map((object) => ({ ...object, metadata: { namespace: 'shop', ...object.metadata } }));
  api.handle = (call) => {
    if (!call.query.has('limit')) return call.proceed();
    const items = stored.filter(({ kind }) => call.path.endsWith(`/${kind.toLowerCase()}s`));
    answer(call, 200, { metadata: {}, items });
  };
  return api;
}
