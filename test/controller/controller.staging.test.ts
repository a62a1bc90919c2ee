import { describe, expect, test } from 'vitest';
import {
  config,
  configMap,
  crashLaterOn,
  crashOn,
  DB,
  deployments,
  envFrom,
  MINUTE,
  password,
  simulate,
  stallOn,
} from '../support/simulation/index.ts';

const namesOf = (apps) => apps.map(({ metadata }) => metadata.name);
const rolled = (sim, apps) => namesOf(apps.filter((app) => sim.rollouts(app).length > 0));
const inOwnNamespace = (app, index) => ({ ...app, metadata: { ...app.metadata, namespace: `team-${index}` } });

/**
 * Each case may give its workloads, the manifests of a value of their shared source, and anything to do after the bad edit.
 * The cluster tests run the same cases on the real API server, with five or six workloads.
 */
const CASES = {
  'an edit in the cluster': {},
  'the config, and then an apply of the unchanged workloads': { reapply: true },
  'pods that get ready, and crash 20 s later': { fate: crashLaterOn('bad') },
  'an autoscaler that adds a pod to each as the change lands': {
    before: (sim, apps) => apps.forEach((app) => sim.scale(app, 2)),
  },
  'a Secret that is replicated to a namespace for each': {
    appsOf: (count) => deployments(count, { uses: [envFrom(DB)] }).map(inOwnNamespace),
    sources: (value, apps) => apps.map(({ metadata: { namespace } }) => password(value, { namespace })),
    flags: ['--replicated-sources', DB],
    key: 'password',
  },
  'Recreate, with a probe that never passes': {
    appsOf: (count) => deployments(count, { strategy: { type: 'Recreate' }, progressDeadlineSeconds: 20 }),
    fate: stallOn('bad'),
  },
  'three more edits of another key while halted': {
    async afterwards(sim) {
      for (const other of ['1', '2', '3']) {
        await sim.apply(configMap('app', { value: 'bad', other }));
        await sim.advance(MINUTE);
      }
    },
  },
};

describe.for(Object.keys(CASES))('with %s', (name) => {
  const { appsOf = deployments, sources = (value) => [config(value)], fate = crashOn('bad'), ...rest } = CASES[name];

  test.for([
    { count: 6, when: 'as it lands', failoverAt: 1 },
    { count: 40, when: 'during the trial', failoverAt: 8 },
    { count: 6, when: 'after the halt', failoverAt: 100 },
  ])('a bad change breaks one of $count, with a failover $when, and its fix reaches all', async (row) => {
    const { count, failoverAt } = row;
    const apps = appsOf(count);
    const sim = await simulate({ flags: rest.flags, replicas: 2 });
    await sim.deploy(...sources('good', apps), ...apps);
    sim.fate = fate;
    rest.before?.(sim, apps);
    await sim.apply(...sources('bad', apps), ...(rest.reapply ? apps.toReversed() : []));
    await sim.advanceTo(failoverAt);
    await sim.failOver();
    await sim.advanceTo(3 * MINUTE);
    await rest.afterwards?.(sim);

    const [trial, ...others] = apps;
    expect(rolled(sim, apps)).toEqual(namesOf([trial]));
    expect(sim.reasons(trial)).toContain('RolloutFailed');
    expect(new Set(others.map((app) => sim.hold(app)))).toEqual(new Set(['halted']));

    await sim.apply(...sources('fixed', apps));
    await sim.until(() => apps.every((app) => sim.running(app, rest.key).join() === 'fixed'), 4 * MINUTE);
    expect(others.map((app) => sim.rollouts(app).length)).toEqual(others.map(() => 1));
  });
});
