import { expect, test } from 'vitest';
import { stakeIn } from '../../src/rollout/staging/member.ts';
import { singleSources } from '../../src/sources/single-source.ts';
import { APP, config, configMap, DB, decide, env, envFrom, observe, workload } from '../support/builders.ts';

const FLAGS = 'configmap/flags';
const sources = (version) => ({ ...config(version, '1'), [FLAGS]: configMap({ a: version }) });
const web = (set = {}) => workload([env(APP, 'a'), envFrom(DB)], { set: { extra: FLAGS, ...set } });
const pinned = decide(web({ pin: 'all' }), sources('1')).stored;
const rolled = decide(pinned, sources('2'), { reconcile: {} }).stored;

test.each([
  ['stamped', decide(web(), sources('1')).stored, 'behind'],
  ['adopted', decide(web(), sources('1'), { reconcile: {} }).stored, 'behind'],
  ['rolled', rolled, 'current'],
  ['rolled back', decide(pinned, sources('2'), { old: rolled, fieldManager: '' }).stored, 'rejected'],
])('a %s workload has the same stake in a source when it is planned for that alone', (_, stored, standing) => {
  const { input } = observe(stored, sources('2'), { reconcile: {} });
  const single = singleSources(input.workload, input.settings);
  expect(stakeIn(input, APP).standing).toBe(standing);
  for (const source of [APP, DB, FLAGS])
    expect(stakeIn({ ...input, ...single(source) }, source)).toEqual(stakeIn(input, source));
  expect(single(DB).workload.uses).toMatchObject([{ source: DB }]);
});
