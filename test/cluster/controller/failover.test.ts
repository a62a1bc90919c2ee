import { expect } from 'vitest';
import { deployment, envFrom, KINDS, secret, workload } from '../support/builders.ts';
import {
  config,
  expectSameTemplate,
  laterChangeRolls,
  login,
  rolled,
  USES_CONFIG as uses,
} from '../support/convergence.ts';
import { eventually } from '../support/eventually.ts';
import { withRestamp } from '../support/suite.ts';

const it = withRestamp({ namespaces: 1, args: ['--settle', '300ms'] });
const SHORT_LEASE = { replicas: 2, args: ['--lease-duration', '4s'] };
const CONTROLLER_ROLLED = /^restamp_rollouts_total\{trigger="controller"\} [1-9]/m;

it('a change during which the leader is killed rolls once', async ({ install }) => {
  const { restamp, ns } = await install(SHORT_LEASE);
  const { leader } = await restamp.roles();
  const app = deployment({ uses });
  await ns.deploy(config('info'), app);
  await ns.apply(config('debug'));
  await leader.kill();
  await ns.converged(app);
  await laterChangeRolls(ns);
  expect(await ns.revisions(app)).toHaveLength(2);
});

it('a leader that was frozen past its Lease writes nothing when it wakes', async ({ install }) => {
  const { restamp, ns } = await install(SHORT_LEASE);
  const { leader, standby } = await restamp.roles();
  const app = deployment({ uses });
  await ns.deploy(config('info'), app);
  leader.freeze();
  await ns.apply(config('debug'));
  await ns.converged(app);
  // Kubernetes skips the ReplicaSet of a template that the next edit replaces too soon.
  await ns.revisions(app);
  await ns.apply(config('trace'));
  leader.thaw();
  await ns.converged(app);
  await laterChangeRolls(ns);
  expect([leader.leads(), standby.leads()]).toEqual([false, true]);
  expect(await standby.metrics()).toMatch(CONTROLLER_ROLLED);
  expect(await leader.metrics()).not.toMatch(CONTROLLER_ROLLED);
  expect(await ns.revisions(app)).toHaveLength(3);
});

it('SIGTERM gives the Lease up, and the other replica carries on', async ({ install, onTestFinished }) => {
  const { restamp, ns } = await install({ replicas: 2 });
  const { leader } = await restamp.roles();
  const leases = await restamp.system.record({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' });
  onTestFinished(() => leases.stop());
  const { object } = await ns.deploy(config('info'), deployment({ uses }));
  await ns.apply(config('debug'));
  expect(await leader.stop()).toBe(0);
  await eventually(() => expect(leases.versions.filter(({ spec }) => !spec.holderIdentity)).toHaveLength(1));
  await rolled(ns, object);
  await laterChangeRolls(ns);
  expect(await ns.revisions(object)).toHaveLength(2);
});

it('a restart rolls what changed meanwhile or was still settling, once, and nothing else', async ({ install }) => {
  const { restamp, ns } = await install();
  const changing = KINDS.map((kind) => workload(kind, { uses }));
  const settling = deployment({ name: 'settling', uses: [envFrom('secret/login')], settings: { settle: '2s' } });
  const idle = deployment({ name: 'idle', uses: [envFrom('secret/idle')] });
  await ns.applyAll(config('info'), login('first'), secret('idle', { password: 'same' }));
  for (const app of [...changing, settling]) await ns.deploy(app);
  const { object } = await ns.deploy(idle);
  await ns.apply(login('second'));
  await restamp.stop();
  await ns.apply(config('debug'));
  await restamp.start();

  for (const app of [...changing, settling]) {
    expect((await ns.converged(app)).spec.paused).toBeUndefined();
    expect(await ns.revisions(app)).toHaveLength(2);
  }
  await expectSameTemplate(ns, object);
});
