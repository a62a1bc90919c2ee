import { count, isObserved, type Adapter } from './adapter.ts';

export const daemonSet: Adapter = {
  strategyField: 'updateStrategy',
  runsOnEveryNode: true,
  status(resource) {
    const updated = count(resource, 'updatedNumberScheduled');
    return {
      observed: isObserved(resource) ?? false,
      desired: count(resource, 'desiredNumberScheduled'),
      updated,
      available: count(resource, 'numberAvailable'),
      outdated: Math.max(0, count(resource, 'currentNumberScheduled') - updated),
    };
  },
};
