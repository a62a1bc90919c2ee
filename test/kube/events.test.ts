import { expect, onTestFinished, test } from 'vitest';
import { EventRecorder } from '../../src/kube/events.ts';

test("a namespace that has filled the backlog neither delays nor drops another's Event", async () => {
  const term = new AbortController();
  onTestFinished(() => term.abort());
  const sent: string[] = [];
  const client = { create: async (_path, { involvedObject }) => sent.push(involvedObject.namespace) };
  const recorder = new EventRecorder(client, undefined, term.signal);
  const record = (namespace) => recorder.record({ namespace, name: 'web' }, { reason: 'Unchecked' });
  for (let count = 0; count < 20_100; count++) void record('noisy');
  await record('quiet');
  expect(sent.indexOf('quiet')).toBe(2);
});
