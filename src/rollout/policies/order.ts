import { approvablePolicy } from '../policy.ts';
import { changesIn } from '../staging/change.ts';
import { stagedBy } from './stage.ts';

/** A workload waits until every workload of the change that has a lower `restamp.dev/order` has passed. */
export const order = approvablePolicy((seen, record) => {
  const change = changesIn(seen, record).find(({ turn }) => turn === 'order');
  return change && { obstacle: 'hold', hold: stagedBy(seen, change, 'order'), awaitsOrder: true };
});
