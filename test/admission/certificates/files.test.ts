import { X509Certificate } from 'node:crypto';
import { mkdtemp, rename, symlink, writeFile } from 'node:fs/promises';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { send } from '../../../scripts/control-plane/loopback.ts';
import { createAuthority, issueCertificate } from '../../../src/admission/certificates/x509.ts';
import { deployment, logOf, PATIENTLY, post, reviewOf, start } from '../../support/serve/program.ts';
import { scratch } from '../../support/serve/scratch.ts';

const REVIEW = reviewOf(deployment());

async function identity(days = 1) {
  const authority = await createAuthority({ commonName: `CA for ${days} days`, days });
  return { ...(await issueCertificate(authority, { hosts: ['127.0.0.1'], days })), ca: authority.cert };
}

/** Serves from a Secret volume, which `project` updates as the kubelet does: by swapping the `..data` symlink. */
async function startOnVolume(initial: Record<string, string>, checkClients = false) {
  const dir = await scratch();
  const project = async (files: Record<string, string>) => {
    const version = await mkdtemp(join(dir, '..version'));
    for (const [name, content] of Object.entries(files)) await writeFile(join(version, name), content);
    await symlink(version, join(dir, '..data_tmp'));
    await rename(join(dir, '..data_tmp'), join(dir, '..data'));
  };
  await project(initial);
  for (const name of Object.keys(initial)) await symlink(join('..data', name), join(dir, name));
  const flags = ['--from', dir, '--tls-cert-file', join(dir, 'cert'), '--tls-key-file', join(dir, 'key')];
  const serving = await start(...flags, ...(checkClients ? ['--client-ca-file', join(dir, 'ca')] : []));
  const status = (options: object) =>
    post(serving, REVIEW, { rejectUnauthorized: true, ...options }).then(
      (response) => response.status,
      () => 'refused',
    );
  return { serving, project, status };
}

test('a swapped certificate is presented without dropping a request', async () => {
  const [first, second] = [await identity(1), await identity(2)];
  const { serving, project, status } = await startOnVolume(first);
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => agent.destroy());
  // This caller trusts only the old CA, so it is answered only while its connection lasts.
  const keptAlive = { agent, ca: first.ca };
  const statuses = new Set([await status(keptAlive)]);
  const swapped = new AbortController();
  const traffic = [keptAlive, { ca: [first.ca, second.ca] }].map(async (options) => {
    while (!swapped.signal.aborted) statuses.add(await status(options));
    statuses.add(await status(options));
  });

  await project(second);
  await expect.poll(() => status({ ca: second.ca }), PATIENTLY).toBe(200);
  swapped.abort();
  await Promise.all(traffic);

  expect([...statuses]).toEqual([200]);
  const expiry = Date.parse(new X509Certificate(second.cert).validTo) / 1000;
  const { body } = await send(`${serving.metrics}/metrics`);
  expect(body).toContain(`restamp_certificate_expiry_timestamp_seconds ${expiry}\n`);
});

test('a broken pair keeps the last good one, until a sound one comes', async () => {
  const [first, second] = [await identity(1), await identity(2)];
  const { serving, project, status } = await startOnVolume(first);
  for (const [files, complaint] of [
    [{ cert: second.cert, key: first.key }, 'does not hold the private key'],
    [{ cert: second.cert.slice(0, 200), key: second.key }, 'holds no PEM certificate'],
  ] as const) {
    await project(files);
    await expect.poll(() => logOf(serving), PATIENTLY).toContain(complaint);
    expect(await status({ ca: first.ca })).toBe(200);
  }
  await project(second);
  await expect.poll(() => status({ ca: second.ca }), PATIENTLY).toBe(200);
  expect(await logOf(serving)).not.toContain('PRIVATE KEY');
});

test('only callers with a certificate from the current client CA are answered', async () => {
  const [server, caller, successor] = [await identity(1), await identity(2), await identity(3)];
  const { project, status } = await startOnVolume({ ...server, ca: caller.ca }, true);
  const statuses = () => Promise.all([{}, caller, successor].map((pair) => status({ ...pair, ca: server.ca })));
  expect(await statuses()).toEqual(['refused', 200, 'refused']);
  await project({ ...server, ca: successor.ca });
  await expect.poll(statuses, PATIENTLY).toEqual(['refused', 'refused', 200]);
});
