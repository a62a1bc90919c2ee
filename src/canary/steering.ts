import { isDeepStrictEqual } from 'node:util';
import jsonPatch, { type Operation } from 'fast-json-patch';
import { at, list, number, object, objects, parseJson, stringMap, text, type Json } from '../core/json.ts';
import { LIMITS, pastLimit } from '../core/limits.ts';
import { gateway } from './routers/gateway.ts';
import { istio } from './routers/istio.ts';
import type { Order, Router } from './routers/router.ts';
import { selector } from './routers/selector.ts';
import type { RouteRef } from './spec.ts';
import { parseBackends } from './status.ts';

export const ROUTERS: Readonly<Record<RouteRef['kind'], Router>> = {
  VirtualService: istio,
  HTTPRoute: gateway,
  Service: selector,
};

/*
 * Whoever patches a route's weights comes to own them, and the next Helm 4 upgrade conflicts. So the controller writes
 * only an order, in an annotation, and the webhook carries it out on every write. A field that a webhook sets has no owner.
 */
const ORDER_PREFIX = 'traffic.restamp.dev/';
/** The webhook's note of the orders that it carried out, and of the fields as their owner wrote them. */
const STEERED = 'restamp.dev/steered';
/** What one pass over a field costs, besides a step for each character. */
const STEPS_PER_PASS = 200;

/** Several apps may share a route, so each CanaryDeployment has an annotation of its own. */
export function orderKey(owner: string): string {
  return ORDER_PREFIX + owner;
}

export function orderOn(route: Json, owner: string): Order | undefined {
  return parseOrder(parseJson(annotationsOf(route)[orderKey(owner)] ?? ''))[0];
}

/** The patch that makes a route what its orders say, or what its owner wrote if it has none. */
export function steeringPatch(router: Router, route: Json, old: Json = route): Operation[] {
  const annotations = annotationsOf(route);
  const orders = Object.keys(annotations)
    .filter((key) => key.startsWith(ORDER_PREFIX))
    .sort()
    .flatMap((key) => parseOrder(parseJson(annotations[key] ?? '')));
  const fields = fieldsOf(router, route, old);
  const charge = newMeter();
  const patch = fields.flatMap(({ path, value, written }): Operation[] => {
    charge(written, orders);
    const steered = carryOut(router, written, orders);
    return isDeepStrictEqual(steered, value) ? [] : [{ op: 'replace', path, value: steered }];
  });
  const path = `/metadata/annotations/${jsonPatch.escapePathComponent(STEERED)}`;
  const note = { orders, written: fields.map(({ written }) => written) };
  if (orders.length === 0) return STEERED in annotations ? [...patch, { op: 'remove', path }] : patch;
  const noted = isDeepStrictEqual(parseJson(annotations[STEERED] ?? ''), note);
  return noted ? patch : [...patch, { op: 'add', path, value: JSON.stringify(note) }];
}

export function asWritten(router: Router, route: Json): Json {
  const patch = fieldsOf(router, route, route).map(({ path, written }): Operation => ({
    op: 'replace',
    path,
    value: written,
  }));
  return jsonPatch.applyPatch(route, patch, false, false).newDocument;
}

/** A client may send a field as it wrote it, as it was steered, or as it was steered and then edited. */
function fieldsOf(router: Router, route: Json, old: Json): { path: string; value: unknown; written: unknown }[] {
  const note = object(parseJson(annotationsOf(old)[STEERED] ?? ''));
  const orders = objects(note.orders).flatMap(parseOrder);
  const before = list(note.written);
  const charge = newMeter();
  return router.fields(route).map((fields, index) => {
    const path = `/${fields.join('/')}`;
    const value: unknown = jsonPatch.getValueByPointer(route, path);
    const gives = (each: unknown): boolean => {
      charge(each, orders);
      return Boolean(each) && isDeepStrictEqual(carryOut(router, each, orders), value);
    };
    charge(value, orders);
    const written =
      (gives(before[index]) ? before[index] : before.find(gives)) ??
      before.find((each) => isDeepStrictEqual(each, value)) ??
      orders.reduce((field, order) => router.unsteer(field, order, before), value);
    return { path, value, written };
  });
}

/** Fields, noted fields, orders and hosts multiply, and a user can write them all. It throws before the work is too much. */
function newMeter(): (field: unknown, orders: readonly Order[]) => void {
  let steps = 0;
  return (field, orders) => {
    const passes = orders.reduce((sum, { stable }) => sum + 1 + stable.length, 1);
    steps += passes * (JSON.stringify(field ?? null).length + STEPS_PER_PASS + orders.length);
    if (steps > LIMITS.steeringSteps) throw new Error(`the route is ${pastLimit(`${LIMITS.steeringSteps} steps`)}`);
  };
}

function carryOut(router: Router, written: unknown, orders: readonly Order[]): unknown {
  return orders.reduce((field, order) => router.steer(field, order), written);
}

function parseOrder(value: unknown): Order[] {
  const { weight, canary } = object(value);
  const percent = number(weight) ?? 0;
  if (!Number.isInteger(percent) || percent <= 0 || percent > 100 || !text(canary)) return [];
  return [{ weight: percent, ...parseBackends(object(value)) }];
}

function annotationsOf(route: Json): Readonly<Record<string, string>> {
  return stringMap(at(route, 'metadata', 'annotations'));
}
