import { beforeAll, describe, expect } from 'vitest';
import { ABORT } from '../../src/canary/names.ts';
import { configMap, envKey } from '../cluster/support/builders.ts';
import {
  abortedFor,
  canary,
  COPY,
  DEPLOYMENT,
  httpRoute,
  namesOf,
  promote,
  SERVICE,
  SUCCEEDED,
  WAITS,
} from '../cluster/support/canaries.ts';
import { failureOf } from '../cluster/support/eventually.ts';
import { allAnswer, app, ask, crashingOn, expose, service } from './support/app.ts';
import { installRestamp } from './support/chart.ts';
import { GATEWAY_CRDS, installGatewayApi, startGateway } from './support/gateway.ts';
import { lifetimesOf, patiently, podsOf, rolledOut } from './support/pods.ts';
import { it } from './support/suite.ts';
import { sample, trafficDuring } from './support/traffic.ts';

/** Each image answers with its own tag. */
const VERSION = '/env/VERSION';
const RELEASE = canary();
/** Long enough for a proxy on a busy machine to stop sending to a pod. */
const DRAINING = { lifecycle: { preStop: { sleep: { seconds: 5 } } } };

const stepsOf = (...weights: number[]) => weights.map((weight) => ({ weight, ...WAITS }));
const release = (spec) => canary({ stable: 'test', canary: 'next', drainSeconds: 3, ...spec });

function reaches(ns, expected) {
  return patiently(async () => {
    const { metadata, status = {} } = await ns.get(RELEASE);
    const { reason } = status.conditions?.find(({ type }) => type === 'Progressing') ?? {};
    const seen = { ...status, reason, ended: !status.release };
    expect(seen, status.message).toMatchObject({ observedGeneration: metadata.generation, ...expected });
  });
}

const pausedAt = (ns, weight: number) => reaches(ns, { phase: 'Paused', weight });

async function abort(ns) {
  await ns.annotate(RELEASE, { [ABORT]: (await ns.get(RELEASE)).status.release.id });
  await reaches(ns, abortedFor('AbortRequested'));
}

/** Until they are gone, the canary's pods could still answer, or fail to. */
function canaryGone(ns) {
  return patiently(async () => {
    expect(await podsOf(ns, { spec: { selector: { matchLabels: { 'run-type': 'canary' } } } })).toEqual([]);
    expect([await namesOf(ns, DEPLOYMENT), await namesOf(ns, SERVICE)]).toEqual([['app'], ['app']]);
  });
}

/** The percent of `count` requests that the new image answers. */
async function shareOf(request, count: number): Promise<number> {
  return (100 * (await sample(request, count)).filter((answer) => answer === 'next').length) / count;
}

function servesOnly(request, version: string) {
  return patiently(async () => expect(new Set(await sample(request, 50))).toEqual(new Set([version])));
}

/**
 * Under steady traffic, aborts a release of the next image where `walk` leaves it, then starts another and promotes it.
 * No request may fail.
 */
async function abortThenPromote(ns, manifest, request, { spec, walk, annotate }) {
  const before = await rolledOut(ns, manifest);
  const { answers, failures } = await trafficDuring(request, async () => {
    await ns.apply(release(spec));
    await walk();
    await abort(ns);
    await canaryGone(ns);
    expect(await shareOf(request, 100)).toBe(0);
    expect(lifetimesOf(await rolledOut(ns, manifest))).toEqual(lifetimesOf(before));

    await ns.apply(release({ ...spec, steps: spec.steps.map(({ weight }) => ({ weight })) }));
    await reaches(ns, SUCCEEDED);
    await canaryGone(ns);
    await allAnswer(ns, manifest, VERSION, 'next');
    expect(await shareOf(request, 100)).toBe(100);
  });
  await annotate(`${failures.length} of ${answers.length + failures.length} steady requests failed`);
  expect(failures).toEqual([]);
  expect(new Set(answers)).toEqual(new Set(['test', 'next']));
  expect(await ns.revisions(manifest)).toHaveLength(2);
}

async function serving(ns, replicas: number) {
  const manifest = app({ replicas, container: DRAINING });
  await ns.deploy(manifest);
  await allAnswer(ns, manifest, VERSION, 'test');
  return { manifest, address: await expose(ns, manifest) };
}

beforeAll(async () => {
  await Promise.all([
    installRestamp({ pinning: { enabled: true }, canary: { enabled: true } }),
    GATEWAY_CRDS && installGatewayApi(),
  ]);
});

describe.concurrent('a release', { timeout: 240_000 }, () => {
  it('gets its weights through Traefik, and fails no request', async ({ ns, skip, annotate, onTestFinished }) => {
    skip(!GATEWAY_CRDS, 'Traefik needs the Gateway API CRDs, as $RESTAMP_TEST_DATA/crds/gateway-api-*.yaml');
    const gateway = await startGateway(ns);
    onTestFinished(gateway.stop);
    const { manifest } = await serving(ns, 2);
    const route = httpRoute([{ backendRefs: [{ name: 'app', port: 8080 }] }]);
    const { object: written } = await ns.apply(route);
    const request = () => gateway.ask(VERSION);
    await servesOnly(request, 'test');

    // The pods' own ratios are 33% and 50%. Traefik takes turns, so only the steady traffic blurs a sample.
    const measure = async (weight: number) => {
      await pausedAt(ns, weight);
      const share = await patiently(async () => {
        const measured = await shareOf(request, 400);
        expect(Math.abs(measured - weight), `${measured}% at weight ${weight}`).toBeLessThan(3);
        return measured;
      }, 20_000);
      await annotate(`weight ${weight}: ${share}% of 400 requests`);
    };
    const walk = async () => {
      await measure(10);
      await promote(ns);
      await measure(75);
    };
    const spec = { httpRouteName: 'route', steps: stepsOf(10, 75) };
    await abortThenPromote(ns, manifest, request, { spec, walk, annotate });
    expect((await ns.get(route)).spec).toEqual(written.spec);
  });

  it('gets the share that it reports through a plain Service, and fails no request', async ({ ns, annotate }) => {
    const { manifest, address } = await serving(ns, 3);
    const request = () => ask(address, VERSION);

    // kube-proxy draws lots. Six points are over five standard deviations; one pod more or less is seven or more.
    const measure = async (weight: number, pods: number) => {
      await pausedAt(ns, weight);
      await patiently(async () =>
        expect(new Set(await sample(() => ask(address, '/env/HOSTNAME'), 60)).size).toBe(pods),
      );
      const share = await shareOf(request, 2000);
      await annotate(`weight ${weight}: ${share}% of 2000 requests`);
      expect(Math.abs(share - weight), `${share}% at weight ${weight}`).toBeLessThan(6);
    };
    const walk = async () => {
      await measure(25, 4);
      await promote(ns);
      await measure(50, 6);
    };
    const spec = { serviceName: 'app', steps: stepsOf(25, 100) };
    await abortThenPromote(ns, manifest, request, { spec, walk, annotate });
  });

  it('switches a Service to green and back, and fails no request', async ({ ns, annotate }) => {
    const { manifest, address } = await serving(ns, 2);
    const request = () => ask(address, VERSION);
    const walk = async () => {
      await pausedAt(ns, 0);
      const preview = (await ns.get(service('app-preview', {}))).spec.clusterIP;
      await patiently(async () => expect(await ask(preview, VERSION)).toBe('next'));
      expect((await ns.get(COPY)).status.availableReplicas).toBe(2);
      expect(await shareOf(request, 100)).toBe(0);
      await promote(ns);
      await pausedAt(ns, 100);
      await servesOnly(request, 'next');
    };
    const spec = { strategy: 'BlueGreen', serviceName: 'app', steps: stepsOf(0, 100) };
    await abortThenPromote(ns, manifest, request, { spec, walk, annotate });
    expect((await ns.get(service('app', {}))).spec.selector).toEqual({ app: 'app' });
  });

  it('keeps a broken config from every stable pod, even a replaced one', async ({ ns }) => {
    const LEVEL = '/env/VALUE_0';
    const config = (level: string) => configMap('config', { level });
    const uses = [envKey('configmap/config', 'level')];
    const manifest = crashingOn(
      'crashing',
      app({ replicas: 2, uses, settings: { pin: 'configmaps' }, container: DRAINING }),
    );
    // The Deployment and its Service both select by this, so every answer below is a stable pod's.
    manifest.spec.selector.matchLabels['run-type'] = manifest.spec.template.metadata.labels['run-type'] = 'stable';
    await ns.deploy(config('good'), manifest);
    await allAnswer(ns, manifest, LEVEL, 'good');
    const address = await expose(ns, manifest);
    await ns.apply(canary({ canary: undefined, onConfigChange: true, steps: stepsOf(33) }));
    await reaches(ns, { phase: 'Idle', reason: 'NothingToRelease' });

    const replaceOnePod = async () => {
      const [{ metadata }] = await rolledOut(ns, manifest);
      await ns.delete({ apiVersion: 'v1', kind: 'Pod', metadata });
      const pods = await allAnswer(ns, manifest, LEVEL, 'good');
      expect(pods.map((pod) => pod.metadata.uid)).not.toContain(metadata.uid);
    };
    const { answers, failures } = await trafficDuring(
      () => ask(address, LEVEL),
      async () => {
        await ns.apply(config('crashing'));
        await reaches(ns, abortedFor('CanaryRestarted'));
        await ns.apply(manifest);
        await replaceOnePod();

        await ns.apply(config('untried'));
        await pausedAt(ns, 33);
        await allAnswer(ns, await ns.get(COPY), LEVEL, 'untried');
        await replaceOnePod();
      },
    );
    expect(failures).toEqual([]);
    expect(new Set(answers)).toEqual(new Set(['good']));
    expect(await ns.revisions(manifest)).toHaveLength(1);

    await promote(ns);
    await reaches(ns, SUCCEEDED);
    await allAnswer(ns, manifest, LEVEL, 'untried');
    await ns.delete(RELEASE);
    await patiently(async () => expect(await failureOf(ns.get(RELEASE))).toMatch(/^404 /));
  });
});
