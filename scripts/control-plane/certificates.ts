import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createAuthority, issueCertificate } from '../../src/admission/certificates/x509.ts';

export interface CertificateFiles {
  readonly caFile: string;
  readonly certFile: string;
  readonly keyFile: string;
}

const DAYS = 365;

/** Writes `ca.crt`, `tls.crt` and `tls.key`. The authority's key is dropped, so it can never sign anything else. */
export async function writeCertificates(dir: string, hosts: readonly string[]): Promise<CertificateFiles> {
  const authority = await createAuthority({ commonName: 'Restamp development CA', days: DAYS });
  const pair = await issueCertificate(authority, { hosts, days: DAYS });
  const files = { caFile: join(dir, 'ca.crt'), certFile: join(dir, 'tls.crt'), keyFile: join(dir, 'tls.key') };
  await mkdir(dir, { recursive: true });
  await writeFile(files.caFile, authority.cert);
  await writeFile(files.certFile, pair.cert);
  await writeFile(files.keyFile, pair.key, { mode: 0o600 });
  return files;
}
