import { DEPLOYMENT } from '../../src/core/workload/kinds.ts';

export const CLONE_SET = { ...DEPLOYMENT, group: 'apps.kruise.io', version: 'v1alpha1', kind: 'CloneSet' };
export const IN_PLACE = { updateStrategy: { type: 'InPlaceIfPossible' } };
