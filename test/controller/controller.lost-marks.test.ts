import { describe, expect, test } from 'vitest';
import { DB, edited, envFrom, fromBackup } from '../support/builders.ts';
import { config, crashOn, deployment, MINUTE, namespace, password, simulate } from '../support/simulation/index.ts';

const ROLLS_BACK = { 'on-failure': 'rollback' };

describe('a replace that the webhook misses', () => {
  const pinned = deployment('web', { set: { pin: 'configmaps', ...ROLLS_BACK } });

  async function rolledBack(options?) {
    const sim = await simulate(options);
    await sim.deploy(config('good'), pinned);
    sim.fate = crashOn('bad');
    await sim.apply(config('bad'));
    await sim.advance(MINUTE);
    sim.zero();
    return sim;
  }

  test("does not lose an adopted workload's change that waits for a new leader", async () => {
    const sim = await simulate({ replicas: 2 });
    const web = deployment('web');
    await sim.apply(config(1));
    sim.replaceUnseen(web);
    await sim.advance(MINUTE);
    sim.kill();
    await sim.apply(config(2));
    sim.replaceUnseen(web);
    await sim.advance(MINUTE);
    expect([sim.rollouts(web).length, sim.running(web)]).toEqual([1, ['2']]);
  });

  test('leaves a pinned workload on its snapshot, and the rejection in force', async () => {
    const sim = await rolledBack();
    const { template } = sim.get(pinned).spec;
    sim.replaceUnseen(pinned);
    await sim.advance(MINUTE);
    expect(sim.get(pinned).spec.template).toEqual(template);
    expect([sim.running(pinned), sim.events(pinned, 'StampsRestored').length]).toEqual([['good'], 1]);
    await sim.apply(config('fixed'));
    await sim.advance(MINUTE);
    expect(sim.running(pinned)).toEqual(['fixed']);
  });

  test('pins nothing while the revisions cannot be read, and is mended by the next write', async () => {
    const sim = await rolledBack();
    const { template } = sim.get(pinned).spec;
    const allow = sim.refuse(({ resource }) => resource === 'replicasets', 500);
    sim.replaceUnseen(pinned);
    await sim.advance(10);
    expect(await sim.apply(pinned)).toEqual([expect.stringContaining('[unchecked]')]);
    expect(sim.get(pinned).spec.template).toEqual(pinned.spec.template);
    allow();
    await sim.apply(pinned);
    expect(sim.get(pinned).spec.template).toEqual(template);
  });

  test.for([
    ['outside the scope is left as it is when the namespace returns', 'dev', 'bad'],
    ['after the namespace has returned to the scope is taken back', 'prod', 'good'],
  ])('%s', async ([, tierThen, value]) => {
    const sim = await rolledBack({ flags: ['--namespace-selector', 'tier!=dev'] });
    sim.fate = () => 'ready';
    const moveTo = async (tier) => {
      await sim.apply(namespace('shop', { labels: { tier } }));
      await sim.advance(10);
    };
    await moveTo('dev');
    await moveTo(tierThen);
    sim.replaceUnseen(pinned);
    await sim.advance(10);
    await moveTo('prod');
    expect(sim.running(pinned)).toEqual([value]);
  });

  test('is answered less and less often if a tool keeps repeating it', async () => {
    const sim = await rolledBack();
    for (let second = 0; second < MINUTE; second += 3) {
      sim.replaceUnseen(pinned);
      await sim.advance(3);
    }
    expect(sim.requests({ verb: 'patch', resource: 'deployments' }).length).toBeLessThanOrEqual(6);
  });
});

describe('the search for orphans', () => {
  const web = deployment('web');

  test('takes one list for a new workload, and none for an update', async () => {
    const sim = await simulate({ flags: ['--no-controller'], replicas: 0 });
    await sim.start();
    await sim.apply(config(1));
    const readsFor = async (write) => {
      await sim.advance(1);
      sim.zero();
      await write();
      return sim.requests().map(({ verb, resource }) => `${verb} ${resource}`);
    };
    expect(await readsFor(() => sim.apply(web))).toEqual(['get namespaces', 'get configmaps', 'list replicasets']);
    expect(await readsFor(() => sim.apply(web))).toEqual(['get configmaps']);
  });

  test.for([403, 500])('leaves a new workload stamped when it is answered with %i', async (status) => {
    const sim = await simulate();
    sim.refuse(({ resource }) => resource === 'replicasets', status);
    expect(await sim.apply(config(1), web)).toEqual([]);
    expect(sim.get(web).spec.template.metadata.annotations).toHaveProperty(['configmap.restamp.dev/app']);
  });
});

describe('a workload with a pinned Secret that is restored into another namespace', () => {
  const web = deployment('web', { uses: [envFrom(DB)], set: { pin: 'all', ...ROLLS_BACK } });
  const moved = (object) =>
    edited(fromBackup(object), ({ metadata }) => {
      Object.assign(metadata, { namespace: 'copy', labels: { ...object.metadata.labels, ...metadata.labels } });
      for (const field of ['uid', 'resourceVersion', 'generation']) delete metadata[field];
    });
  const copy = moved(web);

  /** The original runs on `good`. Its Secret went through `changes`, and holds `value` in the new namespace. */
  async function restored(value, changes = [], refused = () => false) {
    const sim = await simulate();
    sim.fate = crashOn('bad');
    await sim.deploy(password('good'), web);
    await sim.apply(...changes.map((each) => password(each)));
    await sim.advance(MINUTE);
    const snapshots = sim.list('secrets').filter(({ immutable }) => immutable);
    const allow = sim.refuse(refused, 500);
    await sim.apply(...[...snapshots, password(value), { ...sim.get(web), status: undefined }].map(moved));
    await sim.advance(MINUTE);
    return { sim, allow, seen: () => [sim.rollouts(copy).length, sim.running(copy, 'password')] };
  }

  test('rolls once if the Secret differs there', async () => {
    expect((await restored('other')).seen()).toEqual([1, ['other']]);
  });

  test('keeps rejected content out, and rolls for the fix', async () => {
    const { sim, seen } = await restored('bad', ['bad']);
    expect(seen()).toEqual([0, ['good']]);
    await sim.apply(moved(password('fixed')));
    await sim.advance(MINUTE);
    expect(seen()).toEqual([1, ['fixed']]);
  });

  test('rolls once if the rejected content was put right before the restore', async () => {
    expect((await restored('fixed', ['bad'])).seen()).toEqual([1, ['fixed']]);
  });

  test('does not roll while its snapshot cannot be read', async () => {
    const { sim, allow, seen } = await restored('good', [], ({ name }) => name?.startsWith('restamp-db-'));
    allow();
    await sim.advance(10);
    expect(seen()).toEqual([0, ['good']]);
    expect(sim.reasons(copy)).toContain('Unchecked');
  });

  test('can roll back to its restored snapshot', async () => {
    const { sim, seen } = await restored('good');
    await sim.apply(moved(password('bad')));
    await sim.advance(MINUTE);
    expect(seen()).toEqual([2, ['good']]);
  });

  test("does not trust Velero's label on an object that has the name of a new snapshot", async () => {
    const sim = await simulate();
    await sim.deploy(password('good'), web);
    const [{ metadata, ...snapshot }] = sim.list('secrets').filter(({ immutable }) => immutable);
    await sim.delete(web);
    await sim.delete({ ...snapshot, metadata });
    const { name, annotations } = metadata;
    await sim.apply(fromBackup({ ...snapshot, metadata: { name, annotations }, data: password('forged').data }));
    expect(await sim.apply(web)).toContainEqual(expect.stringContaining('holds something else'));
  });
});
