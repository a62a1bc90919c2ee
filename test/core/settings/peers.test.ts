import { describe, expect, test } from 'vitest';
import { APP, configMap, DB, decide, envFrom, rolls, secret, workload } from '../../support/builders.ts';

const R = 'reloader.stakater.com';
const AUTO = { [`${R}/auto`]: 'true' };
const WAVE = { 'wave.pusher.com/update-on-config-change': 'true' };
const WARN = { flags: { mode: 'warn' } };
const [FLAGS, TLS] = ['configmap/app-flags', 'secret/tls'];

const web = (annotations, template = {}) =>
  workload([envFrom(APP), envFrom(DB)], { metadata: { annotations }, template: { annotations: template } });

/** The sources whose change rolls the workload. It refers to APP and DB, and not to FLAGS or TLS. */
function rollsFor(resource, onSources = {}, options = WARN) {
  const all = [APP, DB, FLAGS, TLS];
  const content = (source, a) =>
    (source.startsWith('secret/') ? secret : configMap)({ a }, { metadata: { annotations: onSources[source] } });
  const sources = (changed) => Object.fromEntries(all.map((id) => [id, content(id, id === changed ? '2' : '1')]));
  return all.filter((source) => rolls(resource, sources(undefined), sources(source), options));
}

describe('under mode warn', () => {
  const reloader = [
    ...['1', 't', 'T', 'true', 'True', 'TRUE'].map((value) => [{ [`${R}/auto`]: value }, [APP, DB]]),
    ...['false', 'yes', 'tRUE', ''].map((value) => [{ [`${R}/auto`]: value }, []]),
    [{ [`configmap.${R}/auto`]: 'true' }, [APP]],
    [{ [`secret.${R}/auto`]: 'true' }, [DB]],
    [{ [`configmap.${R}/reload`]: 'app' }, [APP]],
    [{ [`configmap.${R}/reload`]: 'app.*' }, [APP, FLAGS]],
    [{ [`configmap.${R}/reload`]: 'a+, f.*s' }, []],
    [{ [`secret.${R}/reload`]: ' db , t[a-z]+ ' }, [DB, TLS]],
    [{ [`secret.${R}/reload`]: '.*', [`${R}/auto`]: 'false' }, [DB, TLS]],
  ].map(([annotations, expected]) => ({ annotations, expected }));

  test.each(reloader)(
    '$annotations on the workload or its template rolls for $expected',
    ({ annotations, expected }) => {
      expect(rollsFor(web(annotations))).toEqual(expected);
      expect(rollsFor(web({}, annotations))).toEqual(expected);
    },
  );

  test.each([
    [{}, []],
    [{ ...AUTO, [`configmaps.exclude.${R}/reload`]: 'other, app' }, [DB]],
    [{ ...AUTO, [`configmaps.exclude.${R}/reload`]: 'a.*' }, [APP, DB]],
    [{ [`secret.${R}/reload`]: 'db,tls', [`secrets.exclude.${R}/reload`]: 'db' }, [TLS]],
    [WAVE, [APP, DB]],
    [{ 'wave.pusher.com/update-on-config-change': 'false' }, []],
    [{ ...WAVE, 'wave.pusher.com/extra-configmaps': 'app-flags,absent' }, [APP, DB, FLAGS]],
    [{ ...WAVE, 'wave.pusher.com/extra-secrets': 'shop/tls' }, [APP, DB, TLS]],
    [{ 'wave.pusher.com/extra-secrets': 'tls' }, []],
  ])('%j rolls for %j', (annotations, expected) => {
    expect(rollsFor(web(annotations))).toEqual(expected);
  });

  test("the workload's annotation wins over its template's", () => {
    expect(rollsFor(web({ [`${R}/auto`]: 'false' }, AUTO))).toEqual([]);
  });

  test.each([
    [{ [`configmap.${R}/reload`]: 'app-flags' }, AUTO, [DB, FLAGS]],
    [{ [`secret.${R}/auto`]: 'false' }, AUTO, [APP]],
    [
      { [`configmap.${R}/auto`]: 'true' },
      { [`secret.${R}/reload`]: 'tls', [`configmap.${R}/reload`]: '.*' },
      [APP, TLS],
    ],
    [{ [`${R}/search`]: 'false' }, { [`secret.${R}/reload`]: 'tls' }, []],
  ])('each kind of source falls back by itself: %j with %j on the template rolls for %j', (own, template, expected) => {
    expect(rollsFor(web(own, template))).toEqual(expected);
  });

  test("the template's search covers only the kinds that fall back to it", () => {
    const match = { [`${R}/match`]: 'true' };
    const resource = web({ [`configmap.${R}/auto`]: 'false' }, { [`${R}/search`]: 'true' });
    expect(rollsFor(resource, { [APP]: match, [DB]: match })).toEqual([DB]);
  });

  test('search tracks only the referenced sources that match', () => {
    const match = { [`${R}/match`]: 'true' };
    expect(rollsFor(web({ [`${R}/search`]: 'true' }), { [DB]: match, [TLS]: match })).toEqual([DB]);
  });

  test('ignore on a source beats every opt-in', () => {
    const resource = web({ ...AUTO, [`configmap.${R}/reload`]: 'app' });
    expect(rollsFor(resource, { [APP]: { [`${R}/ignore`]: 'true' } })).toEqual([DB]);
  });

  test('a running workload that opted in is adopted with no restart', () => {
    const adopted = decide(web(AUTO), undefined, { ...WARN, reconcile: {} });
    expect(adopted.stamps).toEqual({});
    expect(Object.keys(adopted.state.base)).toEqual([APP, DB]);
  });
});

test('an opt-out still counts in mode roll', () => {
  expect(rollsFor(web({ [`${R}/auto`]: 'false' }), {}, { flags: { mode: 'roll' } })).toEqual([]);
});

test('a pause period is the time over which changes merge', () => {
  expect(decide(web({ [`deployment.${R}/pause-period`]: '1m30s' })).settings.settleMs).toBe(90_000);
});

test.each([
  [`configmap.${R}/reload`, 'app-config['],
  [`configmap.${R}/reload`, '(?=app).*'],
  [`deployment.${R}/pause-period`, 'soon'],
  [`${R}/rollout-strategy`, 'restart'],
  ['wave.pusher.com/extra-secrets', 'elsewhere/tls'],
])('%s: %s gets a warning, and the other annotations still work', (name, value) => {
  const resource = web({ ...AUTO, [name]: value });
  expect(decide(resource, undefined, WARN).warnings).toEqual([expect.stringContaining(`[bad-setting] ${name}`)]);
  expect(rollsFor(resource)).toEqual([APP, DB]);
});

describe.each(['Job', 'CronJob'])('a %s', (kind) => {
  const job = (options) => decide(workload([envFrom(APP)], { kind, ...options }), undefined, WARN);

  test.each([AUTO, { [`secret.${R}/reload`]: 'db' }, { [`${R}/search`]: 'true' }])(
    'with %j is left as it is, and is told that no run follows a change',
    (annotations) => {
      const warnings = [
        expect.stringContaining(`[bad-setting] ${Object.keys(annotations)[0]}: Restamp starts no run of a ${kind}`),
      ];
      expect(job({ metadata: { annotations } })).toMatchObject({ patch: [], warnings });
      expect(job({ template: { annotations } })).toMatchObject({ patch: [], warnings });
    },
  );

  test('that opts out gets no finding', () => {
    expect(
      job({ metadata: { annotations: { [`${R}/auto`]: 'false' } }, template: { annotations: AUTO } }).codes,
    ).toEqual([]);
  });
});

test("a CronJob's Jobs do not repeat its finding", () => {
  const options = {
    kind: 'Job',
    metadata: { ownerReferences: [{ kind: 'CronJob' }] },
    template: { annotations: AUTO },
  };
  expect(decide(workload([envFrom(APP)], options)).codes).toEqual([]);
});
