/** What etcd does: the objects, one counter of versions, and every change. Stored objects are never edited in place. */
export class Store {
  version = 1;
  #collections = new Map();

  get(resource, namespace, name) {
    return this.#collection(resource).objects.get(keyOf({ namespace, name }));
  }

  /** In the order of their keys, as the API server lists them. No namespace means all. */
  list(resource, namespace, matches = () => true) {
    return [...this.#collection(resource).objects.values()]
      .filter((object) => (!namespace || object.metadata.namespace === namespace) && matches(object))
      .sort((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1));
  }

  put(resource, object) {
    const known = this.#collection(resource).objects.has(keyOf(object.metadata));
    return this.#change(resource, known ? 'MODIFIED' : 'ADDED', object);
  }

  remove(resource, object) {
    return this.#change(resource, 'DELETED', object);
  }

  /** Every change so far, as `{ type, object, previous, time }`. */
  history(resource) {
    return this.#collection(resource).history;
  }

  /** Returns a function that brings back the objects and the counter as they are now, and tells nobody. */
  backUp() {
    const { version } = this;
    const saved = new Map([...this.#collections].map(([resource, { objects }]) => [resource, new Map(objects)]));
    return () => {
      this.version = version;
      for (const [resource, collection] of this.#collections) {
        collection.objects = new Map(saved.get(resource));
        collection.history = collection.history.filter(({ object }) => object.metadata.resourceVersion <= version);
      }
    };
  }

  /** Changes an object with no event and no new version, which is more than any gap in a watch could hide. */
  tamper(resource, object) {
    this.#collection(resource).objects.set(keyOf(object.metadata), object);
  }

  /** Tells of each change from now on. Returns a function that ends this. */
  subscribe(resource, listener) {
    const { listeners } = this.#collection(resource);
    listeners.add(listener);
    return () => listeners.delete(listener);
  }

  #change(resource, type, written) {
    const { objects, history, listeners } = this.#collection(resource);
    const key = keyOf(written.metadata);
    const object = { ...written, metadata: { ...written.metadata, resourceVersion: String(++this.version) } };
    const change = { type, object, previous: objects.get(key), time: Date.now() };
    if (type === 'DELETED') objects.delete(key);
    else objects.set(key, object);
    history.push(change);
    for (const listener of listeners) listener(change);
    return object;
  }

  #collection(resource) {
    if (!this.#collections.has(resource))
      this.#collections.set(resource, { objects: new Map(), history: [], listeners: new Set() });
    return this.#collections.get(resource);
  }
}

export const keyOf = ({ namespace = '', name }) => `${namespace}/${name}`;
