import type { Driver } from './driver.ts';
import { isApps } from './kinds.ts';
import type { Workload } from './workload.ts';

/** Finds the driver of a Deployment. */
export class Drivers {
  /** By the Deployment's namespace and name. */
  readonly #drivers = new Map<string, Set<Driver>>();

  add(driver: Driver): void {
    const key = `${driver.namespace}/${driver.deployment}`;
    this.#drivers.set(key, (this.#drivers.get(key) ?? new Set<Driver>()).add(driver));
  }

  delete(driver: Driver): void {
    const key = `${driver.namespace}/${driver.deployment}`;
    const drivers = this.#drivers.get(key);
    if (drivers?.delete(driver) && drivers.size === 0) this.#drivers.delete(key);
  }

  /** Of several that name one Deployment, the first by name counts, so that every replica and report agrees. */
  of({ kind, namespace, name }: Pick<Workload, 'kind' | 'namespace' | 'name'>): Driver | undefined {
    if (!isApps(kind, 'Deployment')) return undefined;
    let first: Driver | undefined;
    for (const driver of this.#drivers.get(`${namespace}/${name}`) ?? [])
      if (!first || driver.name < first.name) first = driver;
    return first;
  }
}
