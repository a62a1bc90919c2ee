import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import {
  bundleOf,
  decodeGenerations,
  encodeGenerations,
  nextStep,
} from '../../../src/admission/certificates/renewal.ts';
import { createAuthority, issueCertificate } from '../../../src/admission/certificates/x509.ts';

const HOSTS = ['restamp.restamp-system.svc', '127.0.0.1'];
const MINUTE = 60_000;

async function generation(days, hosts = HOSTS) {
  const authority = await createAuthority({ commonName: 'test', days });
  return { ...(await issueCertificate(authority, { hosts, days })), ca: authority.cert };
}

const [current, next, elsewhere] = await Promise.all([generation(3), generation(30), generation(30, [HOSTS[0]])]);
const from = Date.parse(new X509Certificate(current.cert).validFrom);
const to = Date.parse(new X509Certificate(current.cert).validTo);
const due = from + (to - from) * (2 / 3);
const staged = { current, next, stagedAt: due };
const rest = (until) => ({ type: 'rest', until });
const [replace, stage, promote] = ['replace', 'stage', 'promote'].map((type) => ({ type }));

test.each([
  ['nothing stored is replaced', {}, from, replace],
  ['text that is no certificate is replaced', { current: { ...current, cert: 'junk' } }, from, replace],
  ['a certificate with another key is replaced', { current: { ...current, key: next.key } }, from, replace],
  ['a certificate from another CA is replaced', { current: { ...current, ca: next.ca } }, from, replace],
  ['a certificate that lacks a host is replaced', { current: elsewhere }, from, replace],
  ['an expired certificate is replaced', { current }, to, replace],
  ['a young certificate rests for two thirds of its life', { current }, due - 1, rest(due)],
  ['an older one gets a successor', { current }, due, stage],
  ['a successor that lacks a host is staged again', { ...staged, next: elsewhere }, due, stage],
  ['a successor waits ten minutes', staged, due + MINUTE, rest(due + 10 * MINUTE)],
  ['and then takes over', staged, due + 10 * MINUTE, promote],
  ['a late successor waits half of what is left', { ...staged, stagedAt: to - 8000 }, to - 8000, rest(to - 4000)],
  ['a successor takes over from an expired certificate at once', { ...staged, stagedAt: to }, to, promote],
  ['an expired successor is replaced too', staged, to + 30 * 1440 * MINUTE, replace],
])('%s', (_name, stored, now, step) => {
  expect(nextStep(stored, HOSTS, bundleOf(stored), now)).toEqual(step);
});

test('a successor whose CA is not in the webhook configuration waits as long as it can', () => {
  expect(nextStep(staged, HOSTS, current.ca, to - 1)).toEqual(rest(to));
});

test('every field survives the Secret, and the bundle holds all three CAs', () => {
  const stored = { previousCa: elsewhere.ca, current, next, stagedAt: from };
  expect(decodeGenerations(encodeGenerations(stored))).toEqual(stored);
  expect(bundleOf(stored)).toBe(elsewhere.ca + current.ca + next.ca);
});
