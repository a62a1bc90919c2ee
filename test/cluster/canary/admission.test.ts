import { beforeAll, expect } from 'vitest';
import { Api, DRY_RUN } from '../support/api.ts';
import { resource } from '../support/builders.ts';
import { CANARIES, canary, installCanaryCrds } from '../support/canaries.ts';
import { restampCommand } from '../support/clients.ts';
import { eventually, failureOf } from '../support/eventually.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp({ ...CANARIES, args: ['--no-controller'] });

beforeAll(() => installCanaryCrds());

it('rejects bad weights and conflicting fields, and names the cause', async ({ ns }) => {
  const blueGreen = { strategy: 'BlueGreen', serviceName: 'app' };
  for (const [spec, cause] of [
    [{ steps: [{ weight: 101 }] }, 'less than or equal to 100'],
    [{ steps: [{ weight: -1 }] }, 'greater than or equal to 0'],
    [{ steps: [{ weight: 1.5 }] }, 'integer'],
    [{ steps: [{ weight: 50 }, { weight: 10 }] }, 'must not go down'],
    [{ steps: [{ weight: 5, pause: { seconds: -1 } }] }, 'greater than or equal to 0'],
    [{ steps: undefined }, 'needs steps'],
    [{ httpRouteName: 'a', istioVirtualServiceName: 'b' }, 'at most one of'],
    [{ httpRouteName: 'a', serviceName: 'b' }, 'at most one of'],
    [{ httpRouteName: '../a' }, 'should match'],
    [{ canary: undefined }, 'nothing to release'],
    [{ canary: 'registry.test/app:2' }, 'should match'],
    [blueGreen, 'switches once'],
    [{ ...blueGreen, serviceName: undefined, steps: undefined }, 'BlueGreen needs'],
    [{ analysis: { query: 'up' } }, 'give min, max or both'],
    [{ analysis: { query: 'up', min: 2, max: 1.5 } }, 'min is above max'],
  ]) {
    await expect(ns.create(canary(spec), DRY_RUN), cause).rejects.toThrow(cause);
  }
  await expect(ns.create(canary({}, 'a'.repeat(64)), DRY_RUN)).rejects.toThrow('at most 63');
  await ns.create(canary({ canary: `2@sha256:${'a'.repeat(64)}`, analysis: { query: 'up', min: 0.5, max: 1 } }));
  await expect(ns.apply(canary({ appName: 'other' }))).rejects.toThrow('appName cannot change');
});

/** Lets the user `author` write CanaryDeployments and do what `rules` add. */
async function authorWith(ns, ...rules) {
  const rbac = (kind, fields) => resource('rbac.authorization.k8s.io/v1', kind, 'author', fields);
  await ns.applyAll(
    rbac('Role', { rules: [{ apiGroups: ['restamp.dev'], resources: ['canarydeployments'], verbs: ['*'] }, ...rules] }),
    rbac('RoleBinding', {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'author' },
      subjects: [{ kind: 'Group', name: 'authors' }],
    }),
  );
  return new Api(ns.name, { 'impersonate-user': 'author', 'impersonate-group': 'authors' });
}

const mayUpdate = (group, plural, name) => ({
  apiGroups: [group],
  resources: [plural],
  resourceNames: [name],
  verbs: ['update'],
});
const refused = (write, cause) => eventually(async () => expect(await failureOf(write())).toMatch(cause));

it('gives its author no power over a Deployment or route that they may not update', async ({ ns }) => {
  const release = canary({ httpRouteName: 'route' });
  const app = mayUpdate('apps', 'deployments', 'app');
  const author = await authorWith(ns);
  await refused(() => author.create(release), 'you may not update deployments/app');
  await authorWith(ns, app);
  await refused(() => author.create(release), 'you may not update httproutes/route');
  await authorWith(ns, app, mayUpdate('gateway.networking.k8s.io', 'httproutes', 'route'));
  await eventually(() => author.create(release));

  await authorWith(ns);
  await refused(() => author.patch(release, { spec: { canary: '3' } }, DRY_RUN), 'you may not update');
  await expect(author.annotate(release, { 'restamp.dev/promote': 'any/1' })).rejects.toThrow('you may not update');
  await author.annotate(release, { note: 'asks for nothing' });
});

it('checks the author in a namespace with the exclude label too', async ({ sandbox }) => {
  const author = await authorWith(await sandbox({ labels: { 'restamp.dev/exclude': 'true' } }));
  await refused(() => author.create(canary()), 'you may not update deployments/app');
});

it('refuses new wishes while Restamp is down, but nothing else', async ({ install }) => {
  const { restamp, ns } = await install();
  await ns.create(canary());
  await restamp.stop();
  await expect(ns.create(canary({}, 'another'))).rejects.toThrow('canaries.restamp.dev');
  await expect(ns.apply(canary({ canary: '3' }))).rejects.toThrow('canaries.restamp.dev');
  await ns.apply(canary());
  await ns.delete(canary());
});

it('tells of a name that it cannot steer', async ({ ns }) => {
  for (const [name, cause] of [
    ['absent', 'canarydeployment/absent not found'],
    ['../x', 'is not the name'],
  ]) {
    await expect(restampCommand(ns, ['abort', name])).rejects.toMatchObject({
      code: 2,
      message: expect.stringContaining(cause),
    });
  }
});
