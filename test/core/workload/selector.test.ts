import { expect, test } from 'vitest';
import { DEPLOYMENT } from '../../../src/core/workload/kinds.ts';
import { podSelector } from '../../../src/core/workload/selector.ts';

const ROLLOUT = { ...DEPLOYMENT, group: 'argoproj.io', kind: 'Rollout' };

test("a selector keeps its labels and every operator, and falls back on the template's labels", () => {
  const matchExpressions = [
    { key: 'a', operator: 'In', values: ['1', '2'] },
    { key: 'b', operator: 'NotIn', values: ['3'] },
    { key: 'c', operator: 'Exists' },
    { key: 'd', operator: 'DoesNotExist' },
  ];
  const selector = { matchLabels: { app: 'web' }, matchExpressions };
  expect(podSelector(DEPLOYMENT, { spec: { selector } })).toBe('app=web,a in (1,2),b notin (3),c,!d');
  expect(podSelector(ROLLOUT, { spec: { template: { metadata: { labels: { app: 'api' } } } } })).toBe('app=api');
});
