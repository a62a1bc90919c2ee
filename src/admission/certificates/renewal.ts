import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { StringMap } from '../../core/json.ts';
import type { Pair } from './x509.ts';

/** A certificate with the CA that signed it alone. The CA's key is thrown away, so it can sign nothing else. */
export interface Generation extends Pair {
  readonly ca: string;
}

/** The fields of the Secret, decoded. The API server trusts all three CAs, so no step of a renewal drops a request. */
export interface Generations {
  readonly previousCa?: string | undefined;
  readonly current?: Generation | undefined;
  readonly next?: Generation | undefined;
  readonly stagedAt?: number | undefined;
}

export type RenewalStep =
  { readonly type: 'replace' | 'stage' | 'promote' } | { readonly type: 'rest'; readonly until: number };

/** Time for every API server to load a new bundle. */
const OVERLAP_MS = 600_000;
const RENEW_AT_SHARE = 2 / 3;

/** `published` is the bundle that the webhook configuration holds. */
export function nextStep(
  { current, next, stagedAt = 0 }: Generations,
  hosts: readonly string[],
  published: string,
  now: number,
): RenewalStep {
  const life = current && lifetime(current, hosts);
  if (!life || now >= life.to) return { type: next && (lifetime(next, hosts)?.to ?? 0) > now ? 'promote' : 'replace' };
  if (!next || !lifetime(next, hosts)) {
    const due = life.from + (life.to - life.from) * RENEW_AT_SHARE;
    return now >= due ? { type: 'stage' } : { type: 'rest', until: due };
  }
  if (!published.includes(next.ca)) return { type: 'rest', until: life.to };
  const due = stagedAt + Math.min(OVERLAP_MS, (life.to - stagedAt) / 2);
  return now >= due ? { type: 'promote' } : { type: 'rest', until: due };
}

/** Undefined for a certificate that cannot serve these hosts. */
function lifetime({ cert, key, ca }: Generation, hosts: readonly string[]): { from: number; to: number } | undefined {
  try {
    const certificate = new X509Certificate(cert);
    const sound =
      certificate.checkPrivateKey(createPrivateKey(key)) && certificate.verify(new X509Certificate(ca).publicKey);
    const covers = hosts.every((host) => (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host)));
    return sound && covers
      ? { from: Date.parse(certificate.validFrom), to: Date.parse(certificate.validTo) }
      : undefined;
  } catch {
    return undefined;
  }
}

export function bundleOf({ previousCa, current, next }: Generations): string {
  return [previousCa, current?.ca, next?.ca].join('');
}

export function decodeGenerations(data: StringMap): Generations {
  const field = (name: string): string => Buffer.from(data[name] ?? '', 'base64').toString();
  const generation = (prefix: string): Generation | undefined =>
    data[`${prefix}tls.crt`]
      ? { cert: field(`${prefix}tls.crt`), key: field(`${prefix}tls.key`), ca: field(`${prefix}ca.crt`) }
      : undefined;
  return {
    previousCa: field('previous-ca.crt'),
    current: generation(''),
    next: generation('next-'),
    stagedAt: Date.parse(field('staged-at')) || 0,
  };
}

export function encodeGenerations({ previousCa, current, next, stagedAt }: Generations): StringMap {
  const fields = {
    'previous-ca.crt': previousCa,
    'ca.crt': current?.ca,
    'tls.crt': current?.cert,
    'tls.key': current?.key,
    'next-ca.crt': next?.ca,
    'next-tls.crt': next?.cert,
    'next-tls.key': next?.key,
    'staged-at': stagedAt ? new Date(stagedAt).toISOString() : undefined,
  };
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, value]) => (value ? [[name, Buffer.from(value).toString('base64')]] : [])),
  );
}
