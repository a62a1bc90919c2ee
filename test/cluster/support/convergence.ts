import { expect } from 'vitest';
import { configMap, deployment, envFrom, secret } from './builders.ts';
import { eventually } from './eventually.ts';
import { baselineOf, changedStamps, stateOf } from './readings.ts';
import { uniqueName } from './sandbox.ts';

export const config = (level) => configMap('config', { level });
export const login = (password) => secret('login', { password });
export const USES_CONFIG = [envFrom('configmap/config')];

/**
 * Changes a new workload's ConfigMap and Secret, and waits for its rollout. By then the controller has acted on
 * every earlier change with no longer a `settle`, so what has not rolled was left alone on purpose.
 */
export async function laterChangeRolls(ns, settings?, spec?) {
  const name = uniqueName('witness');
  const sources = (value) => [configMap(name, { value }), secret(name, { value })];
  const uses = [envFrom(`configmap/${name}`), envFrom(`secret/${name}`)];
  const witness = deployment({ name, uses, settings, spec });
  const { object } = await ns.applyAll(...sources('old'), witness);
  await ns.applyAll(...sources('new'));
  await eventually(async () => expect(changedStamps(object, await ns.get(witness))).toHaveLength(2));
}

/** Waits until a workload's stamps differ from those of the version `before`, and returns it. */
export function rolled(ns, before) {
  return eventually(async () => {
    const stored = await ns.get(before);
    expect(changedStamps(before, stored)).not.toEqual([]);
    return stored;
  });
}

/** Waits until a workload is taken to run current config, by stamp or by base, and returns it. */
export async function upToDate(ns, manifest) {
  const stamps = await ns.currentStamps(manifest);
  return eventually(async () => {
    const stored = await ns.get(manifest);
    expect(baselineOf(stored)).toEqual(stamps);
    return stored;
  });
}

export async function expectSameTemplate(ns, before) {
  expect((await ns.get(before)).spec.template).toEqual(before.spec.template);
}

/** A workload in each sandbox `outside` is neither adopted nor rolled, while those in `covered` are. */
export async function expectLeftAlone(outside, covered, onTestFinished) {
  const app = deployment({ uses: USES_CONFIG });
  const objects = [config('info'), app];
  onTestFinished(() => Promise.all(outside.flatMap((ns) => objects.map((object) => ns.deleteIfPresent(object)))));
  const before = await Promise.all(outside.map((ns) => ns.unseen.applyAll(...objects)));
  await covered.unseen.applyAll(...objects);
  await upToDate(covered, app);
  await Promise.all(outside.map((ns) => ns.apply(config('debug'))));
  await laterChangeRolls(covered);
  for (const [index, ns] of outside.entries()) {
    expect(stateOf(await ns.get(app)), ns.name).toBeUndefined();
    expect(await ns.events(app), ns.name).toEqual([]);
    await expectSameTemplate(ns, before[index].object);
  }
}

export function firstEvent(ns, object, reason: string) {
  return eventually(async () => {
    const [event] = await ns.events(object, reason);
    expect(event, `a ${reason} Event`).toBeDefined();
    return event;
  });
}
