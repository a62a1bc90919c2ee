import { describe, expect, test } from 'vitest';
import { config, deployment, deployments, HOUR, MINUTE, simulate, stallOn } from '../support/simulation/index.ts';

const cap = (count) => ({ flags: ['--max-concurrent-rollouts', String(count)] });
/** Without staging, only the cap limits a change to more than three workloads. */
const unstaged = ({ flags = [] } = {}) => ({ flags: [...flags, '--halt-after', '0'] });
const rolled = (sim, apps) => apps.filter((app) => sim.rollouts(app).length > 0);
const queued = (sim, apps) => apps.filter((app) => sim.hold(app) === 'queued');
const starts = (sim, apps) => apps.flatMap((app) => sim.rollouts(app)).sort((a, b) => a - b);

describe('the cap', () => {
  test('lets ten rollouts run at once, and queues the rest until a slot is free', async () => {
    const sim = await simulate(unstaged());
    const apps = deployments(25, { minReadySeconds: 30 });
    await sim.deploy(config(1), ...apps);
    await sim.apply(config(2));
    await sim.advanceTo(30);
    expect(queued(sim, apps)).toHaveLength(15);
    expect(await sim.metric('restamp_rollouts_in_progress')).toBe(10);
    expect(await sim.metric('restamp_held_workloads{reason="queued"}')).toBe(15);

    const startedBy = [];
    for (const second of [36, 40, 68, 72]) {
      await sim.advanceTo(second);
      startedBy.push(rolled(sim, apps).length);
    }
    expect(startedBy).toEqual([10, 20, 20, 25]);
    await sim.advance(MINUTE);
    expect(starts(sim, apps)).toHaveLength(25);
    expect(queued(sim, apps)).toEqual([]);
    expect(await sim.metric('restamp_rollouts_in_progress')).toBe(0);
  });

  test('is off at 0', async () => {
    const sim = await simulate(unstaged(cap(0)));
    const apps = deployments(25);
    await sim.deploy(config(1), ...apps);
    await sim.apply(config(2));
    await sim.advance(6);
    expect(starts(sim, apps)).toEqual(apps.map(() => 5));
    expect(await sim.metric('restamp_rollouts_in_progress')).toBe(25);
  });

  test('keeps a queued workload in the queue through a re-apply, but not through a new image', async () => {
    const sim = await simulate(cap(1));
    const apps = deployments(2);
    await sim.deploy(config(1), ...apps);
    sim.fate = stallOn('2');
    await sim.apply(config(2));
    await sim.advanceTo(20);
    const [waiting] = queued(sim, apps);
    expect(await sim.apply(waiting)).toEqual([expect.stringContaining('[config-held]')]);
    await sim.advanceTo(30);
    await sim.apply(deployment(waiting.metadata.name, { image: 'web:2' }));
    await sim.advance(MINUTE);
    expect(sim.rollouts(waiting)).toEqual([30]);
    expect(sim.hold(waiting)).toBeUndefined();
  });

  test('counts rollouts that begin at admission, which may take the total past it', async () => {
    const sim = await simulate(cap(1));
    const [first, second, third] = deployments(3);
    await sim.deploy(config(1), first, second, third);
    sim.fate = stallOn('2');
    await sim.apply(config(2), first, second);
    await sim.advance(MINUTE);
    expect(starts(sim, [first, second, third])).toEqual([0, 0]);
    expect(sim.hold(third)).toBe('queued');
    expect(await sim.metric('restamp_rollouts_in_progress')).toBe(2);
  });

  test('does not apply to a workload that does not roll by itself', async () => {
    const sim = await simulate(cap(1));
    const [stuck, paused] = [deployment('stuck'), deployment('paused', { set: { settle: '20s' } })];
    await sim.deploy(config(1), stuck, paused);
    await sim.patch(paused, { spec: { paused: true } });
    sim.fate = stallOn('2');
    await sim.apply(config(2));
    await sim.advance(MINUTE);
    expect([sim.rollouts(stuck), sim.rollouts(paused)]).toEqual([[5], [20]]);
    expect(await sim.metric('restamp_rollouts_in_progress')).toBe(1);
  });
});

describe('a free slot', () => {
  test('goes to the namespace that holds the fewest, though another asked first', async () => {
    const sim = await simulate(unstaged(cap(2)));
    const [noisy, quiet] = [deployments(5), deployment('web', { namespace: 'quiet' })];
    await sim.deploy(config(1), config(1, { namespace: 'quiet' }), ...noisy, quiet);
    sim.fate = stallOn('2');
    await sim.apply(config(2));
    await sim.advanceTo(10);
    await sim.apply(config(2, { namespace: 'quiet' }));
    await sim.advanceTo(30);
    const waiting = queued(sim, noisy);
    await sim.delete(rolled(sim, noisy)[0]);
    await sim.advance(MINUTE);
    expect(sim.rollouts(quiet)).toEqual([30]);
    expect(queued(sim, waiting)).toHaveLength(3);
  });

  test('is not needed after a minute by one rollout at a time, while another namespace holds them all', async () => {
    const sim = await simulate(unstaged(cap(2)));
    const greedy = deployments(4, { namespace: 'greedy', minReadySeconds: 500 });
    const others = ['a', 'b'].flatMap((namespace) => deployments(2, { namespace, minReadySeconds: 10 }));
    const configs = (value, ...namespaces) => namespaces.map((namespace) => config(value, { namespace }));
    await sim.deploy(...configs(1, 'greedy', 'a', 'b'), ...greedy, ...others);
    await sim.apply(...configs(2, 'greedy'), ...greedy.slice(1));
    await sim.apply(...configs(2, 'a', 'b'));
    await sim.advance(4 * MINUTE);
    expect(others.map((app) => sim.rollouts(app))).toEqual([[65], [125], [77], [137]]);
    expect(queued(sim, greedy)).toEqual([greedy[0]]);
  });

  test('goes in turn to namespaces that hold equally few', async () => {
    const sim = await simulate(cap(1));
    const names = ['a', 'b', 'c'];
    const apps = names.flatMap((namespace) => deployments(3, { namespace }));
    const configs = (value) => names.map((namespace) => config(value, { namespace }));
    await sim.deploy(...configs(1), ...apps);
    await sim.apply(...configs(2));
    await sim.advance(MINUTE);
    const order = apps
      .toSorted((a, b) => sim.rollouts(a)[0] - sim.rollouts(b)[0])
      .map(({ metadata }) => metadata.namespace);
    // The first rollout finds a slot free and takes no turn.
    expect(order.slice(1, 4).toSorted()).toEqual(names);
    expect(order.slice(4, 7)).toEqual(order.slice(1, 4));
  });
});

describe('the deadline', () => {
  test('takes the slot from a rollout that has stalled for ten minutes, and reports the failure', async () => {
    const sim = await simulate(cap(1));
    const apps = deployments(2, { progressDeadlineSeconds: HOUR });
    await sim.deploy(config(1), ...apps);
    sim.fate = stallOn('2');
    await sim.apply(config(2));
    await sim.advance(25 * MINUTE);
    expect(starts(sim, apps)).toEqual([5, 5 + 10 * MINUTE]);
    for (const app of apps) {
      const message = 'After the change to configmap/app, the rollout missed its deadline';
      expect(sim.events(app, 'RolloutFailed')).toMatchObject([{ type: 'Warning', message }]);
      expect(sim.events(app, 'RolloutFailed')[0].at - sim.rollouts(app)[0]).toBeOneOf([600, 601]);
    }
  });

  test('takes the slot from a slow rollout that still advances, and reports no failure', async () => {
    const sim = await simulate(cap(1));
    const apps = deployments(2, { replicas: 3, minReadySeconds: 4 * MINUTE });
    await sim.deploy(config(1), ...apps);
    await sim.apply(config(2));
    await sim.advance(25 * MINUTE);
    expect(starts(sim, apps)).toEqual([5, 5 + 10 * MINUTE]);
    expect(apps.flatMap((app) => sim.events(app, 'RolloutFailed'))).toEqual([]);
    expect(apps.map((app) => sim.running(app))).toEqual([['2'], ['2']]);
  });

  test('is not put off by a further change to a workload that has the slot', async () => {
    const sim = await simulate(cap(1));
    const [stuck, waiting] = [deployment('stuck'), deployment('waiting', { set: { settle: '20s' } })];
    await sim.deploy(config(1), stuck, waiting);
    sim.fate = stallOn('2', '3');
    await sim.apply(config(2));
    await sim.advanceTo(5 * MINUTE);
    await sim.apply(config(3));
    await sim.advanceTo(12 * MINUTE);
    expect(sim.rollouts(stuck)).toEqual([5, 5 + 5 * MINUTE]);
    expect(sim.rollouts(waiting)).toEqual([5 + 10 * MINUTE]);
  });

  test('does not count the time that a rollout spends paused', async () => {
    const sim = await simulate();
    const web = deployment('web', { progressDeadlineSeconds: HOUR });
    await sim.deploy(config(1), web);
    sim.fate = stallOn('2');
    await sim.apply(config(2));
    await sim.advanceTo(6);
    await sim.patch(web, { spec: { paused: true } });
    await sim.advanceTo(20 * MINUTE);
    await sim.patch(web, { spec: { paused: false } });
    await sim.advance(15 * MINUTE);
    expect(sim.events(web, 'RolloutFailed')).toMatchObject([{ at: 30 * MINUTE }]);
  });

  test('of the Deployment itself counts, but not when it is left over from the rollout before', async () => {
    const sim = await simulate();
    const web = deployment('web', { progressDeadlineSeconds: MINUTE });
    await sim.deploy(config(1), web);
    sim.fate = stallOn('2', '3');
    await sim.apply(config(2));
    await sim.advanceTo(5 * MINUTE);
    await sim.apply(config(3));
    await sim.advance(5 * MINUTE);
    expect(sim.rollouts(web)).toEqual([5, 305]);
    expect(sim.events(web, 'RolloutFailed')).toMatchObject([{ at: 5 + MINUTE }, { at: 305 + MINUTE }]);
  });
});

describe('a rollout that another policy refuses', () => {
  const isRollout = ({ verb, body }) => verb === 'patch' && body.spec !== undefined;

  test('is tried again after 2 s, and each further pause doubles, up to ten minutes', async () => {
    const sim = await simulate();
    const web = deployment('web');
    await sim.deploy(config(1), web);
    const allow = sim.refuse(isRollout);
    await sim.apply(config(2));
    await sim.advance(40 * MINUTE);
    const tries = sim.requests({ status: 403 });
    const pauses = tries.slice(1).map(({ time }, index) => Math.round((time - tries[index].time) / 1000));
    expect(pauses).toEqual([2, 4, 8, 16, 32, 64, 128, 256, 512, 600, 600]);
    expect(sim.reasons(web)).toEqual(['CannotAdopt']);
    expect(await sim.metric('restamp_held_workloads{reason="refused"}')).toBe(1);

    allow();
    await sim.advance(10 * MINUTE);
    expect(sim.running(web)).toEqual(['2']);
  });

  test('gives up its slot, and pauses even when more are refused than the cap allows', async () => {
    const sim = await simulate(unstaged(cap(1)));
    const [frozen, web] = [deployments(3, { prefix: 'frozen' }), deployment('web')];
    await sim.deploy(config(1), ...frozen, web);
    sim.refuse((request) => isRollout(request) && request.name !== 'web');
    await sim.apply(config(2));
    await sim.advance(MINUTE);
    expect(sim.rollouts(web)).toEqual([5]);
    for (const { metadata } of frozen) expect(sim.requests({ status: 403, name: metadata.name })).toHaveLength(5);
  });
});

describe('pod lists', () => {
  async function podLists(count) {
    const sim = await simulate(unstaged(cap(0)));
    await sim.deploy(config(1), ...deployments(count));
    sim.fate = stallOn('2');
    await sim.apply(config(2));
    await sim.advanceTo(45.4);
    return sim.requests({ verb: 'list', resource: 'pods' });
  }

  test('come every two seconds for a single rollout', async () => {
    expect((await podLists(1)).slice(0, 4).map(({ at }) => at)).toEqual([7, 9, 11, 13]);
  });

  test('are spread out to ten a second when 200 rollouts start together', async () => {
    const lists = await podLists(200);
    const between = (from, to) => lists.filter(({ at }) => at >= from && at <= to).length;
    expect(new Set(lists.map(({ query }) => query.labelSelector)).size).toBe(200);
    // The first twenty rollouts share the shortest wait.
    expect(between(0, 7)).toBeLessThanOrEqual(25);
    for (let second = 8; second <= 24; second++) expect(between(second, second)).toBeLessThanOrEqual(11);
    expect(between(26, 45)).toBeLessThanOrEqual(10 * 20);
  });
});
