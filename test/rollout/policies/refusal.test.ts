import { expect, test } from 'vitest';
import { afterWrite } from '../../../src/rollout/attempts.ts';
import { refusal } from '../../../src/rollout/policies/refusal.ts';
import { config, NOW } from '../../support/builders.ts';
import { ask, SECOND, waiting } from '../../support/consumers.ts';

const web = waiting('web');
const marks = ask(web)[0].plan.rollout;
const record = afterWrite({}, { marks, restarts: true, refusal: 'denied' }, NOW);
const until = NOW + 2 * SECOND;

test.for([
  ['the same restart waits', {}, { obstacle: 'wait', until }],
  ['the same restart is tried again after 2 s', { now: until }, undefined],
  ['a restart for other content does not wait', { sources: config('3') }, undefined],
])('after a refusal, %s', ([, options, block]) => {
  expect(refusal(...ask(web, [], { record, ...options }))).toEqual(block);
});
