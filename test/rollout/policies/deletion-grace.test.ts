import { expect, test } from 'vitest';
import { deletionGrace } from '../../../src/rollout/policies/deletion-grace.ts';
import { APP, envFrom, NOW } from '../../support/builders.ts';
import { ask, CHANGED, MINUTE, waiting } from '../../support/consumers.ts';

const web = waiting('web', { uses: [envFrom(APP, { optional: true })] });
const until = NOW + 2 * MINUTE;

test.for([
  ['a deletion waits through the grace', { now: until - 1 }, { obstacle: 'wait', until }],
  ['a deletion rolls when the grace ends', { now: until }, undefined],
  ['an edit does not wait', { sources: CHANGED }, undefined],
  ["a client's write does not wait", { at: 'admission' }, undefined],
])('%s', ([, options, block]) => {
  expect(deletionGrace(...ask(web, [], { sources: {}, changedAt: NOW, ...options }))).toEqual(block);
});
