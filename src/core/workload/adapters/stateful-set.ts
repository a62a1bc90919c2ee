import { replicaStatus, type Adapter } from './adapter.ts';

export const statefulSet: Adapter = { strategyField: 'updateStrategy', stopsPodFirst: true, status: replicaStatus };
