import { at } from '../../json.ts';
import { isObserved, replicaStatus, type Adapter } from './adapter.ts';

/** A kind that has no adapter of its own is read like a Deployment, as far as it reports anything. */
export const other: Adapter = {
  strategyField: 'strategy',
  status: (resource) => ({
    ...replicaStatus(resource),
    observed: isObserved(resource) ?? true,
    silent: at(resource, 'status', 'replicas') === undefined,
  }),
};
