import { expect, test, vi } from 'vitest';
import { Journal } from '../../src/journal/journal.ts';

const subject = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web', uid: 'web' };
const entry = { subject, type: 'Normal', reason: 'ConfigRollout', message: 'Rolling out', occasion: '1' };
const throwing = () => {
  throw new Error('out of order');
};

test.for([
  ['throws', throwing],
  ['rejects', () => Promise.reject(new Error('out of order'))],
])('a sink that %s is logged, and stops neither the other sinks nor onSent', async ([, broken]) => {
  const [log, client, later] = [{ info: vi.fn(), warn: vi.fn() }, { create: vi.fn() }, vi.fn()];
  const journal = new Journal({ log, client, signal: new AbortController().signal }, [broken, later]);
  await new Promise((onSent) => journal.record(entry, onSent));
  expect(later.mock.calls).toEqual([[entry]]);
  expect(client.create).toHaveBeenCalledOnce();
  expect(log.warn.mock.calls).toEqual([[{ reason: 'ConfigRollout', error: 'out of order' }, 'cannot record an entry']]);
});
