const MIB = 1024 * 1024;
/** Resident memory that no file backs. The kernel can take back the rest at any time, which would hide growth. */
const ANONYMOUS = 'RssAnon:';

/** Each is summed over both replicas, so that it does not matter which one leads. `slack` is the rise that is noise. */
const GAUGES = [
  { name: 'heap (MiB)', series: 'nodejs_heap_size_used_bytes', unit: MIB, slack: 16 },
  { name: 'anonymous resident (MiB)', series: ANONYMOUS, unit: 1024, slack: 96 },
  { name: 'sockets', series: 'nodejs_active_resources{type="TCPSocketWrap"}', unit: 1, slack: 16 },
  { name: 'timers', series: 'nodejs_active_resources{type="Timeout"}', unit: 1, slack: 16 },
];

const FEWEST_SAMPLES = 6;
const RESIDENT = GAUGES.findIndex(({ series }) => series === ANONYMOUS);
/** For both replicas together, which is about 5% of what they hold. */
const LEVEL_MIB = 8;

/** One value for each gauge, from a page for each replica: its `/metrics` and its `/proc/PID/status`. */
export function sampleOf(pages: string[]) {
  const read = (page, series) => {
    const line = page.split('\n').find((candidate) => candidate.split(/\s/, 1)[0] === series);
    if (!line) throw new Error(`a replica reports no ${series}`);
    return Number.parseFloat(line.slice(series.length));
  };
  return GAUGES.map(({ series, unit }) => pages.reduce((sum, page) => sum + read(page, series), 0) / unit);
}

/** Compares the lowest values of the first and the last third. Faults and garbage make peaks; a leak lifts the floor. */
export function growthIn(samples: number[][]) {
  requireEnough(samples);
  const third = Math.floor(samples.length / 3);
  return GAUGES.map(({ name, slack }, index) => {
    const values = samples.map((sample) => Math.round(sample[index]));
    const [first, last] = [Math.min(...values.slice(0, third)), Math.min(...values.slice(-third))];
    return { name, first, last, peak: Math.max(...values), grew: last > first + slack };
  });
}

/**
 * The median anonymous memory in each quarter of the samples, and whether it is level over the second half. The first
 * half is left to the compiler and the allocator, which take a while to reach their working size.
 */
export function residentTrend(samples: number[][]) {
  requireEnough(samples);
  const boundary = (quarter) => Math.round((quarter * samples.length) / 4);
  const quarters = [0, 1, 2, 3].map((quarter) => {
    const values = samples.slice(boundary(quarter), boundary(quarter + 1)).map((sample) => sample[RESIDENT]);
    return Math.round(values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]);
  });
  return { quarters, level: quarters[3] <= quarters[2] + LEVEL_MIB };
}

function requireEnough(samples: number[][]) {
  if (samples.length < FEWEST_SAMPLES) throw new Error(`${samples.length} samples show no trend; soak for longer`);
}
