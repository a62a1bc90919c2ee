import { beforeAll, describe, expect } from 'vitest';
import { configMap, envKey, secret, volume } from '../cluster/support/builders.ts';
import { kubectl } from '../cluster/support/clients.ts';
import { allAnswer, app, ask, crashingOn, DRAINING, expose } from './support/app.ts';
import { installRestamp, uninstallRestamp } from './support/chart.ts';
import { exec, lifetimesOf, patiently, rolledOut } from './support/pods.ts';
import { it } from './support/suite.ts';
import { trafficDuring } from './support/traffic.ts';

const config = (level: string) => configMap('config', { level });
const LEVEL = envKey('configmap/config', 'level');

/** Deletes a one-replica workload's pod, and returns the next once it answers `expected`. */
async function replacePod(ns, manifest, { metadata }, expected: string) {
  await kubectl(ns, ['delete', 'pod', metadata.name]);
  const [pod] = await allAnswer(ns, manifest, '/env/VALUE_0', expected);
  return pod;
}

beforeAll(async () => {
  await installRestamp({ pinning: { enabled: true } });
});

describe.concurrent('a pinned workload', () => {
  it('reads the old values inside the container after an undo, and so does a replacement pod', async ({ ns }) => {
    const uses = [
      LEVEL,
      volume('configmap/config'),
      volume('secret/db', { subPath: 'password' }),
      envKey('secret/db', 'password'),
    ];
    const manifest = app({ uses, settings: { pin: 'all', mode: 'on-apply' } });
    const read = (pod) => exec(ns, pod, 'sh', '-c', 'echo $VALUE_0 $(cat /etc/1/level) $(cat /etc/2) $VALUE_3');
    for (const value of ['old', 'new']) {
      await ns.deploy(config(value), secret('db', { password: `${value}-password` }), manifest);
      const [pod] = await allAnswer(ns, manifest, '/env/VALUE_0', value);
      expect(await read(pod)).toBe(`${value} ${value} ${value}-password ${value}-password\n`);
    }

    await kubectl(ns, ['rollout', 'undo', 'deployment/app']);
    const [undone] = await allAnswer(ns, manifest, '/env/VALUE_0', 'old');
    expect(await read(undone)).toBe('old old old-password old-password\n');
    expect(await read(await replacePod(ns, manifest, undone, 'old'))).toBe('old old old-password old-password\n');
    expect((await ns.get(config(''))).data).toEqual({ level: 'new' });
  });

  it.for(['Deployment', 'StatefulSet'])(
    'rolls a crashing config back while its Service keeps answering: %s',
    async (kind, { ns }) => {
      const settings = { pin: 'configmaps', 'on-failure': 'rollback' };
      const manifest = crashingOn('bad', app({ kind, replicas: 2, uses: [LEVEL], settings, container: DRAINING }));
      await ns.deploy(config('good'), manifest);
      await allAnswer(ns, manifest, '/env/VALUE_0', 'good');
      const address = await expose(ns, manifest);

      const { answers, failures } = await trafficDuring(
        () => ask(address, '/env/VALUE_0'),
        async () => {
          await ns.apply(config('bad'));
          await patiently(async () =>
            expect((await ns.events(manifest)).map(({ reason }) => reason)).toContain('ConfigRolledBack'),
          );
          await allAnswer(ns, manifest, '/env/VALUE_0', 'good');
        },
      );
      expect(failures).toEqual([]);
      expect(new Set(answers)).toEqual(new Set(['good']));
      expect(await ns.revisions(manifest)).toHaveLength(2);
    },
  );
});

it('removing Restamp restarts no pinned pod, and new ones start on the live source', async ({ ns }) => {
  const manifest = app({ uses: [LEVEL], settings: { pin: 'configmaps', hold: 'true' } });
  await ns.deploy(config('pinned'), manifest);
  const before = await allAnswer(ns, manifest, '/env/VALUE_0', 'pinned');
  await ns.apply(config('live'));

  await uninstallRestamp();
  expect(lifetimesOf(await rolledOut(ns, manifest))).toEqual(lifetimesOf(before));
  await replacePod(ns, manifest, before[0], 'live');
});
