import { isDeepStrictEqual } from 'node:util';
import { timestamp } from './clock.ts';
import { copy, failure, patched, selection, TYPES } from './protocol.ts';
import { keyOf } from './store.ts';

/**
 * The API server's rules, over a store. A request is
 * `{ client, verb, resource, namespace, name, body, query, metadataOnly }`.
 */
export class ApiServer {
  /** Every request, with its epoch `time`, `dryRun` and, if it failed, its `status`. */
  requests = [];
  #store;
  #admit;
  #refusals = new Set();
  /** Per stalled resource, the events that its watches have yet to get. */
  #withheld = new Map();
  /** Ends each open watch. */
  #watches = new Set();
  #created = 0;

  /** `admit(request, object, oldObject)` gives the object to store, or throws. */
  constructor(store, admit) {
    this.#store = store;
    this.#admit = admit;
  }

  /** Answers the requests that match with an error. Returns a function that ends the refusal. */
  refuse(matches, status = 403) {
    const refusal = { matches, status };
    this.#refusals.add(refusal);
    return () => void this.#refusals.delete(refusal);
  }

  /** Keeps the events of a resource's watches back. Returns a function that delivers them. */
  stall(resource) {
    const withheld = [];
    this.#withheld.set(resource, withheld);
    return () => {
      this.#withheld.delete(resource);
      for (const deliver of withheld) deliver();
    };
  }

  /** Ends every watch at once, as a restart of the API server does. */
  dropWatches() {
    for (const end of this.#watches) end();
  }

  /** For a watch, the request also has `send(event)` and `signal`, and the answer comes when the watch ends. */
  async handle(incoming) {
    const request = { query: {}, ...incoming, time: Date.now(), dryRun: incoming.query?.dryRun === 'All' };
    if (request.verb === 'create') request.name = request.body.metadata.name;
    this.requests.push(request);
    try {
      const refusal = [...this.#refusals].find(({ matches }) => matches(request));
      if (refusal) throw failure(refusal.status, 'refused by the test');
      if (!TYPES.has(request.resource)) throw failure(404, 'the server could not find the requested resource');
      return copy(await this.#verbs[request.verb](request));
    } catch (error) {
      request.status = error.status;
      throw error;
    }
  }

  #verbs = {
    get: (request) => shown(this.#existing(request), request),
    list: (request) => this.#list(request),
    watch: (request) => this.#watch(request),
    create: (request) => this.#create(request),
    update: (request) => this.#update(request, () => request.body),
    patch: (request) => this.#update(request, (old) => patched(old, request.body)),
    delete: (request) => this.#delete(request),
  };

  #existing({ resource, namespace, name }) {
    const object = this.#store.get(resource, namespace, name);
    if (!object) throw failure(404, `${resource} "${name}" not found`);
    return object;
  }

  #list(request) {
    const { resource, namespace, query } = request;
    const rest = this.#store
      .list(resource, namespace, selection(query))
      .filter(({ metadata }) => keyOf(metadata) > (query.continue ?? ''));
    const items = rest.slice(0, Number(query.limit ?? Infinity));
    const next = items.length < rest.length ? keyOf(items.at(-1).metadata) : undefined;
    return {
      metadata: { resourceVersion: String(this.#store.version), continue: next },
      items: items.map((item) => shown(item, request)),
    };
  }

  #watch(request) {
    const { resource, namespace, query, send, signal } = request;
    const selected = selection(query);
    const tell = ({ type, object }) => {
      if ((namespace && object.metadata.namespace !== namespace) || !selected(object)) return;
      const deliver = () => send({ type, object: copy(shown(object, request)) });
      if (this.#withheld.has(resource)) this.#withheld.get(resource).push(deliver);
      else deliver();
    };
    const since = Number(query.resourceVersion ?? 0);
    const missed = since
      ? this.#store.history(resource).filter(({ object }) => Number(object.metadata.resourceVersion) > since)
      : this.#store.list(resource).map((object) => ({ type: 'ADDED', object }));
    missed.forEach(tell);
    const unsubscribe = this.#store.subscribe(resource, (change) => {
      // A watch from a version that has yet to come stays silent until then.
      if (Number(change.object.metadata.resourceVersion) > since) tell(change);
    });
    let end;
    return new Promise((resolve) => {
      this.#watches.add((end = resolve));
      setTimeout(resolve, Number(query.timeoutSeconds) * 1000);
      signal.addEventListener('abort', () => resolve());
    }).finally(() => {
      this.#watches.delete(end);
      unsubscribe();
    });
  }

  async #create(request) {
    const { resource, namespace, name, body } = request;
    const object = await this.#admit(request, {
      ...TYPES.get(resource),
      ...body,
      metadata: { ...body.metadata, namespace },
    });
    if (this.#store.get(resource, namespace, name))
      throw failure(409, `${resource} "${name}" already exists`, 'AlreadyExists');
    const metadata = { ...object.metadata, uid: `uid-${++this.#created}`, creationTimestamp: timestamp() };
    return this.#commit(request, { ...object, metadata });
  }

  /** If the object changes during admission, the write starts again from the new version. */
  async #update(request, edit) {
    const old = this.#existing(request);
    const wanted = edit(old);
    const { uid, creationTimestamp, resourceVersion, generation, namespace, managedFields } = old.metadata;
    if ((wanted.metadata.resourceVersion ?? resourceVersion) !== resourceVersion)
      throw failure(409, 'the object has been modified; please apply your changes to the latest version');
    const kept = { uid, creationTimestamp, resourceVersion, generation, namespace, managedFields };
    const incoming = copy({ ...wanted, metadata: { ...wanted.metadata, ...kept }, status: old.status });
    const object = await this.#admit(request, incoming, old);
    if (this.#existing(request) !== old) return this.#update(request, edit);
    return isDeepStrictEqual(object, old) ? old : this.#commit(request, object, old);
  }

  #delete(request) {
    const object = this.#existing(request);
    if ((request.body?.preconditions.uid ?? object.metadata.uid) !== object.metadata.uid)
      throw failure(409, 'the UID in the precondition does not match');
    return this.#store.remove(request.resource, object);
  }

  #commit({ resource, dryRun, query }, object, old) {
    const generation = generationOf(object, old);
    const managedFields = object.data && [
      { manager: query.fieldManager, time: timestamp(), fieldsV1: { 'f:data': {} } },
    ];
    const result = copy({ ...object, metadata: { ...object.metadata, generation, managedFields } });
    return dryRun ? result : this.#store.put(resource, result);
  }
}

const shown = (object, { metadataOnly }) => (metadataOnly ? { metadata: object.metadata } : object);

/** A workload's generation follows its spec. That of a Deployment also follows its own annotations. */
function generationOf(object, old) {
  if (!/^(apps|batch)\//.test(object.apiVersion)) return undefined;
  if (!old) return 1;
  const counted = ({ kind, spec, metadata }) => [spec, kind === 'Deployment' && { ...metadata.annotations }];
  return old.metadata.generation + (isDeepStrictEqual(counted(object), counted(old)) ? 0 : 1);
}
