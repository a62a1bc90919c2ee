import type { WorkloadKind } from '../kinds.ts';
import type { Adapter } from './adapter.ts';
import { argoRollout } from './argo-rollout.ts';
import { daemonSet } from './daemon-set.ts';
import { deployment } from './deployment.ts';
import { advancedDaemonSet, advancedStatefulSet, cloneSet } from './kruise.ts';
import { other } from './other.ts';
import { statefulSet } from './stateful-set.ts';

const ADAPTERS: ReadonlyMap<string, Adapter> = new Map([
  ['Deployment.apps', deployment],
  ['StatefulSet.apps', statefulSet],
  ['DaemonSet.apps', daemonSet],
  ['Rollout.argoproj.io', argoRollout],
  ['CloneSet.apps.kruise.io', cloneSet],
  ['StatefulSet.apps.kruise.io', advancedStatefulSet],
  ['DaemonSet.apps.kruise.io', advancedDaemonSet],
]);

export function adapterFor({ group, kind }: WorkloadKind): Adapter {
  return ADAPTERS.get(`${kind}.${group}`) ?? other;
}
