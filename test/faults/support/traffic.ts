import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { configMap, deployment, envKey, KINDS, secret, workload } from '../../cluster/support/builders.ts';
import { eventually } from '../../cluster/support/eventually.ts';
import { stampedSources } from '../../cluster/support/readings.ts';

/** Every Secret value of the run holds this. */
export const PLANTED = `planted-${randomBytes(12).toString('hex')}`;

/** A team's turn comes every 8 s, which is just too seldom for its sources to count as flapping. */
const TEAMS = Array.from({ length: 10 }, (_, index) => `team-${index}`);
const TURN_MS = 800;

export const sourcesOf = (name: string) => [`configmap/${name}`, `secret/${name}`];
export const usesOf = (sources: string[]) => sources.map((source) => envKey(source, 'used'));

/** Workloads read the key `used` alone. A Secret also repeats its values in an annotation, as kubectl's do. */
export function sourceObject(source: string, used: number, unused = 0) {
  const [kind, name] = source.split('/');
  if (kind === 'configmap') return configMap(name, { used: String(used), unused: String(unused) });
  const object = secret(name, { used: `${PLANTED}-${used}`, unused: `${PLANTED}-${unused}` });
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object) };
  return { ...object, metadata: { name, annotations } };
}

/** Teams that keep editing their config and applying their workloads, whatever happens to Restamp. */
export class Traffic {
  /** Per source, how often its consumed key has changed. That number is also the key's content. */
  readonly edits = new Map<string, number>();
  /** Every attempt to apply a workload. */
  readonly deploys = [];
  readonly manifests = new Map();
  private serial = 0;
  private stopped = false;
  private loop?: Promise<void>;

  constructor(
    private readonly ns,
    private readonly dice,
  ) {}

  /** Creates sources, and workloads that all read them. */
  async add(sources: string[], manifests) {
    for (const source of sources) {
      this.edits.set(source, 0);
      await this.ns.apply(sourceObject(source, 0));
    }
    await eventually(async () => {
      expect(Object.keys(await this.ns.currentStamps(deployment({ uses: usesOf(sources) })))).toEqual(sources);
    });
    for (const manifest of manifests) {
      this.manifests.set(manifest.metadata.name, manifest);
      expect(stampedSources((await this.ns.apply(manifest)).object)).toEqual(sources);
    }
  }

  async start() {
    const manifestsOf = (team) => KINDS.map((kind) => this.manifest(team, kind));
    await Promise.all(TEAMS.map((team) => this.add(sourcesOf(team), manifestsOf(team))));
    this.loop = this.run();
    // `stop` reports it.
    this.loop.catch(() => undefined);
  }

  async stop() {
    this.stopped = true;
    await this.loop;
  }

  /** Changes the consumed key, and gives the source's new resourceVersion. */
  async edit(source: string) {
    this.edits.set(source, this.edits.get(source) + 1);
    return this.touch(source);
  }

  /** Changes only the key that nothing reads. It insists, since the API server may be restarting. */
  private async touch(source: string) {
    const object = sourceObject(source, this.edits.get(source), ++this.serial);
    return Number((await eventually(() => this.ns.apply(object), 150_000)).object.metadata.resourceVersion);
  }

  private manifest(team: string, kind: string) {
    const name = `${team}-${kind.toLowerCase()}`;
    return workload(kind, { name, uses: usesOf(sourcesOf(team)), image: `app:v${++this.serial}` });
  }

  private async run() {
    for (let turn = 0; !this.stopped; turn++)
      await Promise.all([this.play(TEAMS[turn % TEAMS.length]), sleep(TURN_MS)]);
  }

  private async play(team: string) {
    for (const source of sourcesOf(team)) await this[this.dice.pick(['edit', 'touch'])](source);
    const deploys = KINDS.map(async (kind) => {
      const action = this.dice.pick(['nothing', 'apply', 'apply', 'upgrade']);
      const upgraded = this.manifest(team, kind);
      if (action === 'upgrade') this.manifests.set(upgraded.metadata.name, upgraded);
      if (action !== 'nothing') await this.deploy(this.manifests.get(upgraded.metadata.name));
    });
    await Promise.all(deploys);
  }

  async deploy(manifest) {
    const from = Date.now();
    const outcome = await this.ns.apply(manifest).then(
      ({ auditId, warnings }) => ({ auditId, warnings }),
      (error) => ({ error: error.message }),
    );
    this.deploys.push({ name: manifest.metadata.name, from, to: Date.now(), ...outcome });
  }
}
