/** Users' patterns for the names of sources. RE2 matches in linear time, but a short pattern can be a long program. */
import { RE2JS } from 're2js';
import { LIMITS } from '../limits.ts';
import { sourceKind, sourceName, type SourceId } from '../source/id.ts';
import type { SourceKind } from '../source/kinds.ts';
import { quoted } from '../text.ts';

export interface Pattern {
  readonly kind: SourceKind;
  /** An upper bound on the steps that matching this name takes. */
  stepsFor(name: string): number;
  matches(name: string): boolean;
}

/** A count such as `{2,8}`, with the end of a group if it follows one; or a way to name a wide range of characters. */
const TOKEN = /(\)|\\E)?\{(\d+),?(\d*)\}|(\\[pP]|\\x\{|[^\0-\x7f])|./gs;
/** Compiling a range takes time for each character in it. */
const SIZE_OF_RANGE = 1000;

/** The patterns that are valid and within the limits. It complains of the others. */
export function compilePatterns(
  kind: SourceKind,
  expressions: readonly string[],
  complain: (problem: string, fix: string) => void,
): Pattern[] {
  if (expressions.length > LIMITS.patterns) complain(`only the first ${LIMITS.patterns} patterns count`, 'use fewer');
  let room: number = LIMITS.patternSize;
  return expressions.slice(0, LIMITS.patterns).flatMap((expression) => {
    const size = expression.length > LIMITS.patternLength ? undefined : sizeOf(expression);
    if (size !== undefined && size > room) {
      complain(`${quoted(expression)} makes the patterns too large`, 'use + or * in place of counts');
      return [];
    }
    room -= size ?? 0;
    const pattern = size === undefined ? undefined : compile(kind, expression);
    if (!pattern) complain(`${quoted(expression)} is no valid RE2 pattern`, 'correct or remove it');
    return pattern ?? [];
  });
}

/** Its length with every count written out. A count after a group is taken to repeat all that comes before it. */
function sizeOf(expression: string): number {
  let size = 0;
  for (const [token, group, least = '0', most = '', range] of expression.matchAll(TOKEN)) {
    const count = Math.max(Number(least), Number(most), 1);
    size = group ? (size + token.length) * count : size + (range ? SIZE_OF_RANGE : count);
  }
  return size;
}

function compile(kind: SourceKind, expression: string): Pattern | undefined {
  // The last plain character may be optional, so it is no part of the prefix.
  const prefix = expression.includes('|') ? '' : (/^[-a-z0-9]*/.exec(expression)?.[0].slice(0, -1) ?? '');
  try {
    const compiled = RE2JS.compile(`^${expression}$`);
    const size = compiled.programSize();
    return {
      kind,
      stepsFor: (name) => (name.startsWith(prefix) ? size * (name.length + 1) : 1),
      matches: (name) => name.startsWith(prefix) && compiled.matcher(name).find(),
    };
  } catch {
    return undefined;
  }
}

export function matchesAny(patterns: readonly Pattern[], source: SourceId): boolean {
  return patterns.some((pattern) => pattern.kind === sourceKind(source) && pattern.matches(sourceName(source)));
}

/** The sources that any of the patterns matches. Undefined if finding them could take too many steps. */
export function matching(patterns: readonly Pattern[], sources: readonly SourceId[]): SourceId[] | undefined {
  let steps = 0;
  for (const pattern of patterns)
    for (const source of sources)
      if (sourceKind(source) === pattern.kind) steps += pattern.stepsFor(sourceName(source));
  return steps > LIMITS.matchingSteps ? undefined : sources.filter((source) => matchesAny(patterns, source));
}
