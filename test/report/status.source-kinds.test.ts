import { expect, test } from 'vitest';
import { APP, config, DB, decide, envFrom, workload } from '../support/builders.ts';
import { podOf, statusOf, written } from '../support/status.ts';

const flags = { sourceKinds: ['configmap'] };
const { stored } = decide(workload([envFrom(APP), envFrom(DB)]));
const effects = ({ sources }) => sources.map(({ onChange }) => onChange);

test('a changed Secret that Restamp does not follow is not current, and only a restart delivers it', () => {
  const sources = { ...written(config(), 50), ...written({ [DB]: config('1', '2')[DB] }, 500) };
  const report = statusOf(stored, sources, [podOf(stored)], { flags });
  expect(effects(report)).toEqual(['rolls', 'nothing']);
  expect(report.state).not.toBe('current');
  expect(JSON.stringify(report)).toContain('rollout restart');
});

test('a missing Secret that Restamp does not follow is not said to hold a change', () => {
  const report = statusOf(stored, written({ [APP]: config()[APP] }, 50), [podOf(stored)], { flags });
  expect(effects(report)).toEqual(['rolls', 'nothing']);
  expect(JSON.stringify(report)).not.toContain('nothing rolls');
});
