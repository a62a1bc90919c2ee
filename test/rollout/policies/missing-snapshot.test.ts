import { expect, test } from 'vitest';
import { snapshotName } from '../../../src/core/stamp/snapshot.ts';
import { missingSnapshot } from '../../../src/rollout/policies/missing-snapshot.ts';
import { APP, APP_STAMP, config, decide, workload } from '../../support/builders.ts';
import { ask, CHANGED, waiting } from '../../support/consumers.ts';

const set = { pin: 'all' };

test.for([
  ['the new content', CHANGED, { obstacle: 'unpinnable' }],
  ['other content', config('3'), undefined],
])(
  'a pinned workload waits only for a snapshot that it needs, when that of %s cannot be made',
  ([, sources, block]) => {
    const name = snapshotName(APP, decide(workload(undefined, { set }), sources).stamps[APP_STAMP]);
    const unpinnable = new Map([[name, { cause: 'a quota' }]]);
    expect(missingSnapshot(...ask(waiting('web', { set }), [], { unpinnable }))).toEqual(block);
  },
);
