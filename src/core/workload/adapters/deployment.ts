import { replicaStatus, type Adapter } from './adapter.ts';

export const deployment: Adapter = { strategyField: 'strategy', status: replicaStatus };
