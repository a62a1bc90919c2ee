import { at, isEmpty, stringMap, type FieldPath, type Json, type StringMap } from '../../core/json.ts';
import type { Resource } from '../../kube/resources.ts';
import type { Backends, Reason } from '../status.ts';

/** What one release asks of a route. It is stored on the route, in an annotation. */
export interface Order extends Backends {
  readonly weight: number;
}

/** The app, and a way to read its namespace. */
export interface Site {
  readonly namespace: string;
  readonly appName: string;
  /** The CanaryDeployment's name. */
  readonly owner: string;
  /** The name for a Service of the canary's own. */
  readonly serviceName: string;
  readonly stableLabels: StringMap;
  /** The stable pods' labels, with the canary's own added. */
  readonly canaryLabels: StringMap;
  get(resource: Resource, name: string): Promise<Json | undefined>;
  list(resource: Resource, visit: (item: Json) => void): Promise<unknown>;
}

/** How a canary fits into the app's routing. */
export interface Layout extends Backends {
  readonly labels: StringMap;
  /** The Services that lead to the stable pods. */
  readonly services: readonly Json[];
  /** Whether the route reaches the canary through a Service of its own. */
  readonly needsService: boolean;
}

export interface Router {
  readonly resource: Resource;
  /** Takes the route as its owner wrote it. */
  survey(route: Json, site: Site): Promise<Layout | Reason>;
  /** The fields of a route that say where traffic goes. */
  fields(route: Json): FieldPath[];
  /** One of those fields with the order carried out. */
  steer(field: unknown, order: Order): unknown;
  /** The reverse, for a field that someone has edited since. `written` is what all of them were. */
  unsteer(field: unknown, order: Order, written: readonly unknown[]): unknown;
  isAccepted(route: Json): boolean;
  /** Whether the acceptance names no generation, and so may be left over from an earlier weight. */
  isUndated?(route: Json): boolean;
}

export function matches(selector: StringMap, labels: StringMap): boolean {
  return Object.entries(selector).every(([key, value]) => labels[key] === value);
}

export function selectorOf(service: Json): StringMap {
  return stringMap(at(service, 'spec', 'selector'));
}

export function selects(service: Json | undefined, labels: StringMap): service is Json {
  return service !== undefined && !isEmpty(selectorOf(service)) && matches(selectorOf(service), labels);
}
