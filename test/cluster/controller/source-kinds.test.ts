import { expect } from 'vitest';
import { DRY_RUN } from '../support/api.ts';
import { configMap, deployment, envFrom, secret } from '../support/builders.ts';
import { restampCommand } from '../support/clients.ts';
import { expectSameTemplate, rolled } from '../support/convergence.ts';
import { admittedPod, PINNING, sourceOf } from '../support/pins.ts';
import { stampedSources } from '../support/readings.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp(PINNING);

it("with only ConfigMaps followed, the chart's permissions hold no Secret, and suffice", async ({ install }) => {
  const { restamp, ns } = await install();
  const app = deployment({ uses: [envFrom('secret/db'), envFrom('configmap/config')], settings: { pin: 'all' } });
  const { object: before } = await ns.deploy(secret('db', { value: 'a' }), configMap('config', { value: 'a' }), app);
  expect(sourceOf(await admittedPod(ns, app)).metadata.name).toMatch(/^restamp-db-/);

  await restamp.stop();
  await restamp.access.grant(undefined, { ...PINNING.values, sourceKinds: ['configmap'] });
  for (const verb of ['get', 'list', 'watch', 'create', 'delete'])
    await restamp.access.untilAllowed(false, { verb, resource: 'secrets', namespace: ns.name });
  const flag = ['--source-kinds', 'configmap'];
  await restamp.start({ args: [...PINNING.args, ...flag] });

  await ns.apply(secret('db', { value: 'b' }));
  const { warnings } = await ns.apply(app);
  expect(warnings).toEqual([
    expect.stringMatching(/^\[cannot-pin] secret\/db.*stays live/),
    expect.stringMatching(/^\[frozen-env] secret\/db/),
  ]);
  await expectSameTemplate(ns, before);
  expect(sourceOf(await admittedPod(ns, app)).metadata.name).toBe('db');
  const lacking = await ns.create(deployment({ name: 'lacking', uses: [envFrom('secret/gone')] }), DRY_RUN);
  expect(lacking.warnings).toEqual([expect.stringMatching(/^\[frozen-env]/)]);
  const { stdout } = await restampCommand(ns, ['audit', '--output=json', ...flag]).catch((error) => error);
  expect(JSON.parse(stdout).workloads[0].sources).toMatchObject([{ onChange: 'nothing' }, { onChange: 'rolls' }]);

  await ns.apply(configMap('config', { value: 'b' }));
  expect(stampedSources(await rolled(ns, before))).toEqual(['configmap/config']);
  expect(restamp.replicas[0].logs()).not.toMatch(/forbidden|unchecked/i);
});
