import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text as readText } from 'node:stream/consumers';
import type { ControlPlane } from '../scripts/control-plane/control-plane.ts';
import { at, object, parseJson, text, type Json } from '../src/core/json.ts';

/** A kept-alive client of the benchmark's own, so that tuning Restamp's cannot move a baseline. */
export class Api {
  readonly #plane: ControlPlane;
  readonly #agent: Agent;

  constructor(plane: ControlPlane) {
    this.#plane = plane;
    this.#agent = new Agent({ keepAlive: true, ca: readFileSync(plane.caFile) });
  }

  get(resource: Json): Promise<Json> {
    return this.send('GET', pathOf(resource));
  }

  create(resource: Json, query = '', expected?: RegExp): Promise<Json> {
    return this.send('POST', collectionOf(resource) + query, resource, 'json', expected);
  }

  apply(resource: Json, expected?: RegExp): Promise<Json> {
    return this.send(
      'PATCH',
      `${pathOf(resource)}?fieldManager=bench&force=true`,
      resource,
      'apply-patch+yaml',
      expected,
    );
  }

  replace(resource: Json): Promise<Json> {
    return this.send('PUT', pathOf(resource), resource);
  }

  patch(resource: Json, patch: Json): Promise<Json> {
    return this.send('PATCH', pathOf(resource), patch, 'merge-patch+json');
  }

  setStatus(resource: Json, status: Json): Promise<Json> {
    return this.send('PATCH', `${pathOf(resource)}/status`, { status }, 'merge-patch+json');
  }

  delete(resource: Json): Promise<Json> {
    return this.send('DELETE', pathOf(resource));
  }

  /** A warning fails the call unless it is `expected`: a webhook that gives up on a write must not pass for a fast one. */
  send(method: string, path: string, body?: Json, format = 'json', expected?: RegExp): Promise<Json> {
    const headers = { authorization: `Bearer ${this.#plane.token}`, 'content-type': `application/${format}` };
    return new Promise((resolve, reject) => {
      request(this.#plane.server + path, { method, agent: this.#agent, headers }, (response) => {
        readText(response).then((answer) => {
          const warning = response.headersDistinct.warning?.find((each) => !expected?.test(each));
          const problem = (response.statusCode ?? 0) >= 300 ? answer : warning;
          if (problem) reject(new Error(`${method} ${path}: ${problem}`));
          else resolve(object(parseJson(answer)));
        }, reject);
      })
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
  }

  /** Reports each later version of a namespace's Deployments, until the returned function is called. */
  async watchDeployments(namespace: string, onVersion: (deployment: Json) => void): Promise<() => void> {
    const path = `/apis/apps/v1/namespaces/${namespace}/deployments`;
    const version = text(at(await this.send('GET', `${path}?limit=1`), 'metadata', 'resourceVersion'));
    const headers = { authorization: `Bearer ${this.#plane.token}` };
    const url = `${this.#plane.server}${path}?watch=true&resourceVersion=${version}`;
    return new Promise((resolve, reject) => {
      const watch = request(url, { agent: this.#agent, headers }, (response) => {
        const lines = createInterface(response).on('line', (line) => onVersion(object(at(parseJson(line), 'object'))));
        lines.on('error', reject);
        resolve(() => {
          lines.close();
          watch.destroy();
        });
      });
      watch.on('error', reject).end();
    });
  }

  close(): void {
    this.#agent.destroy();
  }
}

function collectionOf(resource: Json): string {
  const root = resource.apiVersion === 'v1' ? '/api/v1' : `/apis/${text(resource.apiVersion)}`;
  const namespace = text(at(resource, 'metadata', 'namespace'));
  return `${root}${namespace && `/namespaces/${namespace}`}/${text(resource.kind).toLowerCase()}s`;
}

function pathOf(resource: Json): string {
  return `${collectionOf(resource)}/${nameOf(resource)}`;
}

export function nameOf(resource: Json): string {
  return text(at(resource, 'metadata', 'name'));
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

export async function inParallel<T>(
  items: readonly T[],
  work: (item: T) => Promise<unknown>,
  clients = 16,
): Promise<void> {
  const queue = items.values();
  await Promise.all(
    range(clients).map(async () => {
      for (const item of queue) await work(item);
    }),
  );
}
