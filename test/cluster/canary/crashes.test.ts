import { beforeAll, expect } from 'vitest';
import {
  abortedFor,
  CANARIES,
  canary,
  DEPLOYMENT,
  DESTINATION_RULE,
  destinationRule,
  imageOf,
  installCanaryCrds,
  namesOf,
  reaches,
  service,
  stable,
  SUCCEEDED,
  VIRTUAL_SERVICE,
  virtualService,
  WAITS,
  watchTraffic,
} from '../support/canaries.ts';
import { eventually } from '../support/eventually.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { KUBELET } from '../support/kubelet.ts';
import { PINNED, runsOn } from '../support/pins.ts';
import { stateOf } from '../support/readings.ts';
import { Replica } from '../support/replica.ts';
import { LEASE } from '../support/restamp.ts';
import { config, held, running } from '../support/rollouts.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp({ ...CANARIES, namespaces: 3 }, KUBELET);

beforeAll(() => installCanaryCrds(VIRTUAL_SERVICE, DESTINATION_RULE));

const ISTIO = { istioVirtualServiceName: 'route', drainSeconds: 1, steps: [{ weight: 30, pause: { seconds: 1 } }] };
const POLICY = { ...ISTIO, canary: undefined, onConfigChange: true };

it('releases end as they would have, with the controller killed after every decision', async ({
  install,
  kubelet,
  onTestFinished,
}) => {
  const proxy = await startFaultProxy();
  const { restamp, ns: image } = await install({ via: proxy, args: ['--no-controller'] });
  const [edit, broken] = [await restamp.sandbox(), await restamp.sandbox()];
  const all = [image, edit, broken];
  const [, , node] = all.map((ns) => kubelet(ns));
  let controller = new Replica([...restamp.flags(), ...CANARIES.args]);
  onTestFinished(async () => {
    await controller.kill();
    proxy.close();
    await Promise.all([edit.empty(), broken.empty()]);
  });
  const shares = await Promise.all(
    all.map(async (ns) => {
      await ns.applyAll(service(), destinationRule(), virtualService(), config('old'));
      await running(ns, stable(PINNED));
      return watchTraffic(ns, virtualService());
    }),
  );
  await edit.apply(canary(POLICY));
  await broken.apply(canary({ ...POLICY, steps: [{ weight: 30, ...WAITS }] }));
  for (const ns of [edit, broken]) await reaches(ns, canary(), { phase: 'Idle' });

  // A process may store one decision per release. Its later writes are refused, so it dies before it acts on it.
  const [decided, stored] = [new Set(), new Set()];
  const sandboxOf = (url) => all.find(({ name }) => url.includes(`/${name}/`));
  proxy.fault = ({ method, url }) => {
    const ns = sandboxOf(url);
    if (method === 'GET' || !/canarydeployments|virtualservices|deployments/.test(url)) return undefined;
    if (decided.has(ns)) return 503;
    if (url.includes('/release/status')) decided.add(ns);
    return undefined;
  };
  // Until the API server has answered, the kill and the test's own read could overtake the write.
  proxy.delay = ({ method, url }) => {
    if (method !== 'GET' && url.includes('/release/status')) stored.add(sandboxOf(url));
    return 0;
  };
  await Promise.all([image.apply(canary(ISTIO)), edit.apply(config('new')), broken.apply(config('new'))]);

  const killedIn = new Set();
  const statusOf = async (ns) => (await ns.get(canary())).status ?? {};
  const hasEnded = ({ phase, release }) => !release && ['Succeeded', 'Aborted'].includes(phase);
  for (let going = all; going.length > 0;) {
    await eventually(() =>
      expect(
        going.filter((ns) => !stored.has(ns)),
        controller.logs(),
      ).toEqual([]),
    );
    await controller.kill();
    const statuses = await Promise.all(all.map(statusOf));
    for (const { phase, release } of statuses) killedIn.add(`${phase} ${release?.stage ?? ''}`.trim());
    if (statuses[2].phase === 'Paused')
      node.fate = (pod) => (pod.metadata.labels['run-type'] === 'canary' ? 'crash' : 'ready');
    going = all.filter((_, index) => !hasEnded(statuses[index]));
    decided.clear();
    stored.clear();
    // Spares the wait for the Lease to run out.
    await restamp.system.delete(LEASE);
    controller = new Replica([...restamp.flags(), ...CANARIES.args]);
  }
  proxy.fault = () => undefined;

  const closing = ['returning', 'draining', 'removing'];
  expect([...killedIn]).toEqual(
    expect.arrayContaining([
      'Progressing stepping',
      'Paused stepping',
      ...['promoting', 'rolling', ...closing].map((stage) => `Promoting ${stage}`),
      ...closing.map((stage) => `Aborted ${stage}`),
    ]),
  );
  await Promise.all([image, edit].map((ns) => reaches(ns, canary(), SUCCEEDED)));
  await reaches(broken, canary(), abortedFor('CanaryRestarted'));
  for (const seen of shares) expect(await seen()).toEqual([0, 30, 0]);
  for (const ns of all) expect(await namesOf(ns, DEPLOYMENT)).toEqual(['app']);
  expect(imageOf(await image.get(stable()))).toBe('app:2');
  await runsOn(edit, stable(), 'new');
  await runsOn(broken, stable(), 'old');
  expect(stateOf(await held(broken, stable(), 'canary')).rejected).toHaveProperty(['configmap/config']);
  expect(await Promise.all(all.map(async (ns) => (await ns.revisions(stable())).length))).toEqual([2, 2, 1]);
});
