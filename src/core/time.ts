/** Tells the time in epoch milliseconds. */
export type Clock = () => number;

/** The first of some times, of which any may be absent. */
export function earliest(...times: readonly (number | undefined)[]): number | undefined {
  const time = Math.min(...times.map((candidate) => candidate ?? Infinity));
  return Number.isFinite(time) ? time : undefined;
}

/** Epoch milliseconds of a time exactly as `formatTime` writes it. */
export function parseTime(value: unknown): number | undefined {
  const time = typeof value === 'string' ? Date.parse(value) : NaN;
  return Number.isFinite(time) && formatTime(time) === value ? time : undefined;
}

export function formatTime(time: number | undefined): string | undefined {
  return time === undefined ? undefined : new Date(time).toISOString();
}
