import { describe, expect, it } from 'vitest';
import {
  APP,
  APP_STAMP,
  base64,
  configMap,
  decide,
  edited,
  env,
  envFrom,
  reapply,
  rolls,
  volume,
  workload,
} from '../../support/builders.ts';

/** The ConfigMap with the text key `a` and these binary keys. */
const holding = (a, binary = {}) => ({ [APP]: configMap({ a }, { binaryData: base64(binary) }) });
const ENV = [envFrom(APP)];
const WITH_FILE = [envFrom(APP), volume(APP, { subPath: 'logo' })];
const BINARY = { logo: '1', font: '1' };

describe.for([{}, { pin: 'configmaps' }])('with the settings %o', (set) => {
  it.for<[string, object[], object, object]>([
    ['changes', ENV, BINARY, { ...BINARY, logo: '2' }],
    ['appears', ENV, {}, BINARY],
    ['goes', ENV, BINARY, {}],
    ['changes beside a mounted one', WITH_FILE, BINARY, { ...BINARY, font: '2' }],
    [
      'changes under an optional variable',
      [env(APP, 'a'), env(APP, 'logo', { optional: true })],
      BINARY,
      { logo: '2' },
    ],
  ])('a binary key that no container sees rolls nothing when it %s, and hides no change', ([, uses, before, after]) => {
    const app = workload(uses, { set });
    expect(rolls(app, holding('1', before), holding('1', after))).toBe(false);
    expect(rolls(app, holding('1', before), holding('2', after))).toBe(true);
  });

  it.for<[string, object[], object]>([
    ['a subPath', WITH_FILE, {}],
    ['a directory', [envFrom(APP), volume(APP)], {}],
    ['`extra`', ENV, { extra: APP }],
  ])('a binary key still counts through %s', ([, uses, more]) => {
    const app = workload(uses, { set: { ...set, ...more } });
    expect(rolls(app, holding('1', BINARY), holding('1', { ...BINARY, logo: '2' }))).toBe(true);
    expect(rolls(app, holding('1'), holding('1', BINARY))).toBe(true);
  });

  it('a key that moves from binaryData to data becomes a variable, which is a change', () => {
    const moved = { [APP]: configMap({ a: '1', logo: '1' }) };
    expect(rolls(workload(ENV, { set }), holding('1', { logo: '1' }), moved)).toBe(true);
  });

  it('setting `extra` restarts nothing, and loses no change that comes with it', () => {
    const { stored } = decide(workload(ENV, { set }), holding('1', BINARY));
    const extra = edited(stored, ({ metadata }) => (metadata.annotations['restamp.dev/extra'] = APP));
    const changes = (a) => decide(extra, holding(a, BINARY), { old: stored }).stampsChanged;
    expect([changes('1'), changes('2')]).toEqual([[], [APP_STAMP]]);
  });
});

it('a binary key does not lift the rejection of content that was rolled back', () => {
  const good = decide(workload(ENV, { set: { pin: 'configmaps' } }), holding('1', BINARY));
  const bad = reapply(good, holding('2', BINARY));
  const undone = decide(good.stored, holding('2', BINARY), { old: bad.stored });
  expect(reapply(undone, holding('2', { logo: '2' })).stamps).toEqual(good.stamps);
  expect(reapply(undone, holding('3', { logo: '2' })).stamps).not.toEqual(good.stamps);
});
