import { expect, test } from 'vitest';
import { onApply, optOut } from '../../../src/rollout/policies/mode.ts';
import { annotated, ask, waiting } from '../../support/consumers.ts';

test.for([
  ['roll', 'controller', undefined],
  ['roll', 'admission', undefined],
  ['on-apply', 'controller', 'mode'],
  ['on-apply', 'admission', undefined],
  ['warn', 'controller', 'mode'],
  ['warn', 'admission', 'mode'],
  ['disabled', 'controller', 'mode'],
  ['disabled', 'admission', 'mode'],
])('in the mode %s, the obstacle for %s is %s', ([mode, at, obstacle]) => {
  const asked = ask(annotated(waiting('web'), { mode }), [], { at });
  expect((optOut(...asked) ?? onApply(...asked))?.obstacle).toBe(obstacle);
});
