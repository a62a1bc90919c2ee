import { expect, test } from 'vitest';
import { failed } from '../../src/journal/entries.ts';
import { APP, DB } from '../support/builders.ts';

test.for([
  ['the suspects, and not the latest source', [APP], 'After the change to configmap/app, new pods crash-loop'],
  [
    'the latest source with an excuse, if there is no suspect',
    [],
    'After the change to secret/db, new pods crash-loop. The workload was unhealthy before that change too',
  ],
])('RolloutFailed names %s', ([, suspects, message]) => {
  expect(failed({ sources: [DB], suspects, generation: 3 }, 'crash-loop')).toMatchObject({
    reason: 'RolloutFailed',
    message,
  });
});
