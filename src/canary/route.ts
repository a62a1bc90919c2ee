import { isDeepStrictEqual } from 'node:util';
import type { Json } from '../core/json.ts';
import { ApiError, hasStatus, type KubeClient } from '../kube/client.ts';
import { meta, pathOf, precondition } from '../kube/resources.ts';
import type { Layout, Order, Router, Site } from './routers/router.ts';
import type { RouteRef } from './spec.ts';
import type { Reason } from './status.ts';
import { asWritten, orderKey, orderOn, ROUTERS, steeringPatch } from './steering.ts';
import type { Canary, RouteState } from './world.ts';

/** One reading of the object that sets a canary's share of traffic. */
export class Route {
  readonly #client: KubeClient;
  readonly #owner: string;
  readonly #ref: RouteRef;
  readonly #router: Router;
  readonly #path: string;
  #object: Json | undefined;

  private constructor(client: KubeClient, { namespace, name }: Canary, ref: RouteRef) {
    this.#client = client;
    this.#owner = name;
    this.#ref = ref;
    this.#router = ROUTERS[ref.kind];
    this.#path = pathOf(this.#router.resource, namespace, ref.name);
  }

  static async read(client: KubeClient, canary: Canary, ref: RouteRef): Promise<Route> {
    const route = new Route(client, canary, ref);
    route.#object = await client.get(route.#path).catch((error: unknown) => {
      // The cluster lacks the kind.
      if (!hasStatus(error, 404)) throw error;
      return undefined;
    });
    return route;
  }

  get seen(): RouteState {
    const route = this.#object;
    if (!route) return { weight: 0, accepted: true };
    const order = orderOn(route, this.#owner);
    return {
      weight: this.#isSteered(route) ? (order?.weight ?? 0) : undefined,
      accepted: this.#router.isAccepted(route),
      undated: this.#router.isUndated?.(route),
      backends: order && { stable: order.stable, canary: order.canary },
    };
  }

  async survey(site: Site): Promise<Layout | Reason> {
    if (this.#object) return this.#router.survey(asWritten(this.#router, this.#object), site);
    return { reason: 'RouteNotFound', message: `there is no ${this.#ref.kind} ${this.#ref.name}` };
  }

  /** No order gives the route back as its owner wrote it. `returning` marks an order of a release that is ending. */
  async steer(order: Order | undefined, returning: boolean): Promise<void> {
    const route = this.#object;
    if (!route || (isDeepStrictEqual(orderOn(route, this.#owner), order) && this.#isSteered(route))) return;
    const annotations = { [orderKey(this.#owner)]: order ? JSON.stringify(order) : null };
    const result = await this.#client.patch(this.#path, { metadata: { annotations } });
    if (this.#isSteered(result)) return;
    if (order && !returning)
      throw new ApiError(422, { message: `the API server did not call Restamp's webhook for ${meta(route, 'name')}` });
    // Traffic must return even so, though it may cost the next Helm upgrade a conflict.
    await this.#client.patch(this.#path, [precondition(result), ...steeringPatch(this.#router, result)]);
  }

  #isSteered(route: Json): boolean {
    return steeringPatch(this.#router, route).length === 0;
  }
}
