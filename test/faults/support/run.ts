import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { deployment, KINDS } from '../../cluster/support/builders.ts';
import { eventually } from '../../cluster/support/eventually.ts';
import { baselineOf, changedStamps, stampsOf } from '../../cluster/support/readings.ts';
import { Sandbox, uniqueName } from '../../cluster/support/sandbox.ts';
import type { Cycle } from './cycle.ts';
import { Dice } from './dice.ts';
import { FAULTS, LEADER_KILLED, refuseAt } from './faults.ts';
import { sampleOf } from './growth.ts';
import { History } from './history.ts';
import { Installation } from './installation.ts';
import { Staging } from './staging.ts';
import { sourceObject, sourcesOf, Traffic, usesOf } from './traffic.ts';
import { Windows } from './windows.ts';

/** Covers the longest pause between Restamp's retries. */
const RECOVERY_MS = 60_000;
const SAMPLE_MS = 2000;
/**
 * Just over the calm that ends a streak of rollouts, which is 24 times `settle`. Each edit follows the last one's rollout,
 * so after a few quick faults in a row a workload would back off for longer and longer, and outlast `RECOVERY_MS`.
 */
const SHORTEST_FAULT_MS = 6500;
/** Adoption reads a source afresh, which would hide the loss of a change to a witness's. */
const NEWCOMERS_SOURCE = 'configmap/newcomers';

const witnessSources = (fault: string) => sourcesOf(fault.toLowerCase().replaceAll(' ', '-'));
const witnessOf = (source: string) => deployment({ name: source.replace('/', '-'), uses: usesOf([source]) });

/** Puts an installation through faults, one at a time and under traffic, and keeps what the checks need. */
export class Run {
  readonly restamp = new Installation();
  readonly dice;
  /** For choices per request, whose number depends on timing. */
  readonly noise;
  readonly outages = [];
  readonly tokens: string[] = [];
  readonly lost: string[] = [];
  readonly samples = [];
  faults = 0;
  ns;
  traffic;
  history;
  refusals;
  staging;
  /** When each rollout began under the window that follows the clock. */
  minutelyStarts: number[] = [];
  private windows;
  private cycles: Cycle[] = [];

  constructor(private readonly seed: number) {
    this.dice = new Dice(seed, 'faults');
    this.noise = new Dice(seed, 'noise');
  }

  /** Every fault once; then more until `soakMs` have passed, but no kill, so that the processes grow old. */
  async play(soakMs: number) {
    const end = Date.now() + soakMs;
    await this.prepare();
    for (const fault of this.dice.shuffle(Object.keys(FAULTS))) await this.inflict(fault);
    await Promise.all([this.soak(end), this.sample(end)]);
    await Promise.all([this.traffic.stop(), ...this.cycles.map((cycle) => this.advance(cycle, cycle.remaining))]);
    await this.expectInTime('a change that waited for the clock to open its window', async () => {
      this.minutelyStarts = await this.windows.minutelyStarts();
      expect(this.minutelyStarts).not.toEqual([]);
    });
    await this.windows.liftMinutely();
    const converged = [...this.traffic.manifests.values()].map((manifest) =>
      this.expectInTime(`${manifest.metadata.name} at the end`, async () => {
        expect(stampsOf(await this.ns.get(manifest))).toEqual(await this.ns.currentStamps(manifest));
      }),
    );
    await Promise.all(converged);
    await this.staging.stopKubelet();
    this.history.pause();
  }

  /** Notes that `of` is away while `work` runs. */
  readonly outage = async (of: 'API server' | 'replica', work) => {
    const from = Date.now();
    await work();
    this.outages.push({ of, from, to: Date.now() });
  };

  /** Per source, the stamp of each content that it has held. It writes them all again, so it comes last. */
  async replayStamps() {
    const stamps = Object.fromEntries([...this.traffic.edits.keys()].map((source) => [source, []]));
    for (const kind of KINDS) await this.ns.deleteAll({ apiVersion: 'apps/v1', kind });
    for (let content = 0; ; content++) {
      const sources = Object.keys(stamps).filter((source) => this.traffic.edits.get(source) >= content);
      if (sources.length === 0) return stamps;
      await Promise.all(sources.map((source) => this.ns.apply(sourceObject(source, content))));
      await eventually(async () => {
        const current = await this.ns.currentStamps(deployment({ uses: usesOf(sources) }));
        expect(Object.keys(current).length, 'stamps').toBe(sources.length);
        for (const source of sources) stamps[source].push(current[source]);
      });
    }
  }

  async stop() {
    this.history?.pause();
    await this.restamp.stop();
    await this.traffic?.stop();
    await this.staging?.stopKubelet();
  }

  private async prepare() {
    await this.restamp.start();
    this.refusals = refuseAt(this.restamp.proxy);
    this.ns = await Sandbox.create();
    this.history = new History(this.ns);
    await this.history.follow();
    this.traffic = new Traffic(this.ns, new Dice(this.seed, 'traffic'));
    const sources = Object.keys(FAULTS).flatMap(witnessSources);
    for (const source of sources) await this.traffic.add([source], [witnessOf(source)]);
    await this.traffic.add([NEWCOMERS_SOURCE], []);
    this.staging = new Staging(this.ns, this.traffic, new Dice(this.seed, 'staging'));
    this.windows = new Windows(this.ns, this.traffic, new Dice(this.seed, 'windows'));
    this.cycles = (await Promise.all([this.staging.start(), this.windows.start()])).flat();
    await Promise.all([this.traffic.start(), ...this.cycles.map((cycle) => this.advance(cycle, cycle.headStart))]);
  }

  /** Takes steps with no fault. */
  private async advance(cycle: Cycle, count: number) {
    for (let taken = 0; taken < count; taken++) {
      const { name, act, check } = cycle.next();
      await act();
      await this.expectInTime(`${name} with no fault`, check);
    }
  }

  private async soak(end: number) {
    const faults = Object.keys(FAULTS).filter((fault) => fault !== LEADER_KILLED);
    while (Date.now() < end)
      for (const fault of this.dice.shuffle(faults)) if (Date.now() < end) await this.inflict(fault);
  }

  private async sample(end: number) {
    const pageOf = async (replica) => `${await replica.metrics()}\n${await replica.processStatus()}`;
    for (; Date.now() < end; await sleep(SAMPLE_MS))
      this.samples.push(sampleOf(await Promise.all([...this.restamp.replicas].map(pageOf))));
  }

  /**
   * Under traffic, a later edit or fault would make up for a lost change. So each fault has witnesses that nothing else
   * touches, one for each thing that Restamp watches, and the next fault waits for them.
   */
  private async inflict(fault: string) {
    const started = Date.now();
    const sources = witnessSources(fault);
    const witnesses = await Promise.all(sources.map((source) => this.ns.get(witnessOf(source))));
    const newcomer = deployment({ name: uniqueName('newcomer'), uses: usesOf([NEWCOMERS_SOURCE]) });
    const steps = this.cycles.map((cycle) => cycle.next());
    this.restamp.proxy.calls.length = 0;
    await FAULTS[fault](this, async () => {
      for (const source of sources) await this.traffic.edit(source);
      await Promise.all([...steps.map(({ act }) => act()), this.windows.editMinutely()]);
      return Number((await this.ns.unseen.create(newcomer)).object.metadata.resourceVersion);
    });
    const ended = Date.now();
    await Promise.all([
      ...witnesses.map((before) =>
        this.expectInTime(`${before.metadata.name} after "${fault}"`, async () => {
          expect(changedStamps(before, await this.ns.get(before))).toHaveLength(1);
        }),
      ),
      ...steps.map(({ name, check }) => this.expectInTime(`${name} after "${fault}"`, check)),
      this.expectInTime(`a workload created during "${fault}"`, async () => {
        expect(Object.keys(baselineOf(await this.ns.get(newcomer)))).toHaveLength(1);
      }),
    ]);
    await this.ns.delete(newcomer);
    await Promise.all([this.restamp.leader(), this.history.follow()]);
    this.faults++;
    const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;
    console.log(`${fault}: lasted ${seconds(ended - started)}, caught up ${seconds(Date.now() - ended)} later`);
    await sleep(Math.max(started + SHORTEST_FAULT_MS - Date.now(), 0));
  }

  private async expectInTime(what: string, check) {
    await eventually(check, RECOVERY_MS).catch((error) => {
      console.log(`Gave up on ${what}: ${error.message}`);
      this.lost.push(`${what}: ${error.message}`);
    });
  }
}
