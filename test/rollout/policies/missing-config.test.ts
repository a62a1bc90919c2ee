import { expect, test } from 'vitest';
import { missingConfig } from '../../../src/rollout/policies/missing-config.ts';
import { APP, DB, env, envFrom, UNREADABLE, volume } from '../../support/builders.ts';
import { ask, CHANGED, waiting } from '../../support/consumers.ts';

test.for([
  ['is there', envFrom(DB), CHANGED[DB], undefined],
  ['is required and missing', envFrom(DB), undefined, 'missing'],
  ['is optional and missing', envFrom(DB, { optional: true }), undefined, undefined],
  ['lacks a required key', env(DB, 'a'), { data: {} }, 'missing'],
  ['lacks the file of a subPath mount', volume(DB, { subPath: 'a' }), { data: {} }, 'missing'],
  ['cannot be read', envFrom(DB), UNREADABLE, 'unchecked'],
])('a change rolls only if new pods can start, where another source %s', ([, use, source, obstacle]) => {
  const web = waiting('web', { uses: [envFrom(APP), use] });
  expect(missingConfig(...ask(web, [], { sources: { ...CHANGED, [DB]: source } }))?.obstacle).toBe(obstacle);
});
