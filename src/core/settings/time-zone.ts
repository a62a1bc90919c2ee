/**
 * Converts between instants and what a zone's clocks show. Both are in epoch milliseconds: a wall time is the instant
 * at which a clock in UTC would show the same date and time.
 */

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

/** Gives the milliseconds by which the zone's clocks are ahead of UTC at an instant. */
export type TimeZone = (instant: number) => number;

/** Holds only zones that exist, under their names in lower case, so the time zone database bounds its size. */
const zones = new Map<string, TimeZone>([['utc', () => 0]]);

/** The zone with this IANA name, or undefined if there is none. */
export function timeZoneNamed(name: string): TimeZone | undefined {
  // Only some versions of Node take an offset such as "+01:00" for a zone, so none may.
  if (!/^[a-z][\w/+-]*$/i.test(name)) return undefined;
  const key = name.toLowerCase();
  const zone = zones.get(key) ?? loadZone(key);
  if (zone) zones.set(key, zone);
  return zone;
}

function loadZone(timeZone: string): TimeZone | undefined {
  try {
    const format = new Intl.DateTimeFormat('en-US', { timeZone, year: 'numeric', timeZoneName: 'longOffset' });
    return (instant) => {
      const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(instant)) ?? [];
      return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE_MS;
    };
  } catch {
    return undefined;
  }
}

/** The latest wall time that the clocks have shown by this instant. It stands still while an hour is repeated. */
export function latestWallTime(zone: TimeZone, instant: number): number {
  const [before, offset] = [zone(instant - DAY_MS), zone(instant)];
  if (before <= offset) return instant + offset;
  return Math.max(instant + offset, clockChange(zone, instant - DAY_MS, instant) + before - 1);
}

/** The first instant at which the clocks show this wall time, or jump over it. */
export function firstInstantAt(zone: TimeZone, wallTime: number): number {
  const [before, after] = [zone(wallTime - DAY_MS), zone(wallTime + DAY_MS)];
  if (before === after) return wallTime - before;
  const change = clockChange(zone, wallTime - DAY_MS, wallTime + DAY_MS);
  return wallTime - before < change ? wallTime - before : Math.max(change, wallTime - after);
}

/** The instant at which the clocks are changed, given one instant before it and one after. It is a whole minute. */
function clockChange(zone: TimeZone, from: number, to: number): number {
  const before = zone(from);
  let [low, high] = [Math.floor(from / MINUTE_MS), Math.floor(to / MINUTE_MS)];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (zone(middle * MINUTE_MS) === before) low = middle;
    else high = middle;
  }
  return high * MINUTE_MS;
}
