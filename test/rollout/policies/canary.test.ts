import { expect, test } from 'vitest';
import { canary } from '../../../src/rollout/policies/canary.ts';
import { config } from '../../support/builders.ts';
import { ask, CHANGED, waiting } from '../../support/consumers.ts';

const set = { pin: 'configmaps' };
const state = { hold: { reason: 'canary', by: 'release' } };

test.for([
  ['a guarded workload waits for its canary', { set, state }, CHANGED, 'release'],
  ['a guarded workload with no new content does not wait', { set, state }, config(), undefined],
  ['a workload with no canary does not wait', { set }, CHANGED, undefined],
])('%s', ([, options, sources, by]) => {
  for (const at of ['controller', 'admission'])
    expect(canary(...ask(waiting('web', options), [], { at, sources }))?.hold.by).toBe(by);
});
