/**
 * A cron expression, and the wall times that it matches. Croner reads the expression, but the search is done here:
 * croner's own search goes through 400 years before it gives up, and each of its patterns keeps a table of 10,000 years.
 */
import { CronPattern } from 'croner';
import { plain, quoted } from '../text.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
const DAY_MS = 86_400_000;
const LONGEST_MONTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
/** Croner gives each weekday one bit for each of its five possible turns in a month, and then this bit for the last. */
const LAST_TURN = 1 << 5;

export interface Schedule {
  readonly minutes: readonly number[];
  readonly hours: readonly number[];
  /** January is 0. */
  readonly months: readonly number[];
  /** The days of the month, of which the first is 0. A date matches if this, `lastDay` or `weekdays` names it. */
  readonly days: readonly number[];
  readonly lastDay: boolean;
  /** For each weekday from Sunday, the bits of the turns on which it matches. */
  readonly weekdays: readonly number[];
}

/** The schedule of a five-field cron expression, or what is wrong with it. Every schedule matches some date. */
export function parseSchedule(expression: string): Schedule | { readonly problem: string } {
  let pattern: CronPattern;
  try {
    pattern = new CronPattern(expression, undefined, { mode: '5-part' });
  } catch (error) {
    return { problem: `${quoted(expression)} ${objection(error)}` };
  }
  if (pattern.useAndLogic || pattern.lastWeekday || pattern.nearestWeekdays.includes(1)) {
    return { problem: `${quoted(expression)} uses W or +, which are not supported` };
  }
  // As in cron, a "*" in one of the two day fields leaves the choice to the other.
  const schedule = {
    minutes: chosen(pattern.minute),
    hours: chosen(pattern.hour),
    months: chosen(pattern.month),
    days: pattern.starDOM && !pattern.starDOW ? [] : chosen(pattern.day),
    lastDay: pattern.lastDayOfMonth && !pattern.starDOM,
    weekdays: pattern.starDOW ? [] : pattern.dayOfWeek,
  };
  return everMatches(schedule) ? schedule : { problem: `${quoted(expression)} never opens` };
}

function objection(error: unknown): string {
  const fields: Record<string, string> = { day: 'day of the month', dayOfWeek: 'day of the week' };
  const field = error instanceof Error && 'field' in error ? error.field : undefined;
  return typeof field === 'string' ? `has a bad ${fields[field] ?? plain(field)}` : 'does not have five cron fields';
}

function chosen(flags: readonly number[]): number[] {
  return flags.map((_, index) => index).filter((index) => flags[index]);
}

function everMatches({ minutes, hours, months, days, lastDay, weekdays }: Schedule): boolean {
  const hasDay = (month: number): boolean =>
    lastDay || weekdays.some(Boolean) || days.some((day) => day < (LONGEST_MONTHS[month] ?? 0));
  return minutes.length > 0 && hours.length > 0 && months.some(hasDay);
}

/** The first matching wall time after the given one. The rarest date, a fifth Monday in February, takes 40 years. */
export function nextMatch(schedule: Schedule, after: number): number {
  const firstYear = new Date(after).getUTCFullYear();
  for (let year = firstYear; year <= firstYear + 40; year++) {
    for (const month of schedule.months) {
      const match = matchInMonth(schedule, Date.UTC(year, month), Date.UTC(year, month + 1), after);
      if (match !== undefined) return match;
    }
  }
  throw new Error('a schedule matched no date in 40 years');
}

function matchInMonth(schedule: Schedule, start: number, end: number, after: number): number | undefined {
  const length = (end - start) / DAY_MS;
  const firstWeekday = new Date(start).getUTCDay();
  for (let day = Math.max(0, Math.floor((after - start) / DAY_MS)); day < length; day++) {
    const turn = (1 << Math.floor(day / 7)) | (day + 7 >= length ? LAST_TURN : 0);
    const matches =
      schedule.days.includes(day) ||
      (schedule.lastDay && day === length - 1) ||
      ((schedule.weekdays[(firstWeekday + day) % 7] ?? 0) & turn) !== 0;
    const match = matches ? matchInDay(schedule, start + day * DAY_MS, after) : undefined;
    if (match !== undefined) return match;
  }
  return undefined;
}

function matchInDay({ hours, minutes }: Schedule, midnight: number, after: number): number | undefined {
  for (const hour of hours) {
    const start = midnight + hour * HOUR_MS;
    if (start + HOUR_MS <= after) continue;
    const minute = minutes.find((each) => start + each * MINUTE_MS > after);
    if (minute !== undefined) return start + minute * MINUTE_MS;
  }
  return undefined;
}
