import { beforeAll, expect } from 'vitest';
import { findOpenTofu } from '../../scripts/control-plane/binaries.ts';
import { cronJob, deployment, KINDS, settings, workload } from '../cluster/support/builders.ts';
import { restampCommand } from '../cluster/support/clients.ts';
import { eventually } from '../cluster/support/eventually.ts';
import { KUBELET } from '../cluster/support/kubelet.ts';
import { manifest, openTofu } from '../cluster/support/opentofu.ts';
import { baselineOf, stampedSources, stateOf } from '../cluster/support/readings.ts';
import { config, held, USES as uses } from '../cluster/support/rollouts.ts';
import { withRestamp } from '../cluster/support/suite.ts';

// The controller rolls only once a test lets it, however slowly the provider writes.
const it = withRestamp({ args: ['--settle', '10m'] }, KUBELET);
const AFTER_CONFIG = 'depends_on = [kubernetes_manifest.config]';
const templateAnnotations = { 'prometheus.io/scrape': 'true' };

beforeAll(() => findOpenTofu(), 600_000);

/** A return to an earlier template makes no new object, but does raise the number. */
async function latestRevision(ns, app) {
  const numbers = (await ns.revisions(app)).map(
    ({ revision, metadata }) => revision ?? Number(metadata.annotations['deployment.kubernetes.io/revision']),
  );
  return Math.max(...numbers);
}

/** Waits until each workload is taken to run current config, and checks how many templates it has had. */
async function expectRevision(ns, apps, expected: number) {
  const current = await ns.currentStamps(deployment({ uses }));
  for (const app of apps) {
    await eventually(async () => {
      const stored = await ns.get(app);
      expect(baselineOf(stored), app.metadata.name).toEqual(current);
      // Kubernetes makes the revision, and annotates a Deployment with its number, before it reports this.
      expect(stored.status.observedGeneration, app.metadata.name).toBe(stored.metadata.generation);
    });
    expect(await latestRevision(ns, app), app.metadata.name).toBe(expected);
  }
}

async function expectControllerToRoll(ns, apps, expected: number) {
  await ns.setMetadata({ annotations: settings({ settle: '100ms', bake: '1s' }) });
  await expectRevision(ns, apps, expected);
  // A write of the controller's between a plan and its apply could fail that apply.
  for (const app of apps) await eventually(async () => expect(stateOf(await ns.get(app))?.rollout).toBeUndefined());
}

it(
  'kubernetes_manifest applies with no set-up, and each change gives one rollout',
  { timeout: 200_000 },
  async ({ ns }) => {
    const apps = (image = 'app:1', spec = {}) => [
      deployment({ name: 'plain', uses, image, spec }),
      deployment({ name: 'annotated', uses, image, spec, templateAnnotations }),
      workload('StatefulSet', { name: 'stateful', uses, image, spec, templateAnnotations }),
      // The provider fails a DaemonSet's new template by itself, unless one of its annotations changes too.
      workload('DaemonSet', {
        name: 'daemon',
        uses,
        image,
        spec,
        templateAnnotations,
        metadata: { annotations: { image } },
      }),
    ];
    const extras = { daemon: 'field_manager { name = "platform-tofu" }', stateful: 'wait { rollout = true }' };
    // Each apply takes the whole project, as a user's does.
    const project = (value: number, image?: string, spec?) => [
      manifest(ns, config(value)),
      ...[...apps(image, spec), cronJob({ uses, image })].map((app) =>
        manifest(ns, app, `${AFTER_CONFIG}\n${extras[app.metadata.name] ?? ''}`),
      ),
    ];
    const tofu = await openTofu(ns);

    await tofu.apply(project(1));
    await expectRevision(ns, apps(), 1);
    expect(stampedSources(await ns.get(apps()[0]))).toEqual(['configmap/config']);

    await tofu.apply(project(2, 'app:2'));
    await expectRevision(ns, apps(), 2);

    expect(await tofu.apply(project(3, 'app:2'))).toEqual(['kubernetes_manifest.config']);
    await expectControllerToRoll(ns, apps(), 3);

    expect(await tofu.apply(project(3, 'app:2'))).toEqual([]);

    // This writes each workload, after the controller has rolled it, and leaves its template alone.
    expect(await tofu.apply(project(3, 'app:2', { minReadySeconds: 1 }))).toHaveLength(apps().length);
    await expectRevision(ns, apps(), 3);
  },
);

it('a bad change breaks one of the workloads that have no room for stamps, and its fix reaches all', async ({
  ns,
  kubelet,
}) => {
  await ns.setMetadata({ annotations: settings({ settle: '100ms', bake: '1s' }) });
  const apps = ['a', 'b', 'c', 'd'].map((name) => deployment({ name, uses, replicas: 1, templateAnnotations }));
  const startedOn = new Map();
  let value = 'good';
  kubelet(ns, ({ metadata: { uid } }) => {
    if (!startedOn.has(uid)) startedOn.set(uid, value);
    return startedOn.get(uid) === 'bad' ? 'crash' : 'ready';
  });
  await ns.apply(config(value));
  for (const app of apps) await ns.apply(app, { fieldManager: 'Terraform' });
  for (const app of apps) await eventually(async () => expect((await ns.get(app)).status.availableReplicas).toBe(1));

  await ns.apply(config((value = 'bad')));
  const [trial, ...spared] = apps;
  for (const app of spared) expect(stampedSources(await held(ns, app, 'halted'))).toEqual([]);
  expect(await Promise.all(apps.map((app) => latestRevision(ns, app)))).toEqual([2, 1, 1, 1]);

  await ns.apply(config((value = 'fixed')));
  await expectRevision(ns, [trial], 3);
  await expectRevision(ns, spared, 2);
});

it('pods that outlive a failed image get the config that came with it, once the image goes back', async ({
  ns,
  kubelet,
}) => {
  kubelet(ns, ({ spec }) => (spec.containers[0].image === 'app:bad' ? 'crash' : 'ready'));
  const app = (image: string) => deployment({ uses, image, replicas: 1, templateAnnotations });
  const deploy = async (image: string, status) => {
    await ns.apply(app(image), { fieldManager: 'Terraform' });
    await eventually(async () => expect((await ns.get(app(image))).status).toMatchObject(status));
  };
  await ns.apply(config(1));
  await deploy('app:1', { availableReplicas: 1 });
  await ns.apply(config(2));
  await deploy('app:bad', { replicas: 2, updatedReplicas: 1 });
  await deploy('app:1', { replicas: 1 });
  await expectControllerToRoll(ns, [app('app:1')], 4);
});

const TYPED_KINDS = { Deployment: 'deployment', StatefulSet: 'stateful_set', DaemonSet: 'daemon_set' };

function typed(ns, { kind, metadata: { name } }, { image, more }) {
  return `resource "kubernetes_${TYPED_KINDS[kind]}_v1" "${name}" {
    metadata {
      name      = "${name}"
      namespace = "${ns.name}"
    }
    spec {
      ${kind === 'DaemonSet' ? '' : 'replicas = 0'}
      ${kind === 'StatefulSet' ? 'service_name = "app"' : ''}
      selector { match_labels = { app = "${name}" } }
      template {
        metadata { labels = { app = "${name}" } }
        spec {
          container {
            name  = "app"
            image = "${image}"
            env_from {
              config_map_ref { name = "config" }
            }
          }
        }
      }
    }
    wait_for_rollout = false
    depends_on = [kubernetes_config_map_v1.config]
    ${more}
  }`;
}

it(
  'the typed resources roll once for each change, and the line in the finding cleans their plans',
  { timeout: 200_000 },
  async ({ ns }) => {
    const named = (suffix: string) => KINDS.map((kind) => workload(kind, { name: kind.toLowerCase() + suffix }));
    const [bare, setUp] = [named(''), named('-set-up')];
    const byKey = deployment({ name: 'by-key' });
    const project = (value: number, image: string, line: string) => [
      `resource "kubernetes_config_map_v1" "config" {
      metadata {
        name      = "config"
        namespace = "${ns.name}"
      }
      data = { value = "${value}" }
    }`,
      ...bare.map((app) => typed(ns, app, { image, more: '' })),
      ...setUp.map((app) => typed(ns, app, { image, more: line })),
      typed(ns, byKey, {
        image,
        more: line.replace('annotations] }', 'annotations["configmap.restamp.dev/config"]] }'),
      }),
    ];
    const all = [...bare, ...setUp, byKey];
    const tofu = await openTofu(ns);

    await tofu.apply(project(1, 'app:1', ''));
    await expectRevision(ns, all, 1);
    const { stdout } = await restampCommand(ns, ['status', 'deployment/deployment', '--output', 'json']);
    const { findings } = JSON.parse(stdout);
    const line = findings.find(({ code }) => code === 'permanent-diff').fix.replace(/^add /, '');

    await tofu.apply(project(2, 'app:2', line));
    await expectRevision(ns, all, 2);

    await tofu.apply(project(3, 'app:2', line));
    await expectControllerToRoll(ns, all, 3);

    expect(await tofu.apply(project(3, 'app:2', line))).toEqual([
      'kubernetes_daemon_set_v1.daemonset',
      'kubernetes_deployment_v1.deployment',
      'kubernetes_stateful_set_v1.statefulset',
    ]);
    await expectRevision(ns, all, 3);
  },
);
