import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import type { Logger } from 'pino';
import { errorMessage } from '../../core/json.ts';
import { pause } from '../../kube/retry.ts';
import type { Pair } from './x509.ts';

/** What the server presents, and the CA that callers' certificates must come from, if any. */
export interface Identity extends Pair {
  readonly ca?: string | undefined;
}

export interface CertificateFiles {
  readonly certFile: string;
  readonly keyFile: string;
  readonly clientCaFile?: string | undefined;
}

/** Polling sees every way of swapping a file, including the kubelet's swap of a parent symlink. */
const POLL_MS = 1000;

export function expiryOf({ cert }: Pair): Date {
  return new Date(new X509Certificate(cert).validTo);
}

/** Throws unless the files hold a certificate and its own key. */
export async function loadIdentity(files: CertificateFiles): Promise<Identity> {
  const identity = await readIdentity(files);
  check(identity, files);
  return identity;
}

/** Calls `onChange` whenever the files hold a new sound pair. A broken one is logged once, and changes nothing. */
export async function followCertificateFiles(
  files: CertificateFiles,
  initial: Identity,
  context: { readonly log: Logger; readonly signal: AbortSignal },
  onChange: (identity: Identity) => void,
): Promise<void> {
  let active = JSON.stringify(initial);
  let complaint = '';
  for (await pause(POLL_MS, context.signal); !context.signal.aborted; await pause(POLL_MS, context.signal)) {
    try {
      const identity = await readIdentity(files);
      if (JSON.stringify(identity) !== active) {
        check(identity, files);
        onChange(identity);
        active = JSON.stringify(identity);
        context.log.info({ expires: expiryOf(identity) }, 'certificate reloaded');
      }
      complaint = '';
    } catch (error) {
      if (errorMessage(error) !== complaint)
        context.log.warn({ error: errorMessage(error) }, 'keeping the last good certificate');
      complaint = errorMessage(error);
    }
  }
}

async function readIdentity({ certFile, keyFile, clientCaFile }: CertificateFiles): Promise<Identity> {
  const cert = await readFile(certFile, 'utf8');
  const key = await readFile(keyFile, 'utf8');
  return { cert, key, ca: clientCaFile === undefined ? undefined : await readFile(clientCaFile, 'utf8') };
}

function check(identity: Identity, { certFile, keyFile, clientCaFile }: CertificateFiles): void {
  const certificate = parseCertificate(identity.cert, certFile);
  if (identity.ca !== undefined) parseCertificate(identity.ca, clientCaFile);
  try {
    if (!certificate.checkPrivateKey(createPrivateKey(identity.key))) throw new Error('mismatch');
    createSecureContext(identity);
  } catch {
    throw new Error(`${keyFile} does not hold the private key of a sound certificate chain in ${certFile}`);
  }
}

function parseCertificate(pem: string, file: string | undefined): X509Certificate {
  try {
    return new X509Certificate(pem);
  } catch {
    throw new Error(`${file} holds no PEM certificate`);
  }
}
