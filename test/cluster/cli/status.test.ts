import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, inject } from 'vitest';
import { BUILT_FILE } from '../../../scripts/serve.ts';
import { cluster } from '../support/api.ts';
import {
  base64,
  configMap,
  cronJob,
  deployment,
  envFrom,
  envKey,
  KINDS,
  resource,
  secret,
  settings,
  volume,
} from '../support/builders.ts';
import { kubectl } from '../support/clients.ts';
import { installCrd, ROLLOUT } from '../support/crds.ts';
import { eventually } from '../support/eventually.ts';
import { KUBELET, LAST_WORDS, POD } from '../support/kubelet.ts';
import { config, held, QUICK, running, USES } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp({ args: QUICK, values: { pinning: { enabled: true } } }, KUBELET);
const run = promisify(execFile);
const PASSWORD = 'correct-horse-battery';
// With no PATH the program connects directly, whether or not the machine has kubectl.
const env = { HOME: join(cluster.dir, 'home'), KUBECONFIG: cluster.kubeconfig };
const WITH_KUBECTL = { ...env, PATH: dirname(inject('programs').kubectl) };

/** Every run also checks that no value is printed. */
async function program(args) {
  const {
    code = 0,
    stdout,
    stderr,
  } = await run(process.execPath, [BUILT_FILE, 'status', ...args], { env }).catch((error) => error);
  for (const value of [PASSWORD, LAST_WORDS, base64(PASSWORD).slice(0, 24)])
    expect(stdout + stderr).not.toContain(value);
  return { code, stdout, stderr };
}

function commands(restamp, ns, ...own: string[]) {
  // These workloads have no probe, so --wait would take the default bake.
  const text = (...args) =>
    program(['--bake=0s', ...args, '-n', ns.name, '--system-namespace', restamp.system.name, ...own]);
  const json = async (...args) => {
    const { code, stdout, stderr } = await text(...args, '-o', 'json');
    expect(stdout, stderr).not.toBe('');
    return { code, stderr, ...JSON.parse(stdout) };
  };
  return { text, json };
}

/** A kubeconfig for a developer who may read one namespace's workloads and these core resources. */
async function developer(ns, ...resources: string[]) {
  const name = resources.join('-');
  const rbac = (kind, fields) => resource('rbac.authorization.k8s.io/v1', kind, name, fields);
  const account = resource('v1', 'ServiceAccount', name);
  await ns.applyAll(
    account,
    rbac('Role', {
      rules: [
        { apiGroups: ['apps'], resources: ['*'], verbs: ['get', 'list'] },
        { apiGroups: [''], resources, verbs: ['get', 'list'] },
      ],
    }),
    rbac('RoleBinding', {
      roleRef: { kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name, namespace: ns.name }],
    }),
  );
  await eventually(() =>
    kubectl(ns, ['auth', 'can-i', 'list', 'deployments', `--as=system:serviceaccount:${ns.name}:${name}`]),
  );
  const { object } = await ns.send('POST', `${ns.path(account)}/token`, { spec: {} });
  return kubeconfig(`${ns.name}-${name}`, cluster.server, object.status.token, ns.name);
}

async function kubeconfig(name, server, token, namespace = 'default') {
  const file = join(cluster.dir, `${name}.kubeconfig`);
  const contents = {
    clusters: [{ name, cluster: { server, 'certificate-authority': cluster.caFile } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    'current-context': name,
  };
  await writeFile(file, JSON.stringify({ apiVersion: 'v1', kind: 'Config', ...contents }), { mode: 0o600 });
  return `--kubeconfig=${file}`;
}

/** Times are cut to the second, so what must count as later has to wait for the next one. */
function nextSecond() {
  const now = Math.floor(Date.now() / 1000);
  return eventually(() => expect(Math.floor(Date.now() / 1000)).toBeGreaterThan(now));
}

const states = ({ pods }) => pods.map(({ state }) => state);

it.for(KINDS)('shows a held %s as stale, and its command releases it', async (kind, { restamp, ns, kubelet }) => {
  const { json } = commands(restamp, ns);
  const app = await kubelet(ns).workload(kind, { uses: USES, settings: { hold: 'true' } });
  await ns.apply(config(1));
  await running(ns, app);
  await ns.annotate(config(1), { note: 'no new content' });
  expect(await json(`${kind}/app`)).toMatchObject({
    code: 0,
    state: 'current',
    pods: [{ origin: 'rollout', revision: 1 }],
  });

  await ns.apply(config(2));
  await held(ns, app, 'setting');
  const [pod] = await ns.list(POD);
  const stale = await json(`${kind}/app`, '--wait', '--timeout=1ms');
  expect(stale).toMatchObject({
    code: 1,
    hold: 'setting',
    pods: [{ state: 'stale', uid: pod.metadata.uid, restarts: 0 }],
  });
  expect(stale.stderr).toContain('timed out waiting for');

  const script = `restamp() { "$NODE" "$PROGRAM" "$@"; }; ${stale.steps[0].command}`;
  await run('/bin/sh', ['-c', script], { env: { ...WITH_KUBECTL, NODE: process.execPath, PROGRAM: BUILT_FILE } });
  const done = await json(`${kind}/app`, '--wait', '--timeout=60s');
  expect(done).toMatchObject({ code: 0, pods: [{ state: 'current', revision: 2 }] });
  expect(done.pods[0].uid).not.toBe(pod.metadata.uid);
});

it('tells apart a restart, a recreated pod, a rolling update and a resize', async ({ restamp, ns, kubelet }) => {
  const { json, text } = commands(restamp, ns);
  kubelet(ns);
  const options = {
    replicas: 3,
    uses: [envKey('configmap/config', 'value'), volume('secret/db')],
    settings: { hold: 'true' },
  };
  const sized = (image) => {
    const app = deployment({ ...options, image });
    app.spec.template.spec.containers[0].resources = { requests: { cpu: '100m' } };
    return app;
  };
  await ns.applyAll(config(1), secret('db', { password: PASSWORD }));
  await running(ns, sized('app:1'));
  await ns.apply(sized('app:2'));
  const updated = await json('deploy/app', '--wait');
  expect(updated.pods.map(({ origin }) => origin)).toEqual(Array(3).fill('rolling-update'));

  const [restarted, resized, deleted] = await ns.list(POD).then((pods) => pods.map((pod) => ({ ...POD, ...pod })));
  await nextSecond();
  await ns.delete(deleted);
  await json('deploy/app', '--wait');
  await ns.apply(config(2));
  const patch = (pod, part, body) =>
    ns.send('PATCH', `${ns.path(pod)}/${part}`, body, 'application/strategic-merge-patch+json');
  const state = { running: { startedAt: new Date(Date.now() + 3000).toISOString() } };
  await patch(restarted, 'status', {
    status: { containerStatuses: [{ ...restarted.status.containerStatuses[0], restartCount: 1, state }] },
  });
  // The API server resizes only a pod whose kubelet reports its resources.
  const reported = { ...resized.status.containerStatuses[0], resources: resized.spec.containers[0].resources };
  await patch(resized, 'status', { status: { containerStatuses: [reported] } });
  // Before Kubernetes 1.33 there is no such subresource, and the kubelet's condition has to stand in.
  const { resources } = (await ns.send('GET', '/api/v1')).object;
  await (resources.some(({ name }) => name === 'pods/resize')
    ? patch(resized, 'resize', { spec: { containers: [{ name: 'app', resources: { requests: { cpu: '200m' } } }] } })
    : patch(resized, 'status', { status: { conditions: [{ type: 'PodResizeInProgress', status: 'True' }] } }));

  const { pods } = await json('deploy/app');
  const of = (pod) => pods.find(({ uid }) => uid === pod.metadata.uid);
  expect(of(restarted)).toMatchObject({ state: 'current', restarts: 1, restartedContainers: ['app'], resized: false });
  expect(of(resized)).toMatchObject({ state: 'stale', restarts: 0, resized: true, origin: 'rolling-update' });
  expect(pods.filter(({ origin }) => origin === 'recreated')).toMatchObject([{ state: 'stale' }]);
  const { code, stdout } = await text('deploy/app');
  expect(code).toBe(1);
  expect(stdout).toContain('Replicas may disagree');
});

it('does not call a pod recreated when Kubernetes has not recorded its rollout', async ({ restamp, ns, kubelet }) => {
  const { json } = commands(restamp, ns);
  kubelet(ns);
  const version = (image) => deployment({ replicas: 1, image, spec: { strategy: { type: 'Recreate' } } });
  // The last two steps return to earlier ReplicaSets, and the Deployment's conditions go on speaking of the second step.
  for (const [index, image] of ['app:1', 'app:2', 'app:1', 'app:2'].entries()) {
    await nextSecond();
    await ns.apply(version(image));
    const { pods } = await json('deploy/app', '--wait');
    expect(pods).toMatchObject([{ revision: index + 1, origin: expect.stringMatching(/^(unknown|rollout)$/) }]);
  }
});

it('never lets --wait pass early for a user without the key', async ({ restamp, ns, kubelet }) => {
  kubelet(ns);
  const { json } = commands(restamp, ns, await developer(ns, 'pods', 'configmaps', 'secrets'));
  const db = secret('db', { password: PASSWORD, extra: 'x' });
  // The long settle keeps the controller from acting, or recording a hold, until the test says so.
  const app = deployment({ replicas: 1, uses: [envFrom('secret/db')], settings: { settle: '1h' } });
  await ns.create(db);
  await nextSecond();
  await running(ns, app);
  expect(await json('deploy/app', '--wait')).toMatchObject({ code: 0, state: 'current' });

  for (const data of [{ extra: null }, { password: base64(`${PASSWORD}2`) }]) {
    await ns.patch(db, { data });
    expect(await json('deploy/app', '--wait', '--timeout=1ms')).toMatchObject({ code: 1, state: 'unknown' });
  }
  expect(await json('deploy/app')).toMatchObject({ code: 0, state: 'unknown' });
  const [old] = await ns.list(POD);
  await nextSecond();
  await ns.annotate(app, settings({ settle: '100ms' }));
  const done = await json('deploy/app', '--wait', '--timeout=60s');
  expect([done.code, states(done)]).toEqual([0, ['current']]);
  expect(done.pods[0].uid).not.toBe(old.metadata.uid);
});

it('marks what a user may not read as unchecked', async ({ restamp, ns, kubelet }) => {
  kubelet(ns);
  await ns.applyAll(config(1), secret('db', { password: PASSWORD }));
  await running(ns, deployment({ replicas: 1, uses: [...USES, envFrom('secret/db')] }));
  const access = await developer(ns, 'pods', 'configmaps');
  const { json } = commands(restamp, ns, access);
  const status = await json('deploy/app');
  expect(status).toMatchObject({ code: 0, sources: [{ state: 'current' }, { state: 'unknown' }] });
  expect(status.unchecked).toContain('secret/db: cannot be read (403 Forbidden)');
  expect(await json('deploy/app', '--wait')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('may not read secret/db'),
  });
  expect(await json('secret/db')).toMatchObject({ code: 0, presence: 'unchecked', consumers: [{ onChange: 'rolls' }] });
  // With no -n, the namespace is the context's.
  expect((await program(['deploy', 'app', access])).stdout).toContain(`deployment/app in ${ns.name} is unknown`);
});

it('waits for sources that only unreadable settings name', async ({ restamp, sandbox, kubelet }) => {
  const ns = await sandbox({ annotations: settings({ extra: 'configmap/config', settle: '1h' }) });
  kubelet(ns);
  const metadata = { annotations: { 'secret.reloader.stakater.com/reload': 'db-.*' } };
  await ns.applyAll(config(1), secret('db-main', { password: PASSWORD }));
  await running(ns, deployment({ replicas: 1, metadata }));
  await ns.apply(config(2));
  const { json } = commands(restamp, ns, await developer(ns, 'pods', 'configmaps'));
  expect(await json('deploy/app', '--wait', '--timeout=1ms')).toMatchObject({
    code: 1,
    sources: [
      { source: 'configmap/config', state: 'stale' },
      { source: 'secret/db-main', state: 'unknown' },
    ],
  });
});

it('says that a rolled-back pod differs from its source, and fails --wait', async ({ restamp, ns, kubelet }) => {
  kubelet(ns);
  const { json } = commands(restamp, ns);
  await ns.apply(config(1));
  await running(ns, deployment({ replicas: 1, uses: USES, settings: { pin: 'configmaps' } }));
  await ns.apply(config(2));
  expect(await json('deploy/app', '--wait')).toMatchObject({ code: 0, sources: [{ pinned: true }] });

  await kubectl(ns, ['rollout', 'undo', 'deploy/app']);
  const rejected = await json('deploy/app', '--wait');
  expect(rejected).toMatchObject({
    code: 1,
    steps: [{ reason: 'fix' }, { reason: 'rejected' }],
    stderr: expect.stringContaining('was rolled back'),
  });
  await run('/bin/sh', ['-c', rejected.steps[1].command], { env: WITH_KUBECTL });
  expect(await json('deploy/app', '--wait')).toMatchObject({ code: 0, state: 'current' });
});

it('fails --wait for pods that crash on new config, and passes it after the fix', async ({ restamp, ns, kubelet }) => {
  const node = kubelet(ns);
  const { json } = commands(restamp, ns);
  const app = deployment({ replicas: 1, uses: USES });
  app.spec.strategy = { type: 'Recreate' };
  await ns.apply(config(1));
  await running(ns, app);
  const [old] = await ns.list(POD);
  node.fate = ({ metadata }) => (metadata.uid === old.metadata.uid ? 'ready' : 'crash');
  await ns.apply(config(2));
  const failed = await json('deploy/app', '--wait', '--timeout=60s');
  const [{ metadata }] = await ns.list(POD);
  expect(failed).toMatchObject({
    code: 1,
    state: 'failed',
    failure: { container: 'app', exitCode: 3, command: `kubectl -n ${ns.name} logs ${metadata.name} -c app` },
    stderr: expect.stringMatching(/cannot wait for .* exited with code 3/),
  });

  node.fate = (pod) => (pod.metadata.uid === metadata.uid ? 'crash' : 'ready');
  await ns.apply(config(3));
  expect(await json('deploy/app', '--wait', '--timeout=60s')).toMatchObject({ code: 0, state: 'current' });
  expect((await json('deploy/app', '--wait', '--timeout=1ms', '--bake')).stderr).toContain('until the bake ends');
  expect(await json(`configmap/${config(3).metadata.name}`, '--wait', '--timeout=1ms', '--bake')).toMatchObject({
    code: 1,
    revoke: 'unknown',
    reason: expect.stringContaining('until the bake ends'),
  });
});

it('lists what a change to a source would roll, and picks workloads by label', async ({ restamp, ns }) => {
  const { json } = commands(restamp, ns);
  await ns.applyAll(
    config(1),
    configMap('other', {}),
    deployment({ name: 'env', uses: USES, metadata: { labels: { team: ns.name } } }),
    deployment({ name: 'extra', settings: { extra: 'configmap/config' } }),
    deployment({ name: 'hot', uses: [volume('configmap/config')], settings: { 'hot-reload': 'true' } }),
    deployment({ name: 'ignoring', uses: USES, settings: { ignore: 'configmap/config' } }),
    deployment({ name: 'unrelated', uses: [envFrom('configmap/other')] }),
    cronJob({ uses: USES }),
  );
  const { consumers } = await json('cm/config');
  expect(consumers.map(({ workload, onChange }) => `${workload.name} ${onChange}`)).toEqual([
    'env rolls',
    'extra rolls',
    'hot refreshes',
    'ignoring nothing',
    'cron next-run',
  ]);
  expect((await json('deployments', '-A', '-l', `team=${ns.name}`)).items).toMatchObject([
    { workload: { name: 'env' } },
  ]);
});

it("takes the server's flags from its Deployment, and creates no key", async ({ ns, sandbox }) => {
  const system = await sandbox();
  const server = deployment({ name: 'restamp' });
  server.spec.template.spec.containers = [
    { name: 'restamp', image: 'restamp', args: ['serve', '--newer-flag', '--mode=warn'] },
  ];
  await system.apply(server);
  await ns.applyAll(config(1), deployment({ uses: USES }));
  const { sources } = await commands({ system }, ns).json('deploy/app');
  expect(sources[0].effect).toBe('Restamp does not roll: the mode is warn');
  expect(await system.list({ apiVersion: 'v1', kind: 'Secret' })).toEqual([]);
});

it('answers bad input and an unreachable cluster with one line and exit 2', async ({ ns }) => {
  const broken = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(broken, 'listening');
  const cases = [
    [
      ['deploy/app', await kubeconfig('down', `https://127.0.0.1:${broken.address().port}`, 'x')],
      'cannot reach the cluster at https://127.0.0.1:',
    ],
    [['deploy/app', await kubeconfig('stranger', cluster.server, 'x')], 'refused your credentials'],
    [['deploy/nope', '-n', ns.name], `deployment/nope not found in namespace ${ns.name}`],
    [['deploy', '-l', 'no=match', '--wait'], 'no Deployment found'],
  ];
  try {
    for (const [args, message] of cases) {
      const { code, stdout, stderr } = await program(args);
      expect([code, stdout, stderr.split('\n')]).toEqual([2, '', [expect.stringContaining(message), '']]);
    }
  } finally {
    broken.close();
  }
});

it('judges a Deployment by the Argo Rollout that runs its template', async ({
  restamp,
  ns,
  kubelet,
  onTestFinished,
}) => {
  onTestFinished(await installCrd(ROLLOUT));
  const { json, text } = commands(restamp, ns, `--workload-kinds=${ROLLOUT.apiVersion}/Rollout`);
  const app = deployment({ uses: USES, settings: { hold: 'true' } });
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'app' };
  const rollout = resource(ROLLOUT.apiVersion, 'Rollout', 'front', { spec: { replicas: 1, workloadRef } });
  const { uid } = (await ns.apply(rollout)).object.metadata;
  expect((await text('rollout/front')).stderr).toContain('deployment/app, which was not found');

  // The test does what Argo would: it makes a ReplicaSet from the Deployment's template, and writes the status.
  kubelet(ns);
  await ns.deploy(config(1), app);
  const { metadata, spec } = await ns.get(app);
  const labels = { app: 'app', 'rollouts-pod-template-hash': 'abc' };
  const owner = { apiVersion: ROLLOUT.apiVersion, kind: 'Rollout', name: 'front', uid, controller: true };
  const template = { ...spec.template, metadata: { ...spec.template.metadata, labels } };
  const replicaSet = resource('apps/v1', 'ReplicaSet', 'front-abc', {
    metadata: { ownerReferences: [owner] },
    spec: { replicas: 1, selector: { matchLabels: labels }, template },
  });
  onTestFinished(() => ns.deleteIfPresent(replicaSet));
  await running(ns, replicaSet);
  const counts = { replicas: 1, updatedReplicas: 1, availableReplicas: 1 };
  const status = { ...counts, observedGeneration: '1', workloadObservedGeneration: String(metadata.generation) };
  await ns.send('PATCH', `${ns.path(rollout)}/status`, { status }, 'application/merge-patch+json');
  expect(await json('deployment/app', '--wait')).toMatchObject({
    code: 0,
    rollout: { observed: true, desired: 1, healthy: true },
    pods: [{ state: 'current' }],
  });

  await ns.apply(config(2));
  await held(ns, app, 'setting');
  for (const target of ['deployment/app', 'rollout/front']) {
    expect(await json(target)).toMatchObject({
      code: 1,
      workload: { kind: 'Deployment', name: 'app' },
      rollout: { observed: false },
      pods: [{ state: 'stale' }],
    });
  }
  const limited = await json('deployment/app', await developer(ns, 'pods', 'configmaps'));
  expect(limited.unchecked).toContainEqual(expect.stringContaining('Rollouts: you may not list them'));
});
