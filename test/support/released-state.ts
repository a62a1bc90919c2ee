import { expect } from 'vitest';

const RELEASED_FIELDS = ['v', 'base', 'cause', 'good', 'hold', 'rejected'];
/** What tests plant as fields of a later version. They sort before, among and after the released ones. */
const UNKNOWN_FIELDS = ['addedLater', 'future', 'yetToCome'];

/**
 * The text of a workload's state annotation, without the top-level fields that were added since the release.
 * Undefined where the release would have left the annotation out.
 */
export function releasedState({ metadata }) {
  const text = metadata.annotations?.['restamp.dev/state'];
  if (text === undefined) return undefined;
  const state = JSON.parse(text);
  expect(text, 'the state is compact JSON').toBe(JSON.stringify(state));
  expect(Object.keys(state), 'an empty state is left out').not.toEqual(['v']);
  const kept = Object.entries(state).filter(([name]) => [...RELEASED_FIELDS, ...UNKNOWN_FIELDS].includes(name));
  return kept.some(([name]) => name !== 'v') ? JSON.stringify(Object.fromEntries(kept)) : undefined;
}
