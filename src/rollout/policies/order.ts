import { approvablePolicy } from '../policy.ts';
import { changesIn } from '../staging/change.ts';
import { lookAgainAt, stagedBy } from './stage.ts';

/** A workload waits until every workload of the change that has a lower `restamp.dev/order` has passed. */
export const order = approvablePolicy((seen, record) => {
  const changes = changesIn(seen, record);
  const change = changes.find(({ turn }) => turn === 'order');
  return (
    change && {
      obstacle: 'hold',
      hold: stagedBy(seen, change, 'order'),
      until: lookAgainAt(seen, changes),
      awaitsOrder: true,
    }
  );
});
