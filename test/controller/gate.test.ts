import { expect, test } from 'vitest';
import { Gate } from '../../src/controller/gate.ts';
import { Slots } from '../../src/controller/slots.ts';
import { DEPLOYMENT } from '../../src/core/workload/kinds.ts';
import { digestSource } from '../../src/core/source/reading.ts';
import { parseWorkload } from '../../src/core/workload/workload.ts';
import { assess } from '../../src/sources/assess.ts';
import { APP, configMap, decide, workload } from '../support/builders.ts';

const HOUR = 3_600_000;

test('the fix for a long halt gets its full settle', async () => {
  const source = { value: 'good', changedAt: 0 };
  const provider = {
    namespace: () => ({ annotations: {} }),
    keys: () => undefined,
    read: () => new Map([[APP, digestSource('configmap', configMap({ a: source.value }))]]),
  };
  const gate = new Gate({
    slots: new Slots(0, () => undefined),
    breakage: { count: () => (source.value === 'bad' ? 3 : 0) },
    sources: { changedAt: () => source.changedAt },
    haltAfter: 3,
    deletionGraceMs: 0,
  });
  const stored = {
    key: 'web',
    namespace: 'shop',
    workload: parseWorkload(DEPLOYMENT, decide(workload()).stored, 'shop'),
  };
  const change = async (value, now) => {
    Object.assign(source, { value, changedAt: now });
    const assessment = await assess({ provider, flags: {} }, stored.workload, { type: 'reconcile' }, {});
    return gate.judge(stored, assessment, now, 0);
  };
  expect(await change('bad', HOUR)).toMatchObject({ hold: { reason: 'halted' } });
  expect(await change('fixed', 2 * HOUR)).toEqual({ type: 'wait', until: 2 * HOUR + 5000 });
});
