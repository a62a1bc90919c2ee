import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { at, parseJson, text } from '../../src/core/json.ts';
import { inParallel, range } from '../api.ts';
import { Cluster } from '../cluster.ts';
import { removeSentinel, RESTAMP } from '../contenders.ts';
import { ofRestamp, type Figure, type Setup } from '../figures.ts';
import { createStamped } from '../footprint.ts';
import { deployment, nthSource } from '../objects.ts';
import { startRestamp } from '../restamp.ts';
import { cpuMs } from '../usage.ts';

/** Longer than any watch lasts. */
const IDLE_MS = 35_000;

/** What the API server's audit log shows of Restamp while nothing changes. */
export function idle({ sized }: Setup): Promise<Figure[]> {
  return Cluster.use(async (cluster) => {
    const namespace = await cluster.namespace('team', RESTAMP.name);
    const sources = range(sized(100)).map((index) => nthSource(namespace, index));
    await inParallel(sources, (source) => cluster.api.create(source));
    await createStamped(
      cluster,
      sources.map((source, index) => deployment(namespace, `app-${index}`, [source])),
    );
    await removeSentinel(cluster);
    const restamp = await startRestamp(cluster);
    await restamp.caughtUp();
    await sleep(2000);

    const [start, cpu] = [(await readFile(cluster.plane.auditLog)).length, cpuMs(restamp.daemon)];
    await sleep(IDLE_MS);
    const perMinute = (amount: number): Map<string, number> => ofRestamp((amount * 60_000) / IDLE_MS);
    const lines = (await readFile(cluster.plane.auditLog)).subarray(start).toString().split('\n');
    const requests = lines.map(parseJson).filter((event) => at(event, 'stage') === 'RequestReceived');
    if (requests.length === 0) throw new Error('the audit log shows no request at all');
    const others = requests.filter(
      (event) => at(event, 'verb') !== 'watch' && at(event, 'objectRef', 'resource') !== 'leases',
    );
    for (const event of others)
      console.error(`While idle: ${text(at(event, 'verb'))} ${text(at(event, 'requestURI'))}`);
    return [
      { name: 'Idle: watches and Lease requests', unit: '/min', values: perMinute(requests.length - others.length) },
      { name: 'Idle: other requests', unit: '/min', values: perMinute(others.length), target: { value: 0 } },
      { name: 'Idle: CPU time', unit: 'ms/min', values: perMinute(cpuMs(restamp.daemon) - cpu) },
    ];
  }, true);
}
