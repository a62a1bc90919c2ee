import { expect, test } from 'vitest';
import { DEPLOYMENT } from '../../src/core/workload/kinds.ts';
import { parseWorkload } from '../../src/core/workload/workload.ts';
import { IndexBudget } from '../../src/sources/index-budget.ts';
import { decide, workload } from '../support/builders.ts';

const SMALL = decide(workload()).stored;
/** Counts a little over 4 MiB. */
const LARGE_SELECTOR = 'x'.repeat(2 * 1024 * 1024 + 8192);

const stored = (namespace, name, selector = LARGE_SELECTOR) => ({
  key: `${namespace}/${name}`,
  selector,
  workload: parseWorkload(DEPLOYMENT, SMALL, namespace),
});

function filled() {
  const budget = new IndexBudget();
  const kept = (...of) => budget.admit(stored(...of)).workload.overLimit === undefined;
  expect(Array.from({ length: 8 }, (_, index) => kept('shop', index)).filter(Boolean)).toHaveLength(7);
  return { budget, kept };
}

test('past the room of its namespace, a large workload is kept as a placeholder', () => {
  expect(filled().budget.admit(stored('shop', 'late'))).toMatchObject({
    selector: '',
    workload: { name: 'web', uses: [], overLimit: "32 MiB for a namespace's workloads" },
  });
});

test('a full namespace takes small workloads and new versions of those it has, and leaves others their room', () => {
  const { kept } = filled();
  expect([kept('shop', 'small', 'app=web'), kept('shop', 0), kept('other', 0)]).toEqual([true, true, true]);
});

test('a workload that goes or shrinks frees its room', () => {
  const { budget, kept } = filled();
  budget.release(stored('shop', 0));
  kept('shop', 1, 'app=web');
  expect(['a', 'b', 'c'].map((name) => kept('shop', name))).toEqual([true, true, false]);
});
