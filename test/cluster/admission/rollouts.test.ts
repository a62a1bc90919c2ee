import { describe, expect } from 'vitest';
import { DRY_RUN } from '../support/api.ts';
import {
  base64,
  configMap,
  cronJob,
  deployment,
  envFrom,
  envKey,
  job,
  KINDS,
  projected,
  secret,
  unmounted,
  volume,
  workload,
} from '../support/builders.ts';
import { changedStamps, codesOf, STAMP, stampedSources, stampsOf, stateOf, warningText } from '../support/readings.ts';
import { WEBHOOK_ONLY, withRestamp } from '../support/suite.ts';

const it = withRestamp(WEBHOOK_ONLY);
const config = (level, fields?) => configMap('config', { level }, fields);
const login = (password) => secret('login', { password });
const uses = [envFrom('configmap/config')];

describe.concurrent.each(KINDS)('a %s', (kind) => {
  const app = (options?) => workload(kind, { uses, ...options });

  it('created after its config is stamped from the start, in one revision', async ({ ns }) => {
    const reply = await ns.applyAll(config('info'), app());
    expect(stampsOf(reply.object)).toEqual({ 'configmap/config': expect.stringMatching(STAMP) });
    expect(stateOf(reply.object)).toBeUndefined();
    expect(reply.warnings).toEqual([]);
    expect(await ns.revisions(app())).toHaveLength(1);
  });

  it('rolls once when three sources change before it is applied', async ({ ns }) => {
    const three = app({ uses: [...uses, envKey('secret/login', 'password'), volume('configmap/files')] });
    const sources = (value) => [config(value), login(value), configMap('files', { file: value })];
    const before = await ns.deploy(...sources('first'), three);
    const after = await ns.deploy(...sources('second'), three);
    expect(changedStamps(before.object, after.object)).toEqual(['configmap/config', 'configmap/files', 'secret/login']);
    await ns.apply(three);
    expect(await ns.revisions(three)).toHaveLength(2);
  });

  it('is not written to when a GitOps tool re-applies it', async ({ ns }) => {
    const first = await ns.deploy(config('info'), app());
    const again = await ns.applyAll(config('info'), app());
    expect(again.object.metadata.generation).toBe(first.object.metadata.generation);
    expect(again.object.spec).toEqual(first.object.spec);
  });

  it('gets the same patch in a dry run as in the real write', async ({ ns }) => {
    const first = await ns.deploy(config('info'), app());
    await ns.apply(config('debug'));
    const dry = await ns.apply(app(), DRY_RUN);
    expect(changedStamps(first.object, dry.object)).toEqual(['configmap/config']);
    expect(changedStamps(first.object, await ns.get(app()))).toEqual([]);

    const real = await ns.apply(app());
    expect(real.object.spec).toEqual(dry.object.spec);
    expect(real.object.metadata.annotations).toEqual(dry.object.metadata.annotations);
  });

  it('does not roll when an operator rewrites it without our annotations', async ({ ns }) => {
    const first = await ns.deploy(config('info'), app());
    for (let round = 0; round < 3; round++) {
      expect((await ns.replace(app())).object.spec).toEqual(first.object.spec);
    }
    expect(await ns.revisions(app())).toHaveLength(1);
  });

  it('needs no rollout when a required Secret appears late, and rolls at its first change', async ({ ns }) => {
    const waiting = app({ uses: [envFrom('secret/login')], replicas: 1 });
    const created = await ns.deploy(waiting);
    expect(warningText(created, 'missing-source')).toContain('login');
    expect(stateOf(created.object).base).toEqual({ 'secret/login': 'waiting' });

    expect(codesOf(await ns.applyAll(login('first'), waiting))).toEqual([]);
    expect(await ns.revisions(waiting)).toHaveLength(1);

    await ns.applyAll(login('second'), waiting);
    expect(await ns.revisions(waiting)).toHaveLength(2);
  });

  it('rolls for a deleted and recreated source only if its data differs', async ({ ns }) => {
    await ns.deploy(config('info'), app());
    for (const [level, revisions] of [
      ['info', 1],
      ['debug', 2],
    ]) {
      await ns.delete(config());
      expect(codesOf(await ns.deploy(app()))).toContain('missing-source');
      await ns.applyAll(config(level), app());
      expect(await ns.revisions(app())).toHaveLength(revisions);
    }
  });

  it('does not roll for one source while a key of another is missing, and catches up after', async ({ ns }) => {
    const both = app({ uses: [...uses, envKey('secret/login', 'password')] });
    const first = await ns.deploy(config('info'), login('first'), both);
    await ns.replace(secret('login', { renamed: 'first' }));

    const broken = await ns.applyAll(config('debug'), both);
    expect(warningText(broken, 'missing-key')).toContain('password');
    expect(changedStamps(first.object, broken.object)).toEqual([]);

    await ns.replace(login('first'));
    expect(changedStamps(first.object, (await ns.apply(both)).object)).toEqual(['configmap/config']);
    expect(await ns.revisions(both)).toHaveLength(2);
  });

  it('does not roll for an unused key, a label or an annotation of its source', async ({ ns }) => {
    const narrow = app({ uses: [envKey('configmap/config', 'level')] });
    await ns.deploy(configMap('config', { level: 'info', unused: '1' }), narrow);
    const metadata = { labels: { team: 'a' }, annotations: { note: 'b' } };
    await ns.applyAll(configMap('config', { unused: '2', added: '3', level: 'info' }, { metadata }), narrow);
    expect(await ns.revisions(narrow)).toHaveLength(1);
  });

  it('rolls for config in an init container, a projected volume and binaryData', async ({ ns }) => {
    const binary = (byte) => configMap('binary', {}, { binaryData: { blob: base64(Buffer.from([byte])) } });
    const all = app({ initUses: uses, uses: [projected('secret/login'), volume('configmap/binary')] });
    // Neither byte is UTF-8, so as text they would be the same.
    const before = await ns.deploy(config('info'), login('first'), binary(0xfe), all);
    const after = await ns.deploy(config('debug'), login('second'), binary(0xff), all);
    expect(changedStamps(before.object, after.object)).toEqual([
      'configmap/binary',
      'configmap/config',
      'secret/login',
    ]);
    expect(await ns.revisions(all)).toHaveLength(2);
  });
});

describe.concurrent('what a container consumes', () => {
  const items = [{ key: 'a', path: 'conf/a.txt' }];

  it.for([
    ['env from one key', envKey('configmap/two', 'a'), ['a']],
    ['envFrom', envFrom('configmap/two'), ['a', 'b']],
    ['a directory mount', volume('configmap/two'), ['a', 'b']],
    ['a directory mount with items', volume('configmap/two', { items }), ['a']],
    ['a subPath that names a key', volume('configmap/two', { subPath: 'b' }), ['b']],
    ['a subPath that names a folder of items', volume('configmap/two', { items, subPath: 'conf' }), ['a']],
    ['a subPathExpr', volume('configmap/two', { subPathExpr: '$(FILE)' }), ['a', 'b']],
    ['a volume that nothing mounts', unmounted('configmap/two'), []],
  ])('with %s decides which keys roll it', async ([, use, consumed], { ns }) => {
    const app = deployment({ uses: [use] });
    let previous = await ns.applyAll(configMap('two', { a: '1', b: '1' }), app);
    const rolledFor = [];
    for (const key of ['a', 'b']) {
      await ns.patch(configMap('two'), { data: { [key]: '2' } });
      const reply = await ns.apply(app);
      if (changedStamps(previous.object, reply.object).length > 0) rolledFor.push(key);
      previous = reply;
    }
    expect(rolledFor).toEqual(consumed);
  });

  it('counts an optional source that appears or disappears as a change, with no warning', async ({ ns }) => {
    const app = deployment({ uses: [envFrom('configmap/config', { optional: true })] });
    const absent = await ns.apply(app);
    const present = await ns.applyAll(config('info'), app);
    await ns.delete(config());
    const gone = await ns.apply(app);
    expect(changedStamps(absent.object, present.object)).toEqual(['configmap/config']);
    expect(stampsOf(gone.object)).toEqual(stampsOf(absent.object));
    expect([absent, present, gone].flatMap(codesOf)).toEqual([]);
  });

  it("leaves out the cluster's CA bundle", async ({ ns }) => {
    const app = deployment({ uses: [...uses, volume('configmap/kube-root-ca.crt')] });
    const reply = await ns.applyAll(config('info'), app);
    expect(stampedSources(reply.object)).toEqual(['configmap/config']);
    expect(codesOf(reply)).toEqual([]);
  });

  it('drops the stamp of a source that is no longer used', async ({ ns }) => {
    await ns.applyAll(config('info'), login('first'), deployment({ uses: [...uses, envFrom('secret/login')] }));
    expect(stampedSources((await ns.apply(deployment({ uses }))).object)).toEqual(['configmap/config']);
  });
});

it('scaling restarts nothing', async ({ ns }) => {
  const app = deployment({ uses });
  await ns.deploy(config('info'), app);
  await ns.apply(deployment({ uses, replicas: 1 }));
  await ns.send('PATCH', `${ns.path(app)}/scale`, { spec: { replicas: 0 } }, 'application/merge-patch+json');
  expect(await ns.revisions(app)).toHaveLength(1);
});

it("a workload keeps every field that its author wrote, and gains only Restamp's annotations", async ({ ns }) => {
  const app = deployment({ uses, templateAnnotations: { team: 'a' } });
  await ns.create(config('info'));
  const { object: plain } = await ns.unseen.create(app, DRY_RUN);
  const { object: stamped } = await ns.create(app, DRY_RUN);
  plain.spec.template.metadata.annotations['configmap.restamp.dev/config'] = expect.stringMatching(STAMP);
  expect(stamped.spec).toEqual(plain.spec);
  expect(stamped.metadata.annotations).toEqual(plain.metadata.annotations);
  expect(stamped.metadata.labels).toEqual(plain.metadata.labels);
});

it('Jobs and CronJobs get findings but no stamps, and a config change starts no Job', async ({ ns }) => {
  const batch = { uses: [...uses, envFrom('secret/absent')] };
  await ns.create(config('info'));
  const replies = [await ns.create(job(batch), DRY_RUN), await ns.apply(cronJob(batch))];
  replies.push(await ns.applyAll(config('debug'), cronJob(batch)));
  for (const reply of replies) {
    expect(codesOf(reply)).toEqual(['missing-source']);
    expect(JSON.stringify(reply.object)).not.toContain('restamp.dev');
  }
  expect(await ns.list(job(batch))).toEqual([]);
});
