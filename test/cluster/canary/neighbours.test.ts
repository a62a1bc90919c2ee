import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, describe, expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { cluster } from '../support/api.ts';
import { configMap } from '../support/builders.ts';
import {
  accept,
  CANARIES,
  canary,
  DESTINATION_RULE,
  destinationRule,
  HTTP_ROUTE,
  httpRoute,
  imageOf,
  installCanaryCrds,
  promote,
  reaches,
  service,
  shareOf,
  stable,
  SUCCEEDED,
  VIRTUAL_SERVICE,
  virtualService,
  WAITS,
} from '../support/canaries.ts';
import { helm, kubectl } from '../support/clients.ts';
import { eventually } from '../support/eventually.ts';
import { KUBELET } from '../support/kubelet.ts';
import { held } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp(CANARIES, KUBELET);

beforeAll(() => installCanaryCrds(VIRTUAL_SERVICE, DESTINATION_RULE, HTTP_ROUTE));

const accepting = (ns, route) => () => route?.kind === 'HTTPRoute' && accept(ns, route);

const ROUTES = [
  { route: virtualService(), spec: { istioVirtualServiceName: 'route' }, rest: [service(), destinationRule()] },
  { route: httpRoute(), spec: { httpRouteName: 'route' }, rest: [service()] },
  {
    route: service(),
    spec: { serviceName: 'app', strategy: 'BlueGreen', steps: [{ weight: 100, ...WAITS }] },
    rest: [],
  },
];

describe.concurrent.each([3, 4])('Helm %i', (major) => {
  it.for(ROUTES)(
    'upgrades a $route.kind during and after a release',
    async ({ route, spec, rest }, { ns, kubelet }) => {
      kubelet(ns);
      const release = canary({ ...spec, promotion: 'WaitForGit' });
      const file = join(cluster.dir, `${ns.name}.json`);
      const upgrade = async (revision: string, image = 'app:1') => {
        const edited = { ...route, metadata: { ...route.metadata, labels: { revision } } };
        await writeFile(file, JSON.stringify({ objects: [...rest, edited, stable({ image }), release] }));
        await helm(major, ns, ['upgrade', '--install', 'app', 'test/fixtures/routed-chart', `--values=${file}`]);
        return ns.get(route);
      };
      await upgrade('first');
      const { weight } = await reaches(ns, release, { phase: 'Paused' }, accepting(ns, route));
      const during = await upgrade('second');
      expect([during.metadata.labels.revision, shareOf(during)]).toEqual(['second', release.spec.steps[0].weight]);
      await reaches(ns, release, { phase: 'Paused', weight }, accepting(ns, route));

      await promote(ns);
      await reaches(ns, release, { reason: 'WaitingForGit' });
      await upgrade('third', 'app:2');
      await reaches(ns, release, SUCCEEDED, accepting(ns, route));
      expect(shareOf(await upgrade('fourth', 'app:2'))).toBe(0);
      expect(await ns.revisions(stable())).toHaveLength(2);
    },
  );
});

it.for(['replica-ratio', 'blue-green', 'gateway', 'istio', 'config-change'])(
  'the example %s runs to its first pause, and on',
  async (example, { ns, kubelet }) => {
    kubelet(ns);
    const file = `examples/canary/${example}.yaml`;
    const objects = parseAllDocuments(await readFile(file, 'utf8')).map((document) => document.toJS());
    const [app, route, release] = ['Deployment', 'HTTPRoute', 'CanaryDeployment'].map((kind) =>
      objects.find((object) => object.kind === kind),
    );
    await kubectl(ns, ['apply', '-f', file]);
    if (release.spec.onConfigChange) {
      await held(ns, app, 'canary');
      await ns.apply(configMap('guarded', { 'index.html': 'Edited' }));
    }
    await reaches(
      ns,
      release,
      { phase: 'Paused', step: 1, weight: release.spec.steps[0].weight },
      accepting(ns, route),
    );
    await promote(ns, release);
    const next = release.spec.steps.length > 1 ? { phase: 'Paused', step: 2 } : SUCCEEDED;
    await reaches(ns, release, next, accepting(ns, route));
    await eventually(async () => expect(imageOf(await ns.get(app))).toBe('nginx:1.26-alpine'));
  },
);
