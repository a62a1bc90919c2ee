/** Pauses between attempts that double from `firstMs` up to `longestMs`. */
export interface RetrySchedule {
  readonly firstMs: number;
  readonly longestMs: number;
}

/** The pause after an attempt that `earlierFailures` failed attempts came before. */
export function retryPause({ firstMs, longestMs }: RetrySchedule, earlierFailures: number): number {
  return Math.min(firstMs * 2 ** earlierFailures, longestMs);
}
