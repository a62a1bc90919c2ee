// The release counted a ConfigMap's binary keys even for a workload that reads it through `envFrom` alone.
import { describe, expect, it } from 'vitest';
import { APP, APP_STAMP, decide, edited, envFrom, reapply, workload } from '../support/builders.ts';

const holding = (a, c) => ({ [APP]: { data: { a, b: '2' }, binaryData: { c } } });
const AS_RELEASED = holding('1', 'AP8=');

describe.for([
  { pin: 'none', released: 'v1.sha256.5cf7504d.f4fe4a682ef86e532997a852c7dfada6' },
  { pin: 'all', released: 'v1p.sha256.f2a8a1b1.f4fe4a682ef86e532997a852c7dfada6' },
])('with pin set to $pin', ({ pin, released }) => {
  const created = decide(workload([envFrom(APP)], { set: { pin } }), AS_RELEASED);
  const stored = edited(created.stored, ({ spec }) => (spec.template.metadata.annotations[APP_STAMP] = released));
  const upgraded = decide(stored, AS_RELEASED, { reconcile: {} });

  it('the released stamp stays at the upgrade, and at the first change of a binary key after it', () => {
    expect(upgraded.stamps).toEqual({ [APP_STAMP]: released });
    expect(reapply(upgraded, holding('1', 'AAA=')).stamps).toEqual({ [APP_STAMP]: released });
  });

  it('a change of data rolls, whether it comes during the upgrade or after it', () => {
    for (const from of [{ stored }, upgraded])
      expect(reapply(from, holding('2', 'AP8=')).stampsChanged).toEqual([APP_STAMP]);
  });

  it('a replica of the release cannot take the new stamp for an outdated one of its own', () => {
    expect(created.stamps[APP_STAMP].split('.')[2]).not.toBe(released.split('.')[2]);
  });
});
