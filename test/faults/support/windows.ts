import { expect } from 'vitest';
import { deployment } from '../../cluster/support/builders.ts';
import { changedStamps, stateOf } from '../../cluster/support/readings.ts';
import { Cycle, type Step } from './cycle.ts';
import { usesOf } from './traffic.ts';

export const WINDOW = 'restamp.dev/window';
/** It opens in about half a year. */
export const CLOSED = `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} * for 1m`;
const ALWAYS_OPEN = '* * * * * for 2m';
/** The clock opens this one at the start of every minute. `lateMs` lets a write begun in time outlast a fault. */
export const MINUTELY = { openMs: 20_000, lateMs: 15_000 };

const MINUTELY_SOURCE = 'configmap/minutely';
const consumerOf = (source: string, options = {}) =>
  deployment({ name: source.split('/')[1], uses: usesOf([source]), ...options });

/** Two workloads whose windows are closed and opened by hand, and one whose window follows the clock. */
export class Windows {
  private readonly minutely = consumerOf(MINUTELY_SOURCE, { spec: { revisionHistoryLimit: 100_000 } });
  /** The workload `minutely` as it was before the latest edit of its source. */
  private beforeEdit;

  constructor(
    private readonly ns,
    private readonly traffic,
    private readonly dice,
  ) {}

  async start() {
    await this.traffic.add([MINUTELY_SOURCE], [this.minutely]);
    await this.ns.annotate(this.minutely, { [WINDOW]: `* * * * * for ${MINUTELY.openMs / 1000}s` });
    const sources = ['configmap/windowed-0', 'secret/windowed-1'];
    return Promise.all(sources.map(async (source, index) => new Cycle(await this.stepsFor(source), index)));
  }

  /** Keeps one change waiting for `minutely`, and writes nothing near an opening, so only the clock can release it. */
  async editMinutely() {
    const second = (Date.now() % 60_000) / 1000;
    if (second < MINUTELY.openMs / 1000 || second > 55) return;
    const stored = await this.ns.get(this.minutely);
    if (!this.beforeEdit || changedStamps(this.beforeEdit, stored).length > 0) {
      this.beforeEdit = stored;
      await this.traffic.edit(MINUTELY_SOURCE);
    }
    await this.traffic.deploy(this.minutely);
  }

  /** When each rollout of `minutely` started, by the API server's clock. */
  async minutelyStarts() {
    const revisions = await this.ns.revisions(this.minutely);
    const times = revisions.map(({ metadata }) => Date.parse(metadata.creationTimestamp));
    return times.toSorted((a, b) => a - b).slice(1);
  }

  liftMinutely() {
    return this.ns.annotate(this.minutely, { [WINDOW]: null });
  }

  private async stepsFor(source: string): Promise<Step[]> {
    const manifest = consumerOf(source);
    await this.traffic.add([source], [manifest]);
    let before;
    const close = async () => {
      before = (await this.ns.unseen.annotate(manifest, { [WINDOW]: CLOSED })).object;
      await this.traffic.edit(source);
      await this.traffic.deploy(manifest);
    };
    // Behind the webhook's back, it is the controller that must notice.
    const open = () =>
      this.dice.pick([this.ns, this.ns.unseen]).annotate(manifest, { [WINDOW]: this.dice.pick([ALWAYS_OPEN, null]) });
    const held = async () => expect(stateOf(await this.ns.get(manifest))?.hold?.reason).toBe('window');
    const landed = async () => expect(changedStamps(before, await this.ns.get(manifest))).toEqual([source]);
    return [
      { name: `the wait of ${source} for its window`, act: close, check: held },
      { name: `${source} in its window`, act: open, check: landed },
    ];
  }
}
