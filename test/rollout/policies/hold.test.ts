import { expect, test } from 'vitest';
import { hold } from '../../../src/rollout/policies/hold.ts';
import { withState } from '../../support/builders.ts';
import { annotated, ask, waiting } from '../../support/consumers.ts';

const web = waiting('web');
const stored = (reason) => withState(web, { hold: { reason } });

test.for([
  ['workload', annotated(web, { hold: 'true' }), {}],
  ['namespace', web, { namespace: { hold: 'true' } }],
  ['cluster', web, { system: { hold: 'true' } }],
])('a hold on the %s stops the controller and admission', ([, resource, options]) => {
  for (const at of ['controller', 'admission'])
    expect(hold(...ask(resource, [], { ...options, at }))).toEqual({ obstacle: 'hold', hold: { reason: 'setting' } });
});

test.for(['queued', 'backoff', 'halted', 'staged', 'window', 'eclipse'])(
  'the stored hold %s binds admission, and the controller evaluates it again',
  (reason) => {
    expect(hold(...ask(stored(reason), [], { at: 'admission' })).hold.stored).toEqual({ reason });
    expect(hold(...ask(stored(reason)))).toBeUndefined();
  },
);

test('the stored hold of a setting ends with the setting', () => {
  expect(hold(...ask(stored('setting'), [], { at: 'admission' }))).toBeUndefined();
});

test('the setting does not replace a halt', () => {
  expect(hold(...ask(annotated(stored('halted'), { hold: 'true' }))).hold.reason).toBe('halted');
});
