import { describe, expect, test } from 'vitest';
import { APP_STAMP, config, decide, reapply, workload } from '../../support/builders.ts';

const manifest = (pin) => workload(undefined, { set: { pin } });
const inMode = (mode) => ({ namespace: { mode } });
const look = ({ stored }, sources = config(), options = {}) => decide(stored, sources, { reconcile: {}, ...options });
const templateOf = ({ stored }) => stored.spec.template;

describe.for([
  ['was created with pin', () => decide(manifest('all'), config(), inMode('warn')), 'all'],
  [
    'got pin',
    () => decide(manifest('all'), config(), { old: decide(manifest('none')).stored, ...inMode('warn') }),
    'all',
  ],
  [
    'lost pin',
    () => decide(manifest('none'), config(), { old: decide(manifest('all')).stored, ...inMode('warn') }),
    'none',
  ],
])('a workload that %s in mode warn', ([, inWarn, pin]) => {
  test('does not restart when the mode becomes roll, for the controller or for a client', () => {
    for (const rolling of [look(inWarn()), reapply(inWarn(), config())]) {
      expect(templateOf(rolling)).toEqual(templateOf(inWarn()));
      expect(look(rolling).patch).toEqual([]);
    }
  });

  test('gets its pinning with the next change', () => {
    const changed = look(look(inWarn()), config('2'));
    const fresh = decide(manifest(pin), config('2'));
    expect(changed.stamps).toEqual(fresh.stamps);
    expect(templateOf(changed).metadata.labels?.['restamp.dev/pin']).toBe(pin === 'all' ? 'all' : undefined);
    expect(changed.state.pin).toBeUndefined();
  });
});

describe('a workload whose pinning waits', () => {
  const adopted = look(decide(manifest('all'), config(), inMode('warn')));

  test('stays live, and is told how to pin it now', () => {
    expect(adopted.stamps).toEqual({});
    expect(adopted.warnings).toEqual([expect.stringMatching(/^\[cannot-pin].*restart the workload to pin it now/)]);
  });

  test('stays live through a restore', () => {
    expect(look(decide(adopted.stored)).stamps).toEqual({});
  });

  test('restarts when pin itself changes', () => {
    expect(decide(manifest('configmaps'), config(), { old: adopted.stored }).stampsChanged).toEqual([APP_STAMP]);
  });

  test('keeps a held change when pin is removed again', () => {
    const held = look(adopted, config('2'), { namespace: { hold: 'true' } });
    expect(decide(manifest('none'), config('2'), { old: held.stored }).stampsChanged).toEqual([APP_STAMP]);
  });
});

test('the controller pins a stamped workload that got pin while admission was down', () => {
  const { stored } = decide(manifest('none'));
  stored.metadata.annotations['restamp.dev/pin'] = 'all';
  expect(look({ stored }).stamps).toEqual(decide(manifest('all')).stamps);
});

test.each([[undefined], [[]]])('a re-apply does not restart an unmarked workload with the uses %j', (uses) => {
  const stored = workload(uses, { set: { pin: 'all' } });
  const adopted = reapply({ stored }, config());
  expect(templateOf(look(adopted))).toEqual(stored.spec.template);
  expect(adopted.state.pin).toBe('all');
});

test('a workload in mode warn that does not ask for pinning gets no marks', () => {
  expect(look({ stored: manifest('none') }, config(), inMode('warn')).patch).toEqual([]);
});
