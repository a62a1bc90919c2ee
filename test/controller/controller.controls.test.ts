import { describe, expect, test } from 'vitest';
import { approvalFor } from '../support/consumers.ts';
import {
  APP,
  config,
  crashLaterOn,
  crashOn,
  deployment,
  deployments,
  HOUR,
  MINUTE,
  simulate,
} from '../support/simulation/index.ts';

const counts = (sim, apps) => apps.map((app) => sim.rollouts(app).length);
const approve = (sim, app) => sim.set(app, { approved: sim.state(app).hold.change });
const approveSource = (sim, value) => sim.set(config(value), { approved: approvalFor({ [APP]: config(value) }) });

describe('a window', () => {
  // The simulation starts at 09:00 UTC, which is 10:00 in Berlin.
  const set = { window: '0 11 * * * for 10m in Europe/Berlin' };
  const web = deployment('web', { set });

  test('merges the changes that wait, through re-applies and a failover, into one rollout as it opens', async () => {
    const sim = await simulate({ replicas: 2 });
    await sim.deploy(config(1), web);
    expect(await sim.apply(config(2), web)).toEqual([expect.stringContaining('2030-01-07T10:00')]);
    await sim.advance(MINUTE);
    await sim.apply(config(3), web);
    await sim.failOver();
    expect(sim.state(web).hold).toMatchObject({ reason: 'window', until: '2030-01-07T10:00:00.000Z' });

    await sim.until(() => sim.rollouts(web).length > 0, HOUR);
    expect(new Date().toISOString()).toMatch(/^2030-01-07T10:00:0/);
    await sim.advance(MINUTE);
    expect(sim.running(web)).toEqual(['3']);
    expect(sim.reasons(web)).toEqual(['RolloutScheduled', 'ConfigRollout']);
  });

  test('that is closed makes another workload the trial', async () => {
    const sim = await simulate();
    const [closed, ...others] = [deployment('a', { set }), ...deployments(4)];
    await sim.deploy(config(1), closed, ...others);
    await sim.apply(config(2));
    await sim.advance(5 * MINUTE);
    expect(counts(sim, [closed, ...others])).toEqual([0, 1, 1, 1, 1]);

    await sim.advance(HOUR);
    expect(sim.running(closed)).toEqual(['2']);
  });

  test('lets an approved content through, but not the next', async () => {
    const sim = await simulate();
    await sim.deploy(config(1), web);
    await sim.apply(config(2));
    await sim.advance(10);
    await approve(sim, web);
    await sim.advance(10);
    await sim.apply(config(3));
    await sim.advance(MINUTE);
    expect([sim.running(web), sim.hold(web)]).toEqual([['2'], 'window']);
    expect(sim.get(web).metadata.annotations).not.toHaveProperty(['restamp.dev/approved']);
  });
});

describe('a halt', () => {
  const apps = deployments(5);
  async function halted() {
    const sim = await simulate();
    await sim.deploy(config(1), ...apps);
    sim.fate = (pod, values) => (pod.metadata.name.startsWith('app-000') ? crashOn('2', '3')(pod, values) : 'ready');
    await sim.apply(config(2));
    await sim.until(() => sim.hold(apps[4]) === 'halted', 2 * MINUTE);
    return sim;
  }

  test('lets one approved workload through, and stands though that one passes', async () => {
    const sim = await halted();
    await approve(sim, apps[2]);
    await sim.advance(5 * MINUTE);
    expect(counts(sim, apps)).toEqual([1, 0, 1, 0, 0]);
  });

  test('ends with an approval of the source, which lapses with that content', async () => {
    const sim = await halted();
    await approveSource(sim, '2');
    await sim.advance(5 * MINUTE);
    expect(counts(sim, apps)).toEqual([1, 1, 1, 1, 1]);

    await sim.apply(config(3));
    await sim.advance(5 * MINUTE);
    expect(counts(sim, apps)).toEqual([2, 1, 1, 1, 1]);
  });

  test('ends once the trial has recovered on the same content, and has baked', async () => {
    const sim = await halted();
    sim.fate = () => 'ready';
    await sim.advance(MINUTE);
    expect(counts(sim, apps)).toEqual([1, 0, 0, 0, 0]);
    await sim.advance(5 * MINUTE);
    expect(counts(sim, apps)).toEqual([1, 1, 1, 1, 1]);
  });

  test.for([
    ['restarted', (sim) => sim.patch(apps[0], { spec: { template: { metadata: { annotations: { at: 'now' } } } } })],
    ['deleted', (sim) => sim.delete(apps[0])],
    ['scaled to zero', (sim) => sim.scale(apps[0], 0)],
  ])('stands when the trial is %s', async ([, act]) => {
    const sim = await halted();
    await act(sim);
    await sim.advance(10 * MINUTE);
    expect(counts(sim, apps.slice(1))).toEqual([0, 0, 0, 0]);
  });

  test('gives way to a new stage in the very apply that brings the fix', async () => {
    const sim = await halted();
    const warnings = await sim.apply(config('fixed'), ...apps);
    expect(counts(sim, apps)).toEqual([2, 0, 0, 0, 0]);
    expect(warnings.filter((text) => /config-(staged|held)/.test(text))).toEqual(
      apps.slice(1).map(() => expect.stringContaining('[config-staged]')),
    );
  });

  test('restarts none of the others when the source is reverted', async () => {
    const sim = await halted();
    await sim.apply(config(1));
    await sim.advance(5 * MINUTE);
    expect(counts(sim, apps)).toEqual([2, 0, 0, 0, 0]);
    expect(apps.map((app) => sim.hold(app))).toEqual(apps.map(() => undefined));
  });
});

test('a source that flaps is backed off, though a GitOps tool re-applies the workload with each edit', async () => {
  const sim = await simulate();
  const web = deployment('web');
  await sim.deploy(config(0), web);
  for (let value = 1; value <= 60; value++) {
    await sim.apply(config(value), web);
    await sim.advance(5);
  }
  expect(sim.rollouts(web)).toEqual([0, 5, 10, 30, 70, 150]);
  await sim.until(() => sim.running(web).join() === '60', 5 * MINUTE);
});

describe('rollback', () => {
  const set = { pin: 'configmaps', 'on-failure': 'rollback' };

  test('stays armed through the bake, for pods that crash after their rollout has completed', async () => {
    const sim = await simulate();
    const web = deployment('web', { set });
    await sim.deploy(config('good'), web);
    sim.fate = crashLaterOn('bad');
    await sim.apply(config('bad'));
    await sim.advance(5 * MINUTE);
    expect(sim.running(web)).toEqual(['good']);
    expect(sim.reasons(web)).toContain('ConfigRolledBack');
  });

  test('of the trial is no recovery, so the others stay halted', async () => {
    const sim = await simulate();
    const apps = deployments(5, { set });
    await sim.deploy(config('good'), ...apps);
    sim.fate = crashOn('bad');
    await sim.apply(config('bad'));
    await sim.advance(10 * MINUTE);
    expect(counts(sim, apps)).toEqual([2, 0, 0, 0, 0]);
    expect(sim.hold(apps[1])).toBe('halted');
  });
});
