import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Flights } from '../../src/controller/flights.ts';
import { Inventory, workloadKey } from '../../src/controller/inventory.ts';
import { Slots } from '../../src/controller/slots.ts';
import { DEPLOYMENT } from '../../src/core/workload/kinds.ts';
import { APP, APP_STAMP, withState, workload } from '../support/builders.ts';

const DEADLINE_MS = 600_000;
const LATE = 'the rollout missed its deadline';
const OVERDUE = [{ type: 'Progressing', reason: 'ProgressDeadlineExceeded' }];

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Gives a function that shows the next version of a Deployment in mid-rollout, and answers with its failure. */
function follow() {
  const flights = new Flights({ slots: new Slots(1, () => undefined), deadlineMs: DEADLINE_MS });
  const inventory = new Inventory((stored) => flights.notice(stored));
  let version = 0;
  return async ({ stamp = 'one', paused = false, observedGeneration = 2, conditions = [] } = {}) => {
    const resource = workload(undefined, {
      metadata: { namespace: 'shop', uid: 'u', generation: 2, resourceVersion: String(++version) },
      template: { annotations: { [APP_STAMP]: stamp } },
      spec: { paused },
    });
    const status = { observedGeneration, conditions, replicas: 3, availableReplicas: 3 };
    inventory.put(DEPLOYMENT, {}, { ...withState(resource, { v: 1, good: {}, cause: [APP] }), status });
    return (await flights.status(inventory.get(workloadKey(DEPLOYMENT, 'shop', 'web')))).failure;
  };
}

test('the time that a rollout spends paused does not count towards its deadline', async () => {
  const see = follow();
  await see({ paused: true });
  vi.advanceTimersByTime(2 * DEADLINE_MS);
  expect(await see()).toBeUndefined();
  vi.advanceTimersByTime(DEADLINE_MS);
  expect(await see()).toBe(LATE);
});

test('a ProgressDeadlineExceeded that is left over from the rollout before is no failure', async () => {
  const see = follow();
  expect(await see({ conditions: OVERDUE })).toBe(LATE);
  await see({ stamp: 'two', conditions: OVERDUE, observedGeneration: 1 });
  expect(await see({ stamp: 'two', conditions: OVERDUE })).toBeUndefined();
  await see({ stamp: 'two' });
  expect(await see({ stamp: 'two', conditions: OVERDUE })).toBe(LATE);
});

test('rollouts that start together do not all list their pods together', async () => {
  const flights = new Flights({ slots: new Slots(0, () => undefined), deadlineMs: DEADLINE_MS });
  const inventory = new Inventory((stored) => flights.notice(stored));
  for (let index = 0; index < 200; index++) {
    const metadata = { name: `web-${index}`, namespace: 'shop', uid: 'u', generation: 2, resourceVersion: '1' };
    inventory.put(DEPLOYMENT, {}, withState(workload(undefined, { metadata }), { v: 1, good: {}, cause: [APP] }));
  }
  const statuses = await Promise.all([...inventory.all()].map((stored) => flights.status(stored)));
  const waits = statuses.map(({ next }) => next - Date.now());
  expect(waits.filter((ms) => ms <= 2000)).toHaveLength(21);
  expect(waits.filter((ms) => ms > 5000 && ms <= 6000)).toHaveLength(10);
});
