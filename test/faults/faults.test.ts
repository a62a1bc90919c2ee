import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { admin, cluster } from '../cluster/support/api.ts';
import { restampCommand } from '../cluster/support/clients.ts';
import { codesOf } from '../cluster/support/readings.ts';
import {
  blockedDeploys,
  causelessRollouts,
  leaks,
  rolloutsIn,
  rolloutsWhileClosed,
  spreadChanges,
  startsOutside,
} from './support/checks.ts';
import { growthIn, residentTrend } from './support/growth.ts';
import { Run } from './support/run.ts';
import { isBad, SHARED_SOURCES } from './support/staging.ts';
import { PLANTED } from './support/traffic.ts';
import { CLOSED, MINUTELY } from './support/windows.ts';

const { seed, soakMs } = inject('run');
const LOG_FILE = '.cache/faults.log';
const REPORTS = [
  ...['text', 'json'].map((format) => ['status', 'deployments', '-o', format]),
  ...['table', 'json', 'sarif', 'html'].map((format) => ['audit', '-o', format]),
];

/** All that a command prints. The exit code 1 stands for findings or stale pods, which a report may have. */
async function report(ns, args: string[]) {
  const { stdout, stderr } = await restampCommand(ns, args).catch((error) => {
    if (error.code !== 1) throw error;
    return { stdout: error.stdout, stderr: error.message };
  });
  expect(stdout, args.join(' ')).not.toBe('');
  return stdout + stderr;
}

describe(`after faults with the seed ${seed}`, () => {
  const run = new Run(seed);
  let replay;
  const stampsOfContents = () => (replay ??= run.replayStamps());

  beforeAll(() => {
    console.log(`RESTAMP_TEST_SEED=${seed}; the replicas' logs go to ${LOG_FILE}`);
    return run.play(soakMs);
  });

  afterAll(async () => {
    await mkdir('.cache', { recursive: true });
    await writeFile(LOG_FILE, run.restamp.logs());
    await run.stop();
  });

  test('no change is lost', () => {
    expect(run.lost).toEqual([]);
  });

  test('no deploy was blocked', async () => {
    const { deploys } = run.traffic;
    const failedOpen = (await readFile(cluster.auditLog, 'utf8')).matchAll(/"auditID":"([^"]+)".*"failed-open\./g);
    const unanswered = new Set([...failedOpen].map(([, id]) => id));
    const unchecked = deploys.filter((deploy) => !deploy.error && codesOf(deploy).includes('unchecked'));
    const passed = deploys.filter(({ auditId }) => unanswered.has(auditId));
    console.log(`${deploys.length} deploys: ${unchecked.length} unchecked, ${passed.length} unanswered`);
    expect(unchecked.length, 'deploys that met a fault').toBeGreaterThan(0);
    expect(blockedDeploys(deploys, run.outages, unanswered)).toEqual([]);
  });

  test('no Secret value or token appears in logs, Events, metrics, warnings or reports', async () => {
    const { restamp, ns, traffic, tokens } = run;
    const metrics = await Promise.all([...restamp.replicas].map((replica) => replica.metrics()));
    const texts = {
      logs: restamp.logs(),
      events: JSON.stringify(await admin.list({ apiVersion: 'v1', kind: 'Event' })),
      metrics: [...restamp.pastMetrics, ...metrics].join(''),
      warnings: JSON.stringify(traffic.deploys),
      workloads: JSON.stringify(run.history.versions()),
      'audit log': await readFile(cluster.auditLog, 'utf8'),
    };
    for (const args of REPORTS) {
      texts[args.join(' ')] = await report(ns, [...args, '--system-namespace', restamp.system.name]);
    }
    for (const name of ['logs', 'events', 'status deployments -o json'])
      expect(texts[name].includes('secret/team-'), name).toBe(true);
    const secrets = JSON.stringify(await ns.list({ apiVersion: 'v1', kind: 'Secret' }));
    expect(leaks({ ...texts, secrets }, [PLANTED, ...tokens])).toEqual(['secrets']);
  });

  test.runIf(soakMs > 0)('memory, sockets and timers have not grown', () => {
    const growth = growthIn(run.samples);
    console.log(`Both replicas together, in ${run.samples.length} samples:`);
    for (const { name, first, last, peak } of growth)
      console.log(`  ${name}: at least ${first} in the first third and ${last} in the last; at most ${peak}`);
    expect(growth.filter(({ grew }) => grew)).toEqual([]);
  });

  test.runIf(soakMs > 0)('resident memory is level over the second half', () => {
    const { quarters, level } = residentTrend(run.samples);
    const trend = `Median anonymous memory of both replicas together, by quarter: ${quarters.join(', ')} MiB`;
    console.log(trend);
    expect(level, trend).toBe(true);
  });

  test('no config rollout starts outside its window', () => {
    const versions = run.history.versions();
    expect(versions.filter(({ metadata }) => metadata.window === CLOSED).length).toBeGreaterThan(run.faults);
    expect(rolloutsWhileClosed(rolloutsIn(versions), CLOSED)).toEqual([]);
    console.log(`${run.minutelyStarts.length} rollouts waited for the clock to open their window`);
    expect(startsOutside(run.minutelyStarts, MINUTELY)).toEqual([]);
  });

  test('no bad change to a shared source reaches more than one workload', async () => {
    const stamps = await stampsOfContents();
    const bad = SHARED_SOURCES.map((source) => [source, stamps[source].filter((_, content) => isBad(content))]);
    const count = bad.flatMap(([, each]) => each).length;
    console.log(`${count} bad changes to shared sources`);
    expect(count).toBeGreaterThanOrEqual(run.faults);
    expect(spreadChanges(run.history.versions(), Object.fromEntries(bad))).toEqual([]);
  });

  test('no rollout lacks a cause', async () => {
    const rollouts = rolloutsIn(run.history.versions());
    const edits = [...run.traffic.edits.values()].reduce((sum, count) => sum + count);
    console.log(`${run.faults} faults, ${edits} config changes, ${rollouts.length} rollouts`);
    expect(rollouts.length).toBeGreaterThan(2 * run.faults);
    expect(causelessRollouts(rollouts, await stampsOfContents())).toEqual([]);
  });
});
