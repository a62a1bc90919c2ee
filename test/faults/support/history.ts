import { KINDS } from '../../cluster/support/builders.ts';
import { WINDOW } from './windows.ts';

/** Every version of a namespace's workloads. Across a restart of the API server, several may show as one. */
export class History {
  private readonly seen = new Map();
  private records = [];

  constructor(private readonly ns) {}

  /** Also replaces watches that are open, which the API server would end in time. */
  async follow() {
    const records = await Promise.all(KINDS.map((kind) => this.ns.record({ apiVersion: 'apps/v1', kind })));
    this.pause();
    this.records = records;
  }

  pause() {
    for (const record of this.records.splice(0)) {
      record.stop();
      for (const { metadata, spec } of record.versions.filter(({ kind }) => kind !== 'Status')) {
        const { name, uid, generation } = metadata;
        const window = metadata.annotations?.[WINDOW];
        this.seen.set(`${uid} ${generation}`, { metadata: { name, uid, generation, window }, spec });
      }
    }
  }

  versions() {
    return [...this.seen.values()];
  }
}
