import { createPrivateKey, X509Certificate } from 'node:crypto';
import { pino } from 'pino';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { CallerToken, limitedToken, tokenIn } from '../../src/admission/caller-token.ts';
import { OwnCertificate } from '../../src/admission/certificates/own.ts';
import { createAuthority, issueCertificate } from '../../src/admission/certificates/x509.ts';
import { KubeClient } from '../../src/kube/client.ts';
import { Credentials } from '../../src/kube/credentials.ts';
import { KeyStore } from '../../src/sources/key-store.ts';
import { base64, config, DB, DB_STAMP, decide, envFrom, reapply, workload } from '../support/builders.ts';
import { startApiServer } from '../support/serve/api-server.ts';
import { recordWrites } from './writes.ts';

const NAMESPACE = 'system';
const log = pino({ level: 'silent' });
const ignore = () => undefined;
const filledWith = (byte) => Buffer.alloc(32, byte);
const decoded = (data) => Object.fromEntries(Object.entries(data).map(([name, value]) => [name, atob(value)]));

/** A cluster in which the Secret `name` has these entries, or is absent. */
async function clusterWith(name?, entries?) {
  const api = await startApiServer();
  if (name) api.put('secrets', name, base64(entries), NAMESPACE);
  const client = new KubeClient(new Credentials({ kubeconfig: api.kubeconfig }));
  onTestFinished(() => client.close());
  return { client, writes: recordWrites(api) };
}

function newSecret(name, entries) {
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, labels: { 'app.kubernetes.io/part-of': 'restamp' } },
    data: Object.fromEntries(entries.map((entry) => [entry, expect.any(String)])),
  };
}

describe('the Secret restamp-key', () => {
  const app = workload([envFrom(DB)]);

  async function load(entries?) {
    const { client, writes } = await clusterWith(entries && 'restamp-key', entries);
    const store = new KeyStore(client, NAMESPACE, log, ignore);
    await store.refresh();
    return { keys: store.keyring, writes };
  }

  it('is made with 32 bytes in the entry key', async () => {
    const { writes } = await load();
    expect(writes).toEqual([newSecret('restamp-key', ['key'])]);
    expect(atob(writes[0].data.key)).toHaveLength(32);
  });

  it('gives the released key id and stamp, and is not rewritten', async () => {
    const { keys, writes } = await load({ key: filledWith(1) });
    expect(decide(app, config(), { keys }).stamps).toEqual({
      [DB_STAMP]: 'v1.f9481a18.5cf7504d.73040997fc84e941e267acf80f80b113',
    });
    expect(writes).toEqual([]);
  });

  it('keeps older stamps comparable through the entry previous', async () => {
    const { keys } = await load({ key: filledWith(2), previous: filledWith(1) });
    expect(reapply(decide(app), config('1', '2'), { keys }).stamps).toEqual({
      [DB_STAMP]: 'v1.1a5dd47c.5cf7504d.3d04c953e375c0edc693bcbff99ef3bd',
    });
  });

  it('gets a new key beside the entry previous after a rotation', async () => {
    const { writes } = await load({ previous: filledWith(1) });
    expect(writes.map(({ data }) => data)).toEqual([
      { previous: filledWith(1).toString('base64'), key: expect.any(String) },
    ]);
  });
});

describe('the Secret restamp-token', () => {
  // Both follow from 32 bytes of 3.
  const FULL = '8d1c60f7928ca2015101dcbbc5349c1f13049f552d39ac9005a6ea49845d11b3';
  const LIMITED = '5903f31099fc029501e8e7b7c97d80742ce9ab454f753abc27b60c91aeaf451c';

  async function load(entries?) {
    const { client, writes } = await clusterWith(entries && 'restamp-token', entries);
    const token = new CallerToken(client, NAMESPACE, log, ignore);
    await token.secret.refresh();
    return { token, writes };
  }

  it('is made with 32 bytes in the entry token', async () => {
    const { writes } = await load();
    expect(writes).toEqual([newSecret('restamp-token', ['token'])]);
    expect(atob(writes[0].data.token)).toHaveLength(32);
  });

  it('gives the released full and limited tokens, and is not rewritten', async () => {
    const { token, writes } = await load({ token: filledWith(3) });
    expect([token.toPublish(undefined).token, limitedToken(FULL), writes]).toEqual([FULL, LIMITED, []]);
  });

  it('opens the paths that the release put in the webhook configuration', async () => {
    const { token } = await load({ token: filledWith(3) });
    const standings = [FULL, LIMITED].map((each) => token.standingOf(tokenIn(`/mutate/${each}`)));
    expect(standings).toEqual(['full', 'limited']);
  });
});

describe('the Secret restamp-certificate', () => {
  const hosts = ['restamp.system.svc'];
  const DAY_MS = 86_400_000;

  async function generation(prefix = '') {
    const authority = await createAuthority({ commonName: 'test CA', days: 31 });
    const { cert, key } = await issueCertificate(authority, { hosts, days: 30 });
    return { [`${prefix}ca.crt`]: authority.cert, [`${prefix}tls.crt`]: cert, [`${prefix}tls.key`]: key };
  }

  /** Reads the Secret at the time `now`, when the webhook configuration trusts all its CAs. */
  async function load(entries?, now = Date.now()) {
    const { client, writes } = await clusterWith(entries && 'restamp-certificate', entries);
    const clock = vi.spyOn(Date, 'now').mockReturnValue(now);
    onTestFinished(() => clock.mockRestore());
    const bundle = ['previous-ca.crt', 'ca.crt', 'next-ca.crt'].map((name) => entries?.[name]).join('');
    const served = [];
    const configured = () => ({ hosts, bundle });
    const onChange = (pair) => served.push(pair);
    const certificate = new OwnCertificate({ client, log, namespace: NAMESPACE, configured, onChange });
    await certificate.secret.refresh();
    return { certificate, served, writes, written: writes.map(({ data }) => decoded(data)) };
  }

  it('is made with a PEM certificate, its PKCS #8 key and its CA', async () => {
    const { writes, written } = await load();
    expect(writes).toEqual([newSecret('restamp-certificate', ['ca.crt', 'tls.crt', 'tls.key'])]);
    const [{ 'ca.crt': ca, 'tls.crt': cert, 'tls.key': key }] = written;
    const certificate = new X509Certificate(cert);
    expect(certificate.verify(new X509Certificate(ca).publicKey)).toBe(true);
    expect(certificate.checkPrivateKey(createPrivateKey(key))).toBe(true);
    expect(createPrivateKey(key).export({ type: 'pkcs8', format: 'pem' })).toBe(key);
  });

  it('is served as it stands in mid-renewal, with a bundle of all three CAs', async () => {
    const entries = {
      'previous-ca.crt': (await generation())['ca.crt'],
      ...(await generation()),
      ...(await generation('next-')),
      'staged-at': new Date().toISOString(),
    };
    const { certificate, served, writes } = await load(entries);
    expect(served).toEqual([{ cert: entries['tls.crt'], key: entries['tls.key'] }]);
    expect(certificate.bundle).toBe(entries['previous-ca.crt'] + entries['ca.crt'] + entries['next-ca.crt']);
    expect(writes).toEqual([]);
  });

  it('takes the next certificate under the prefix next-, with the time in staged-at', async () => {
    const current = await generation();
    const now = Date.now() + 25 * DAY_MS;
    expect((await load(current, now)).written).toEqual([
      {
        ...current,
        'next-ca.crt': expect.stringContaining('BEGIN CERTIFICATE'),
        'next-tls.crt': expect.stringContaining('BEGIN CERTIFICATE'),
        'next-tls.key': expect.any(String),
        'staged-at': new Date(now).toISOString(),
      },
    ]);
  });

  it('keeps the old CA in previous-ca.crt once the next certificate is promoted', async () => {
    const [current, next] = [await generation(), await generation('next-')];
    const { written } = await load({ ...current, ...next, 'staged-at': new Date().toISOString() }, Date.now() + DAY_MS);
    expect(written).toEqual([
      {
        'previous-ca.crt': current['ca.crt'],
        'ca.crt': next['next-ca.crt'],
        'tls.crt': next['next-tls.crt'],
        'tls.key': next['next-tls.key'],
      },
    ]);
  });
});
