import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  APP,
  base64,
  configMap,
  DB,
  decide,
  env,
  envFrom,
  key,
  reapply,
  rolls,
  secret,
  STATE,
  UNREADABLE,
  volume,
  workload,
} from '../../support/builders.ts';

fc.configureGlobal({ seed: 20_190, numRuns: 300 });

const entries = fc.uniqueArray(fc.tuple(fc.stringMatching(/^[-.\w]{1,8}$/), fc.uint8Array({ minLength: 1 })), {
  minLength: 1,
  selector: ([name]) => name,
});
function holding(pairs) {
  const data = Object.fromEntries(pairs);
  return { [APP]: { binaryData: base64(data) }, [DB]: secret(data) };
}

/** The same with the ConfigMap's bytes under `data`, the only field that env can come from. */
function asText(pairs) {
  const data = Object.fromEntries(pairs.map(([name, bytes]) => [name, Buffer.from(bytes).toString('latin1')]));
  return { ...holding(pairs), [APP]: { data } };
}

const source = fc.constantFrom(APP, DB);
const keyName = fc.constantFrom('a', 'b');
const use = fc
  .tuple(source, keyName, fc.boolean())
  .chain(([id, name, optional]) =>
    fc.constantFrom(
      envFrom(id, { optional }),
      env(id, name, { optional }),
      volume(id, { optional }),
      volume(id, { optional, subPath: name }),
    ),
  );
const reading = (build) =>
  fc.oneof(
    { weight: 4, arbitrary: fc.dictionary(keyName, fc.constantFrom('1', '2')).map(build) },
    fc.constantFrom(undefined, UNREADABLE),
  );
const foreign = fc.constantFrom(
  {},
  { annotations: null },
  { annotations: { 'example.com/a~b': 'x', 'notrestamp.dev/c': 'y' } },
);
const step = fc.record({
  sources: fc.record({ [APP]: reading((data) => configMap(data)), [DB]: reading((data) => secret(data)) }),
  image: fc.constantFrom('web:1', 'web:1', 'web:1', 'web:2'),
  keys: fc.constantFrom({ current: key(1) }, { current: key(2), previous: key(1) }, { current: key(3) }),
  set: fc.record(
    {
      mode: fc.constantFrom('roll', 'on-apply', 'warn', 'disabled'),
      hold: fc.constantFrom('true', 'false'),
      ignore: source,
      extra: source,
      'hot-reload': source,
    },
    { requiredKeys: [] },
  ),
});

/** Checks every write of a random history, in which a client replaces the workload while everything changes. */
function forEveryWrite(check, fix = () => ({})) {
  const history = fc.array(step, { minLength: 1, maxLength: 6 });
  fc.assert(
    fc.property(fc.array(use, { minLength: 1, maxLength: 3 }), foreign, history, (uses, template, steps) => {
      let old;
      for (const each of steps) {
        const { sources, keys, image, set } = { ...each, ...fix(steps[0]) };
        const resource = workload(uses, { image, set, template });
        const result = decide(resource, sources, { old, keys });
        check({ resource, sources, keys, old, result });
        old = result.stored;
      }
    }),
  );
}

test('the order of keys never matters', () => {
  const orders = entries.chain((pairs) =>
    fc.tuple(fc.constant(pairs), fc.shuffledSubarray(pairs, { minLength: pairs.length })),
  );
  const stamps = (pairs) => decide(workload([envFrom(APP), volume(DB)]), holding(pairs)).stamps;
  fc.assert(
    fc.property(orders, ([one, other]) => {
      expect(stamps(other)).toEqual(stamps(one));
    }),
  );
});

test('any consumed byte matters, and no other does', () => {
  fc.assert(
    fc.property(entries, source, fc.nat(), fc.integer({ min: 1, max: 255 }), (pairs, id, position, mask) => {
      const [[name, bytes], ...rest] = pairs;
      const flipped = bytes.map((byte, index) => (index === position % bytes.length ? byte ^ mask : byte));
      const rollsFor = (uses, hold = asText) => rolls(workload(uses), hold(pairs), hold([[name, flipped], ...rest]));
      expect(rollsFor([volume(id)], holding)).toBe(true);
      expect(rollsFor([envFrom(id)])).toBe(true);
      expect(rollsFor([env(id, name)])).toBe(true);
      expect(rollsFor(rest.map(([other]) => env(id, other)))).toBe(false);
    }),
  );
});

test('planning twice changes nothing', () => {
  forEveryWrite(({ result, sources, keys }) => expect(reapply(result, sources, { keys }).patch).toEqual([]));
});

test('a reinvocation adds nothing to the first patch', () => {
  forEveryWrite(({ result, sources, keys, old }) =>
    expect(decide(result.stored, sources, { old, keys }).patch).toEqual([]),
  );
});

test('while the manifest and its sources stay, no setting or key changes the template', () => {
  forEveryWrite(
    ({ result, old = result.stored }) => expect(result.stamps).toEqual(ours(old.spec.template.metadata)),
    ({ sources, image }) => ({ sources, image }),
  );
});

test('the patch touches only our annotations', () => {
  forEveryWrite(({ resource, result }) => expect(usersPart(result.stored)).toEqual(usersPart(resource)));
});

const isOurs = (name) =>
  /^(configmap|secret)\.restamp\.dev\//.test(name) || [STATE, 'restamp.dev/nudge'].includes(name);
const pick = ({ annotations }, keep) =>
  Object.fromEntries(Object.entries(annotations ?? {}).filter(([name]) => keep(name)));
const ours = (metadata) => pick(metadata, isOurs);

function usersPart(resource) {
  const copy = structuredClone(resource);
  for (const { metadata } of [copy, copy.spec.template]) metadata.annotations = pick(metadata, (name) => !isOurs(name));
  return copy;
}
