import { expect, test } from 'vitest';
import { next } from '../../../src/rollout/next.ts';
import { stage } from '../../../src/rollout/policies/stage.ts';
import { APP, APP_STAMP, NOW, withState } from '../../support/builders.ts';
import { annotated, ask, inconclusive, passed, several, trying, waiting } from '../../support/consumers.ts';

const [a, b, c, d] = several('abcd');

test.for(['controller', 'admission'])('%s lets the trial go, and names it in the hold of the others', (at) => {
  expect(stage(...ask(a, [b, c, d], { at }))).toBeUndefined();
  expect(stage(...ask(b, [a, c, d], { at }))).toEqual({
    obstacle: 'hold',
    hold: { reason: 'staged', source: APP, cause: 'trial', trial: 'deployment/a', change: expect.any(String) },
    until: NOW + 300_000,
  });
});

test('a write to a workload that waits keeps its stamps, and gets the warning config-staged', () => {
  const { decision } = next(...ask(b, [a, c, d], { at: 'admission' }));
  expect(decision).toMatchObject({ stampsChanged: [], findings: [{ code: 'config-staged' }] });
});

test.for([
  ["the user's own template change", waiting('b', { image: 'web:2' }), b],
  ['a write in the mode on-apply', annotated(b, { mode: 'on-apply' }), undefined],
])('%s takes current config during a trial', ([, resource, old]) => {
  const { decision } = next(...ask(resource, [trying('a'), c, d], { at: 'admission', old }));
  expect(decision.stampsChanged).toEqual([APP_STAMP]);
});

test('after a pass, only the controller starts a round', () => {
  expect(stage(...ask(b, [passed('a'), c, d]))).toBeUndefined();
  expect(stage(...ask(b, [passed('a'), c, d], { at: 'admission' })).hold.reason).toBe('staged');
});

test('a stored hold stays as it is when another workload becomes the trial', () => {
  const { hold } = stage(...ask(d, [a, b, c]));
  expect(stage(...ask(withState(d, { hold }), [inconclusive('a'), b, c])).hold).toMatchObject(hold);
});
