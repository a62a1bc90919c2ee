import { expect, test } from 'vitest';
import { annotationLimit } from '../../../src/rollout/policies/annotation-limit.ts';
import { edited } from '../../support/builders.ts';
import { ask, waiting } from '../../support/consumers.ts';

test.for([
  ['leave room', 200_000, undefined],
  ['fill the 256 KiB that Kubernetes allows', 256 * 1024, { obstacle: 'too-large' }],
])('a rollout needs room for its stamps, where other annotations %s', ([, size, block]) => {
  const web = edited(waiting('web'), ({ spec }) => (spec.template.metadata.annotations.notes = 'x'.repeat(size)));
  expect(annotationLimit(...ask(web))).toEqual(block);
});
