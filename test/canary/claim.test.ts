import { expect, it } from 'vitest';
import { claim } from '../../src/canary/claim.ts';
import { FINALIZER } from '../../src/canary/names.ts';

const runBy = (namespace: string) => ({ annotations: { 'restamp.dev/run-by': namespace } });
const FINALIZED = { finalizers: [FINALIZER] };
const DELETED = { ...FINALIZED, deletionTimestamp: '2027-01-15T08:00:00Z' };

it.for([
  ['ends a release that it took on', { ...FINALIZED, ...runBy('restamp') }, true],
  ['lets go of a resource that it has finished with', runBy('restamp'), false],
  ["leaves another installation's release alone", { ...FINALIZED, ...runBy('other') }, false],
  ["leaves another installation's deletion alone", { ...DELETED, ...runBy('other') }, false],
  ['leaves a release alone that names no installation', FINALIZED, false],
  ['finishes a deletion that names no installation', DELETED, true],
])('in a namespace that it does not select, an installation %s', async ([, metadata, taken]) => {
  const resource = { metadata: { namespace: 'shop', name: 'release', ...metadata } };
  const provider = { namespace: () => Promise.resolve({ excluded: 'unselected' }) };
  expect(await claim({}, { provider, systemNamespace: 'restamp' }, resource)).toBe(taken ? resource : undefined);
});
