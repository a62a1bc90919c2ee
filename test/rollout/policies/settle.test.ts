import { expect, test } from 'vitest';
import { settle } from '../../../src/rollout/policies/settle.ts';
import { NOW } from '../../support/builders.ts';
import { ask, SECOND, waiting } from '../../support/consumers.ts';

test.for([
  { setting: '5s', began: 0, waits: 5 },
  { setting: '5s', began: 48, waits: 2 },
  { setting: '5s', began: 50, waits: 0 },
  { setting: '30s', began: 80, waits: 10 },
  { setting: '0s', began: 0, waits: 0 },
])('with a settle of $setting, an edit $began s after the first waits $waits s', ({ setting, began, waits }) => {
  const record = { drift: { signature: '', firstSeen: NOW - began * SECOND, lastChange: NOW } };
  const block = settle(...ask(waiting('web', { set: { settle: setting } }), [], { record }));
  expect(block).toEqual(waits ? { obstacle: 'wait', until: NOW + waits * SECOND } : undefined);
});
