import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { expect } from 'vitest';
import { admin, DRY_RUN } from '../support/api.ts';
import { base64, configMap, deployment, envFrom, KINDS, workload } from '../support/builders.ts';
import { eventually } from '../support/eventually.ts';
import { changedStamps, codesOf, stampedSources, stateOf } from '../support/readings.ts';
import { uniqueName } from '../support/sandbox.ts';
import { WEBHOOK_ONLY, withRestamp } from '../support/suite.ts';
import { certificates, webhookConfiguration } from '../support/webhook.ts';

const SIDECAR = { name: 'sidecar', image: 'sidecar:1', envFrom: [{ configMapRef: { name: 'sidecar' } }] };
const config = (level) => configMap('config', { level });
const sidecarConfig = (level) => configMap('sidecar', { level });
const uses = [envFrom('configmap/config')];

async function injectSidecar(request, response) {
  const { apiVersion, kind, request: review } = await json(request);
  const injected = review.object.spec.template.spec.containers.some(({ name }) => name === SIDECAR.name);
  const patch = [{ op: 'add', path: '/spec/template/spec/containers/-', value: SIDECAR }];
  const change = injected ? {} : { patchType: 'JSONPatch', patch: base64(JSON.stringify(patch)) };
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ apiVersion, kind, response: { uid: review.uid, allowed: true, ...change } }));
}

// `injected` is a namespace where a second webhook adds a sidecar after Restamp's first turn.
const it = withRestamp(WEBHOOK_ONLY, {
  injected: async ({ ns }, use) => {
    const tls = { cert: readFileSync(certificates.certFile), key: readFileSync(certificates.keyFile) };
    const server = createServer(tls, injectSidecar).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const url = `https://127.0.0.1:${server.address().port}`;
    const webhook = webhookConfiguration(uniqueName('sidecar'), url, { 'kubernetes.io/metadata.name': ns.name });
    await admin.create(webhook);
    await eventually(async () => {
      expect((await ns.create(deployment(), DRY_RUN)).object.spec.template.spec.containers).toHaveLength(2);
    });
    await use(ns);
    await admin.delete(webhook);
    server.close().closeAllConnections();
  },
});

it.for(KINDS)('a new %s is stamped for a sidecar that a later webhook injects', async (kind, { injected: ns }) => {
  const app = workload(kind, { uses });
  const first = await ns.deploy(config('info'), sidecarConfig('info'), app);
  expect(stampedSources(first.object)).toEqual(['configmap/config', 'configmap/sidecar']);
  expect(stateOf(first.object)).toBeUndefined();

  const second = await ns.applyAll(sidecarConfig('debug'), app);
  expect(changedStamps(first.object, second.object)).toEqual(['configmap/sidecar']);
  expect(await ns.revisions(app)).toHaveLength(2);
});

it('a replace that drops the injected sidecar restarts nothing, and is not taken for an undo', async ({
  injected: ns,
}) => {
  const app = deployment({ uses });
  const first = await ns.deploy(config('info'), sidecarConfig('info'), app);
  const same = await ns.replace(app);
  expect(same.object.spec.template).toEqual(first.object.spec.template);
  expect(codesOf(same)).toEqual([]);

  await ns.apply(config('debug'));
  const changed = await ns.replace(app);
  expect(changedStamps(first.object, changed.object)).toEqual(['configmap/config']);
  expect(codesOf(changed)).toEqual([]);
});

it('a replace that drops the injected sidecar does not get past a hold', async ({ injected: ns }) => {
  const app = deployment({ uses, settings: { hold: 'true' } });
  const first = await ns.deploy(config('info'), sidecarConfig('info'), app);
  await ns.apply(config('debug'));
  expect((await ns.replace(app)).object.spec.template).toEqual(first.object.spec.template);
});

it('a replace that drops the injected sidecar adopts an older workload with no restart', async ({ injected: ns }) => {
  const app = deployment({ uses });
  const older = structuredClone(app);
  older.spec.template.spec.containers.push(SIDECAR);
  const first = await ns.unseen.applyAll(config('info'), sidecarConfig('info'), older);
  expect((await ns.replace(app)).object.spec.template).toEqual(first.object.spec.template);
});
