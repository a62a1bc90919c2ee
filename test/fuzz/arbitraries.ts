import fc from 'fast-check';
import { env, envFrom, volume, workload } from '../support/builders.ts';

/** A fixed seed keeps `npm test` repeatable. `RESTAMP_FUZZ_SCALE` multiplies the cases, for a deeper search. */
export function budget(cases: number) {
  const { RESTAMP_FUZZ_SCALE = '1', RESTAMP_TEST_SEED = '1' } = process.env;
  return { numRuns: cases * Number(RESTAMP_FUZZ_SCALE), seed: Number(RESTAMP_TEST_SEED) };
}

export const SECRET_VALUE = 'planted-hunter2';

/** Names that JavaScript's objects, JSON pointers or Restamp itself give a meaning. */
const LOADED_WORDS = [
  ['__proto__', 'constructor', 'toString', 'hasOwnProperty', 'toJSON', 'length', '', '0', '~', '/', '..', '*'],
  ['app', 'db', 'a', 'true', 'all', 'configmap/app', 'secret/db', 'waiting', '\ud800', '\u001b[2J', '\r\n'],
  ['restamp.dev/state', 'restamp.dev/pin', 'restamp.dev/mode', 'configmap.restamp.dev/app', 'x'.repeat(300)],
].flat();

export const anyText = fc.oneof(fc.constantFrom(...LOADED_WORDS), fc.string({ unit: 'binary' }), fc.string());

export const anyValue = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    anyText,
    fc.constantFrom(null, true, false, 0, -1, 1.5, 1e308),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.array(fc.tuple(anyText, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
  ),
})).value;

/** Pieces of a grammar, joined in any order. */
export function soupOf(pieces: string[]) {
  const piece = fc.oneof({ arbitrary: fc.constantFrom(...pieces), weight: 5 }, anyText);
  return fc.array(piece, { maxLength: 8 }).map((chosen) => chosen.join(''));
}

function slotsOf(value) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [{ parent: value, key }, ...slotsOf(value[key])]);
}

/** A sound value with a few fields replaced, renamed or removed, which gets much further than noise does. */
export function damaged(sound: fc.Arbitrary<unknown>) {
  const blow = fc.record({ at: fc.noBias(fc.nat()), kind: fc.nat(3), value: anyValue, name: anyText });
  return fc.tuple(sound, fc.array(blow, { maxLength: 4 })).map(([original, blows]) => {
    const copy = JSON.parse(JSON.stringify(original));
    for (const { at, kind, value, name } of blows) {
      const slots = slotsOf(copy);
      if (slots.length === 0) break;
      const { parent, key } = slots[at % slots.length];
      const old = parent[key];
      if (kind > 1) parent[key] = JSON.parse(JSON.stringify(value));
      else delete parent[key];
      if (kind === 1 && !Array.isArray(parent))
        Object.defineProperty(parent, name, { value: old, enumerable: true, writable: true, configurable: true });
    }
    return JSON.parse(JSON.stringify(copy));
  });
}

const STAMP = 'v1.0.abc.def';

export const SOUND_STATE = {
  v: 1,
  base: { 'configmap/app': STAMP },
  rejected: { 'secret/db': STAMP },
  hold: { reason: 'backoff', until: '2030-01-01T00:00:00Z' },
  good: { 'configmap.restamp.dev/app': STAMP },
  cause: ['configmap/app'],
};

/** The text of `restamp.dev/state`, with values that `JSON.parse` reads and `JSON.stringify` cannot write. */
export const anyState = fc.oneof(
  damaged(fc.constant(SOUND_STATE)).map((state) => JSON.stringify(state)),
  fc
    .array(
      fc.tuple(
        fc.constantFrom(...Object.keys(SOUND_STATE), 'later', '__proto__', 'toJSON'),
        fc.oneof(
          anyValue.map((value) => JSON.stringify(value)),
          fc.constantFrom('2', '1e999', '-0', `{"reason":"r","x":${nested(20_000)}}`, nested(20_000)),
        ),
      ),
      { maxLength: 3 },
    )
    .map((fields) => `{${fields.map(([name, value]) => `"${name}":${value}`).join()}}`),
  anyText,
);

function nested(depth: number) {
  return '['.repeat(depth) + ']'.repeat(depth);
}

const USES = [
  envFrom('configmap/app'),
  env('secret/db', 'a'),
  volume('secret/db', { items: { a: 'dir/file' }, subPath: 'dir' }),
  volume('configmap/app', { projected: true, optional: true }),
];

export const soundWorkload = fc
  .record({
    kind: fc.constantFrom('Deployment', 'StatefulSet', 'DaemonSet', 'CronJob'),
    uses: fc.subarray(USES, { minLength: 1 }),
    state: fc.option(anyState, { nil: undefined, freq: 2 }),
    stamp: fc.constantFrom(undefined, STAMP),
    pin: fc.constantFrom(undefined, 'all'),
  })
  .map(({ kind, uses, state, stamp, pin }) => ({
    apiVersion: kind === 'CronJob' ? 'batch/v1' : 'apps/v1',
    ...workload(uses, {
      kind,
      set: { state, pin, extra: 'secret/db' },
      template: { labels: { app: 'web' }, annotations: { 'configmap.restamp.dev/app': stamp } },
      spec: { strategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: '25%' } } },
    }),
  }));

export const SOURCES = `apiVersion: v1
kind: ConfigMap
metadata: { name: app }
data: { a: one }
---
apiVersion: v1
kind: Secret
metadata:
  name: db
stringData:
  a: ${SECRET_VALUE}
`;
