import { fileURLToPath } from 'node:url';
import { describe, expect } from 'vitest';
import { configMap, deployment, envFrom, KINDS, secret, volume, workload } from '../cluster/support/builders.ts';
import { helm, kubectl } from '../cluster/support/clients.ts';
import { changedStamps, codesOf, STAMP, stampsOf } from '../cluster/support/readings.ts';
import { WEBHOOK_ONLY, withRestamp } from '../cluster/support/suite.ts';

const it = withRestamp(WEBHOOK_ONLY);
const uses = [envFrom('configmap/config')];
const config = (level) => configMap('config', { level });
const everyKind = (options) => KINDS.map((kind) => workload(kind, { name: kind.toLowerCase(), uses, ...options }));

async function revisionCounts(ns) {
  return Promise.all(everyKind().map(async (app) => (await ns.revisions(app)).length));
}

describe.concurrent('kubectl', () => {
  it.for([
    ['client-side', '--server-side=false'],
    ['server-side', '--server-side'],
  ])('%s apply of new config and a new image gives one new revision, and an empty diff', async ([, side], { ns }) => {
    await kubectl(ns, ['apply', side], config('info'), ...everyKind());
    expect(await revisionCounts(ns)).toEqual([1, 1, 1]);

    const upgrade = [config('debug'), ...everyKind({ image: 'app:2' })];
    await kubectl(ns, ['apply', side], ...upgrade);
    expect(await revisionCounts(ns)).toEqual([2, 2, 2]);
    for (const app of everyKind()) {
      expect(stampsOf(await ns.get(app))).toEqual({ 'configmap/config': expect.stringMatching(STAMP) });
      expect(stampsOf(await ns.get(app))).toEqual(await ns.currentStamps(app));
    }

    expect((await kubectl(ns, ['diff', side], ...upgrade)).stdout).toBe('');
    await kubectl(ns, ['apply', side], ...upgrade);
    expect(await revisionCounts(ns)).toEqual([2, 2, 2]);
  });

  it('server-side apply rolls an unchanged manifest whose config changed', async ({ ns }) => {
    await kubectl(ns, ['apply', '--server-side'], config('info'), ...everyKind());
    expect(await revisionCounts(ns)).toEqual([1, 1, 1]);
    await kubectl(ns, ['apply', '--server-side'], config('debug'), ...everyKind());
    expect(await revisionCounts(ns)).toEqual([2, 2, 2]);
  });

  it('diff shows the stamp that an apply would write, and writes nothing', async ({ ns }) => {
    const app = deployment({ uses });
    await ns.create(config('info'));
    await kubectl(ns, ['apply', '--server-side'], app);
    const before = await ns.get(app);
    await ns.replace(config('debug'));

    const diff = await kubectl(ns, ['diff', '--server-side'], app).catch((error) => error);
    const current = (await ns.currentStamps(app))['configmap/config'];
    expect(diff.code).toBe(1);
    expect(diff.stdout).toContain(`+        configmap.restamp.dev/config: ${current}`);
    expect(changedStamps(before, await ns.get(app))).toEqual([]);
  });

  it('replace with the same manifest, which has no stamps, restarts nothing', async ({ ns }) => {
    await ns.create(config('info'));
    const created = await Promise.all(everyKind().map((app) => ns.deploy(app)));
    await kubectl(ns, ['replace'], ...everyKind());
    for (const { object } of created) expect((await ns.get(object)).spec.template).toEqual(object.spec.template);
    expect(await revisionCounts(ns)).toEqual([1, 1, 1]);
  });

  it('rollout restart picks up changed config in the same revision', async ({ ns }) => {
    const app = deployment({ uses });
    await ns.deploy(config('info'), app);
    await ns.apply(config('debug'));
    await kubectl(ns, ['rollout', 'restart', 'deployment/app']);
    expect(stampsOf(await ns.get(app))).toEqual(await ns.currentStamps(app));
    expect(await ns.revisions(app)).toHaveLength(2);
  });

  it('prints the warnings of a write', async ({ ns }) => {
    const app = deployment({ uses: [volume('secret/tls', { subPath: 'tls.crt' })] });
    const reply = await kubectl(ns, ['apply'], secret('tls', { 'tls.crt': 'certificate' }), app);
    expect(codesOf(reply)).toEqual(['subpath-mount']);
  });
});

describe.concurrent('Helm', () => {
  const chart = fileURLToPath(new URL('../fixtures/chart', import.meta.url));
  const app = deployment({ uses: [...uses, envFrom('secret/login')] });
  const release = (major, ns, ...values) =>
    helm(major, ns, ['upgrade', '--install', 'app', chart, ...values.flatMap((value) => ['--set', value])]);

  it.for([3, 4])(
    '%i gives one ReplicaSet for new config and a new image, and none for a repeat',
    async (major, { ns }) => {
      await release(major, ns);
      expect(await ns.revisions(app)).toHaveLength(1);
      const installed = await ns.get(app);

      await release(major, ns, 'level=debug', 'image=app:2');
      expect(await ns.revisions(app)).toHaveLength(2);
      expect(changedStamps(installed, await ns.get(app))).toEqual(['configmap/config']);
      expect(stampsOf(await ns.get(app))).toEqual(await ns.currentStamps(app));

      await release(major, ns, 'level=debug', 'image=app:2');
      expect(await ns.revisions(app)).toHaveLength(2);

      await helm(major, ns, ['rollback', 'app', '1']);
      expect(await ns.revisions(app)).toHaveLength(2);
      expect((await ns.get(app)).spec.template).toEqual(installed.spec.template);
    },
  );

  it('4 rolls once for an upgrade that changes only a Secret', async ({ ns }) => {
    await release(4, ns);
    expect(await ns.revisions(app)).toHaveLength(1);
    const installed = await ns.get(app);
    await release(4, ns, 'password=second');
    expect(changedStamps(installed, await ns.get(app))).toEqual(['secret/login']);
    expect(await ns.revisions(app)).toHaveLength(2);
  });
});
