import { inMiB, LIMITS, pastLimit } from '../core/limits.ts';
import type { SourceId } from '../core/source/id.ts';
import type { Reading, Readings } from '../core/source/reading.ts';

const TOO_MUCH: Reading = {
  status: 'unchecked',
  cause: pastLimit(`${inMiB(LIMITS.readingBytes)} for all sources' keys`),
  overLimit: true,
};

/** About what a reading takes in memory. */
export function bytesOf(reading: Reading): number {
  return reading.status === 'present' ? reading.bytes : 200;
}

/** None of the sources counts as read, so the outcome does not depend on which were read first. */
export function allOverLimit(sources: Iterable<SourceId>): Readings {
  return new Map([...sources].map((source) => [source, TOO_MUCH]));
}

/** A provider may have read only some of them afresh, and found those too large already. */
export function withinReadingLimit(readings: Readings): Readings {
  let bytes = 0;
  for (const reading of readings.values()) bytes += reading === TOO_MUCH ? Infinity : bytesOf(reading);
  return bytes > LIMITS.readingBytes ? allOverLimit(readings.keys()) : readings;
}
