import { expect, test } from 'vitest';
import { waitingContent } from '../../../src/rollout/approval.ts';
import { awaitOutcome } from '../../../src/rollout/policies/await-outcome.ts';
import { annotated, ask, baking, failed, passed, trying, waiting } from '../../support/consumers.ts';

const web = waiting('web');

test.for([
  ['goes with no failure and three under way', [trying('b'), trying('c'), trying('d')], undefined],
  ['goes with one failure and one under way', [failed('b'), trying('c')], undefined],
  ['waits with one failure and two under way', [failed('b'), trying('c'), trying('d')], 'queued'],
  ['waits with two failures and one under way', [failed('b'), failed('c'), trying('d')], 'queued'],
  ['goes with two failures and one that only bakes', [failed('b'), failed('c'), baking('d')], undefined],
])('after a pass, a rollout %s', ([, others, reason]) => {
  expect(awaitOutcome(...ask(web, [passed('a')].concat(others)))?.hold.reason).toBe(reason);
});

test('an approved workload does not wait for the outcome', () => {
  const approved = annotated(web, { approved: waitingContent(ask(web)[0]) });
  expect(awaitOutcome(...ask(approved, [passed('a'), failed('b'), failed('c'), trying('d')]))).toBeUndefined();
});
