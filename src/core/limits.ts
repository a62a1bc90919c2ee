/** The bounds on what one namespace's user can make Restamp compute or keep. `docs/limits.md` explains each. */
export const LIMITS = {
  /** In one of Reloader's lists: how many patterns, the length of each, and their size together. */
  patterns: 50,
  patternLength: 256,
  patternSize: 4000,
  /** To match a workload's patterns against the names in its namespace. */
  matchingSteps: 8_000_000,
} as const;
