import { expect } from 'vitest';
import { configMap, deployment, envFrom, secret } from '../support/builders.ts';
import { stampsOf } from '../support/readings.ts';
import { WEBHOOK_ONLY, withRestamp } from '../support/suite.ts';

const it = withRestamp(WEBHOOK_ONLY);
const WRITES_PER_WORKLOAD = 50;

/** The stamp that a workload got straight after each version of its source. */
async function stampsAfterEachWrite(ns, kind, name) {
  const source = kind === 'secret' ? secret : configMap;
  // Paused, since fifty ReplicaSets would only slow the test down.
  const app = deployment({ name, uses: [envFrom(`${kind}/${name}`)], spec: { paused: true } });
  const stamps = [];
  for (let version = 0; version <= WRITES_PER_WORKLOAD; version++) {
    const { object } = await ns.applyAll(source(name, { version: String(version) }), app);
    stamps.push(stampsOf(object)[`${kind}/${name}`]);
  }
  return stamps;
}

it('200 config-then-workload writes beside other writers get no stale stamp', async ({ ns }) => {
  const done = new AbortController();
  const otherWriters = [configMap, configMap, secret, secret].map(async (source, writer) => {
    for (let version = 0; !done.signal.aborted; version++) {
      await ns.apply(source(`noise-${writer}`, { version: String(version) }));
    }
  });
  const kinds = ['configmap', 'configmap', 'secret', 'secret'];
  const writers = Promise.all(kinds.map((kind, index) => stampsAfterEachWrite(ns, kind, `app-${index}`)));
  const [histories] = await Promise.all([writers.finally(() => done.abort()), ...otherWriters]);

  // A write can only be stamped with its own version or an earlier one, so any stale stamp repeats another.
  for (const stamps of histories) {
    expect(stamps).not.toContain(undefined);
    expect(new Set(stamps).size).toBe(WRITES_PER_WORKLOAD + 1);
  }
});
