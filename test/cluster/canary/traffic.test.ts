import { beforeAll, expect } from 'vitest';
import { configMap, envFrom, resource, secret } from '../support/builders.ts';
import {
  abortedFor,
  accept,
  CANARIES,
  CANARY,
  canary,
  COPY,
  DEPLOYMENT,
  DESTINATION_RULE,
  destinationRule,
  HTTP_ROUTE,
  httpRoute,
  imageOf,
  installCanaryCrds,
  namesOf,
  promote,
  reaches,
  SERVICE,
  service,
  shareOf,
  stable,
  subsetsOf,
  SUCCEEDED,
  VIRTUAL_SERVICE,
  virtualService,
  WAITS,
  watchTraffic,
} from '../support/canaries.ts';
import { kubectl, restampCommand } from '../support/clients.ts';
import { eventually } from '../support/eventually.ts';
import { KUBELET } from '../support/kubelet.ts';
import { announced, running } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp(CANARIES, KUBELET);
const ISTIO = { istioVirtualServiceName: 'route' };
const promoteByCommand = (ns) => restampCommand(ns, ['promote', 'release']);
const isCanary = (pod) => pod.metadata.labels['run-type'] === 'canary';

beforeAll(() => installCanaryCrds(VIRTUAL_SERVICE, DESTINATION_RULE, HTTP_ROUTE));

/** A running app behind a VirtualService. */
async function meshed(ns, app = stable(), route = virtualService()) {
  await ns.applyAll(service(), destinationRule(), route);
  await running(ns, app);
  return watchTraffic(ns, route);
}

it('takes an image and envFrom through Istio weights to the stable Deployment', async ({ ns, kubelet }) => {
  const node = kubelet(ns, (pod) => (isCanary(pod) ? 'pending' : 'ready'));
  await ns.applyAll(configMap('old', { a: '1' }), configMap('new', { a: '2' }), secret('login', { b: '3' }));
  const metadata = {
    labels: { team: 'shop', 'app.kubernetes.io/instance': 'shop', 'kustomize.toolkit.fluxcd.io/name': 'shop' },
    annotations: { 'argocd.argoproj.io/tracking-id': 'shop', 'meta.helm.sh/release-name': 'shop' },
  };
  const app = stable({ image: 'registry.test:5000/app:1', uses: [envFrom('configmap/old')], metadata });
  const route = virtualService([{ route: subsetsOf('app') }, { route: subsetsOf('other', [70, 30]) }]);
  const shares = await meshed(ns, app, route);
  const { uid } = (await ns.get(app)).metadata;
  const steps = [{ weight: 10, pause: { seconds: 1 } }, { weight: 60, ...WAITS }, { weight: 100 }];
  const release = canary({ ...ISTIO, stable: '1', configMapNames: ['new'], secretNames: ['login'], steps });
  await ns.apply(release);

  await reaches(ns, release, { phase: 'Progressing', reason: 'WaitingForPods', weight: 0 });
  const copy = await eventually(() => ns.get(COPY));
  expect(imageOf(copy)).toBe('registry.test:5000/app:2');
  expect(copy.metadata.labels).toMatchObject({ 'run-type': 'canary', team: 'shop' });
  expect(JSON.stringify([copy.metadata.labels, copy.metadata.annotations])).not.toMatch(/argoproj|flux|helm|instance/);

  node.fate = () => 'ready';
  await reaches(ns, release, { phase: 'Paused', step: 2, weight: 60 });
  expect((await ns.get(COPY)).status.availableReplicas).toBe(2);
  expect((await ns.get(route)).spec.http[1]).toEqual(route.spec.http[1]);
  expect((await kubectl(ns, ['get', 'canarydeployments'])).stdout).toMatch(/release +app +Paused +2 +60 +paused until/);
  expect((await promoteByCommand(ns)).stdout).toBe('canarydeployment/release goes on to step 3 of 3\n');

  await reaches(ns, release, SUCCEEDED);
  expect(await shares()).toEqual([0, 10, 60, 100, 0]);
  const promoted = await ns.get(app);
  expect(promoted.metadata.uid).toBe(uid);
  expect(promoted.spec.template.spec.containers[0]).toMatchObject({
    image: 'registry.test:5000/app:2',
    envFrom: [{ configMapRef: { name: 'new' } }, { secretRef: { name: 'login' } }],
  });
  expect(await ns.revisions(app)).toHaveLength(2);
  expect(await namesOf(ns, DEPLOYMENT)).toEqual(['app']);
  expect(await ns.get(route)).toMatchObject({ spec: route.spec });
  expect((await ns.get(route)).metadata.annotations ?? {}).toEqual({});
  await announced(ns, release, 'CanarySucceeded');
  const reasons = (await ns.events(release)).map(({ reason }) => reason.replace('Canary', ''));
  expect(reasons.filter((reason) => reason !== 'Step')).toEqual(['Started', 'Promoting', 'Succeeded']);

  await ns.apply(release);
  await ns.apply(canary({ ...release.spec, drainSeconds: 1 }));
  await reaches(ns, release, { ...SUCCEEDED, releasedGeneration: 2 });
  await expect(promoteByCommand(ns)).rejects.toMatchObject({
    code: 2,
    message: expect.stringContaining('is Succeeded, not Paused'),
  });
});

it('waits for a gateway to accept each weight, and keeps the canary out of the stable Service', async ({
  ns,
  kubelet,
}) => {
  kubelet(ns);
  const other = { backendRefs: [{ name: 'other', port: 80 }], matches: [{ path: { value: '/other' } }] };
  const route = httpRoute([{ backendRefs: [{ name: 'app', port: 80 }] }, other]);
  await ns.applyAll(service(), service('other'));
  const written = (await ns.apply(route)).object.spec;
  await running(ns, stable());
  const shares = await watchTraffic(ns, route);
  const release = canary({ httpRouteName: 'route' });
  await ns.apply(release);

  await reaches(ns, release, { reason: 'WaitingForRoute', message: expect.stringContaining('be accepted') });
  expect((await ns.get(COPY)).spec.template.metadata.labels.app).not.toBe('app');
  expect((await ns.get(service('app-canary'))).spec.selector).toMatchObject({ 'run-type': 'canary' });
  await reaches(ns, release, { phase: 'Paused', weight: 25 }, () => accept(ns, route));
  expect((await ns.get(route)).spec.rules[1]).toEqual(written.rules[1]);

  await promote(ns);
  await reaches(ns, release, { message: 'returning traffic' });
  expect(await namesOf(ns, DEPLOYMENT)).toContain('app-canary');
  await reaches(ns, release, SUCCEEDED, () => accept(ns, route));
  expect(await shares()).toEqual([0, 25, 0]);
  expect((await ns.get(route)).spec).toEqual(written);
  expect(await namesOf(ns, SERVICE)).toEqual(['app', 'other']);
});

it('reports the share that the replicas really give, with no route', async ({ ns, kubelet }) => {
  kubelet(ns);
  await running(ns, stable({ replicas: 3 }));
  const release = canary({
    steps: [
      { weight: 10, ...WAITS },
      { weight: 100, ...WAITS },
    ],
  });
  await ns.apply(release);
  await reaches(ns, release, { phase: 'Paused', step: 1, weight: 25 });
  expect((await ns.get(COPY)).spec.template.metadata.labels).toMatchObject({ app: 'app', 'run-type': 'canary' });
  await promote(ns);
  await reaches(ns, release, { phase: 'Paused', step: 2, weight: 50 });
  await promote(ns);
  await reaches(ns, release, SUCCEEDED);
  expect(await ns.get(stable())).toMatchObject({ spec: { replicas: 3 }, status: { availableReplicas: 3 } });
});

it('previews a full copy, switches the Service once, and switches back on abort', async ({ ns, kubelet }) => {
  kubelet(ns);
  await ns.apply(service());
  await running(ns, stable());
  const shares = await watchTraffic(ns, service());
  const release = canary({ strategy: 'BlueGreen', serviceName: 'app', steps: undefined });
  await ns.apply(release);
  await reaches(ns, release, { phase: 'Paused', step: 1, weight: 0 });
  expect((await ns.get(COPY)).status.availableReplicas).toBe(2);
  expect((await ns.get(service('app-preview'))).spec.selector).toMatchObject({ 'run-type': 'canary' });

  await promote(ns);
  await reaches(ns, release, { phase: 'Paused', step: 2, weight: 100 });
  await ns.apply(service());
  await kubectl(ns, ['expose', 'deployment/app-canary', '--name=debug', '--port=80']);
  await restampCommand(ns, ['abort', 'canarydeployment/release']);
  await reaches(ns, release, abortedFor('AbortRequested'));
  expect(await shares()).toEqual([0, 100, 0]);
  expect((await ns.get(service())).spec.selector).toEqual({ app: 'app' });
  expect(await ns.revisions(stable())).toHaveLength(1);
  expect(await namesOf(ns, SERVICE)).toEqual(['app', 'debug']);
  await expect(restampCommand(ns, ['abort', 'release'])).rejects.toMatchObject({ code: 2 });
});

it.for([
  ['CanaryRestarted', (_ns, node) => (node.fate = (pod) => (isCanary(pod) ? 'crash' : 'ready'))],
  ['TemplateChanged', (ns) => ns.apply(stable({ image: 'app:3' }))],
])('returns traffic first when it aborts for %s', async ([reason, provoke], { ns, kubelet }) => {
  const node = kubelet(ns);
  const shares = await meshed(ns);
  const release = canary(ISTIO);
  await ns.apply(release);
  await reaches(ns, release, { phase: 'Paused', weight: 25 });
  await provoke(ns, node);
  await reaches(ns, release, abortedFor(reason));
  expect(await shares()).toEqual([0, 25, 0]);
  expect(imageOf(await ns.get(stable()))).not.toBe('app:2');
  await announced(ns, release, 'CanaryAborted');
  await ns.apply(release);
  await ns.annotate(release, { looked: 'again' });
  await reaches(ns, release, abortedFor(reason));
});

it('keeps traffic on the canary while the promoted pods are not ready, until an undo', async ({ ns, kubelet }) => {
  kubelet(ns, (pod) => (isCanary(pod) || pod.spec.containers[0].image !== 'app:2' ? 'ready' : 'unready'));
  const app = stable();
  Object.assign(app.spec, { strategy: { type: 'Recreate' } });
  const shares = await meshed(ns, app);
  const release = canary({ ...ISTIO, steps: [{ weight: 25 }] });
  await ns.apply(release);
  await reaches(ns, release, { reason: 'StableRolling', weight: 100 });
  // Set any earlier, the deadline could pass while the old pods are still ready.
  await ns.send('PATCH', ns.path(app), { spec: { progressDeadlineSeconds: 1 } }, 'application/merge-patch+json');
  const { message } = await reaches(ns, release, { reason: 'PromotionFailed', weight: 100, ended: false });
  expect(message).toContain(`kubectl rollout undo deployment/app -n ${ns.name}`);
  await announced(ns, release, 'CanaryKept');
  await eventually(async () => expect((await ns.get(COPY)).status.availableReplicas).toBe(2));

  await kubectl(ns, ['rollout', 'undo', 'deployment/app']);
  await reaches(ns, release, abortedFor('PromotionFailed'));
  // The route has 34 for as long as only one of the two stable pods is ready.
  expect((await shares()).filter((share) => share !== 34)).toEqual([0, 25, 100, 0]);
});

it('fails a promotion whose rollout Kubernetes does not time', async ({ ns, kubelet }) => {
  kubelet(ns, (pod) => (isCanary(pod) || pod.spec.containers[0].image !== 'app:2' ? 'ready' : 'unready'));
  const version = (image) => stable({ image, replicas: 1, spec: { strategy: { type: 'Recreate' } } });
  // The promotion returns to this ReplicaSet, so the Deployment's conditions go on speaking of app:1.
  await ns.deploy(version('app:2'));
  await meshed(ns, version('app:1'));
  const release = canary({ ...ISTIO, steps: [{ weight: 25 }] });
  await ns.apply(release);
  await reaches(ns, release, { reason: 'StableRolling', weight: 100 });
  await ns.patch(stable(), { spec: { progressDeadlineSeconds: 1 } });
  await reaches(ns, release, { reason: 'PromotionFailed', weight: 100, ended: false });
});

it('returns traffic as a stable Deployment grows again from none, or at once on demand', async ({ ns, kubelet }) => {
  kubelet(ns);
  const shares = await meshed(ns, stable({ replicas: 4 }));
  const scale = (replicas: number) =>
    ns.send('PATCH', `${ns.path(stable())}/scale`, { spec: { replicas } }, 'application/merge-patch+json');
  const release = canary({ ...ISTIO, steps: [{ weight: 100, ...WAITS }] });
  await ns.apply(release);
  await reaches(ns, release, { phase: 'Paused', weight: 100 });
  await scale(0);
  await promote(ns);
  await reaches(ns, release, { phase: 'Promoting', reason: 'WaitingForStable', weight: 100 });
  await scale(1);
  await reaches(ns, release, { weight: 67 });

  await ns.delete(release);
  await kubectl(ns, ['replace'], virtualService());
  await eventually(async () => expect(shareOf(await ns.get(virtualService()))).toBe(67));
  await restampCommand(ns, ['abort', 'release', '--now']);
  await eventually(async () => expect(await namesOf(ns, CANARY)).toEqual([]));
  expect(await shares()).toEqual([0, 100, 67, 0, 67, 0]);
  expect(await ns.get(stable())).toMatchObject({ spec: { replicas: 1 } });
});

it('aborts at the deadline with no traffic moved', async ({ ns, kubelet }) => {
  kubelet(ns, (pod) => (isCanary(pod) ? 'pending' : 'ready'));
  const shares = await meshed(ns);
  const release = canary({ ...ISTIO, progressDeadlineSeconds: 2 });
  await ns.apply(release);
  await reaches(ns, release, abortedFor('DeadlineExceeded'));
  expect(await shares()).toEqual([0]);
});

it('returns traffic before a new version replaces the canary, and before a deletion', async ({ ns, kubelet }) => {
  kubelet(ns);
  const shares = await meshed(ns);
  await ns.apply(canary(ISTIO));
  await reaches(ns, canary(), { phase: 'Paused', weight: 25 });
  await ns.apply(canary({ ...ISTIO, canary: '3', steps: [{ weight: 40, ...WAITS }] }));
  await reaches(ns, canary(), { phase: 'Paused', weight: 40 });
  expect(imageOf(await ns.get(COPY))).toBe('app:3');

  await kubectl(ns, ['delete', 'canarydeployment/release']);
  expect(await shares()).toEqual([0, 25, 0, 40, 0]);
  expect(await namesOf(ns, DEPLOYMENT)).toEqual(['app']);
});

it('returns the traffic of a release whose status is lost, with nothing left to release', async ({ ns, kubelet }) => {
  kubelet(ns);
  const shares = await meshed(ns);
  const release = canary(ISTIO);
  await ns.apply(release);
  await reaches(ns, release, { phase: 'Paused', weight: 25 });
  const lost = { status: { release: null, releasedGeneration: 1 } };
  await ns.send('PATCH', `${ns.path(release)}/status`, lost, 'application/merge-patch+json');
  await reaches(ns, release, abortedFor('RecordLost'));
  expect(await shares()).toEqual([0, 25, 0]);
  expect(await namesOf(ns, DEPLOYMENT)).toEqual(['app']);
  await announced(ns, release, 'CanaryAborted');
});

it('keeps its weights through a re-apply, and asserts them again after a replace', async ({ ns, kubelet }) => {
  kubelet(ns);
  await meshed(ns);
  await ns.apply(canary(ISTIO));
  await reaches(ns, canary(), { phase: 'Paused', weight: 25 });
  expect(shareOf((await ns.apply(virtualService())).object)).toBe(25);
  await kubectl(ns, ['replace'], virtualService());
  await eventually(async () => expect(shareOf(await ns.get(virtualService()))).toBe(25));
});

it('waits for Git to bring the image, and changes no field of the Deployment itself', async ({ ns, kubelet }) => {
  kubelet(ns);
  const shares = await meshed(ns);
  const release = canary({ ...ISTIO, promotion: 'WaitForGit', steps: [{ weight: 50 }] });
  await ns.apply(release);
  await reaches(ns, release, { phase: 'Promoting', reason: 'WaitingForGit', weight: 50 });
  expect(imageOf(await ns.get(stable()))).toBe('app:1');
  await kubectl(ns, ['apply', '--server-side', '--field-manager=test'], stable({ image: 'app:2' }));
  await reaches(ns, release, SUCCEEDED);
  expect(await shares()).toEqual([0, 50, 0]);
});

it('names what is missing, moves no traffic, and starts once it is all there', async ({ ns, kubelet }) => {
  kubelet(ns);
  const release = canary({ ...ISTIO, configMapNames: ['new'] });
  await ns.apply(release);
  const repairs = {
    DeploymentNotFound: [stable(), service()],
    RouteNotFound: [virtualService(), destinationRule(['stable'])],
    SubsetNotFound: [destinationRule()],
    ConfigNotFound: [configMap('new', {})],
  };
  for (const [problem, objects] of Object.entries(repairs)) {
    // An annotation prompts a look, which would otherwise come some seconds later.
    await ns.annotate(release, { expecting: problem });
    await reaches(ns, release, { phase: 'Idle', problem, weight: 0 });
    expect(await namesOf(ns, DEPLOYMENT)).not.toContain('app-canary');
    await ns.applyAll(...objects);
  }
  await reaches(ns, release, { phase: 'Paused', problem: 'Ready', weight: 25 });
  await announced(ns, release, 'CanaryBlocked', 4);
});

it('starts no analysed release where Restamp has no Prometheus', async ({ ns }) => {
  await ns.applyAll(stable(), canary({ analysis: { query: 'up', min: 1 } }));
  await reaches(ns, canary(), { phase: 'Idle', problem: 'NoPrometheus' });
});

it("leaves alone a Deployment that has the canary's name", async ({ ns }) => {
  await ns.applyAll(stable(), COPY, canary());
  await reaches(ns, canary(), { phase: 'Idle', problem: 'NameTaken' });
  await kubectl(ns, ['delete', 'canarydeployment/release']);
  expect((await ns.get(COPY)).metadata.generation).toBe(1);
});

it('shows a refused write, and goes on once it is allowed', async ({ ns, kubelet }) => {
  kubelet(ns);
  await running(ns, stable());
  const quota = resource('v1', 'ResourceQuota', 'quota', { spec: { hard: { 'count/deployments.apps': '1' } } });
  await ns.apply(quota);
  await eventually(async () => expect((await ns.get(quota)).status.used).toEqual(quota.spec.hard));
  await ns.apply(canary());
  await reaches(ns, canary(), { problem: 'WriteRefused', message: expect.stringContaining('exceeded quota') });
  await ns.delete(quota);
  await reaches(ns, canary(), { phase: 'Paused', problem: 'Ready' });
});
