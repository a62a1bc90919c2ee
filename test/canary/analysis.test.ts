import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { judge, measurementDueAt } from '../../src/canary/analysis.ts';
import { measure } from '../../src/canary/prometheus.ts';
import { parseSpec } from '../../src/canary/spec.ts';
import { DEADLINE, move, NOW, pods } from '../support/canary.ts';

const analysis = { query: 'rate(errors{app="a&b"}[1m]) + 0', min: 0, max: 1 };
const SPEC = parseSpec({ spec: { analysis } });
const [PASS, FAIL, UNKNOWN] = ['pass', 'fail', 'unknown'].map((type) => ({ type, detail: `a ${type}` }));

describe('a step with an analysis', () => {
  const OVER = NOW - 60_000;
  const measured = (measurement, release = {}, more = {}) =>
    move({ spec: { analysis: { ...analysis, ...more } }, release: { since: OVER, ...release }, measurement });

  it.for([
    ['ends on a pass', PASS, {}, 'NextStep'],
    ['ends on a pass from during its pause', undefined, { passed: true, measuredAt: OVER + 1 }, 'NextStep'],
    ['keeps its pause in spite of a pass', PASS, { since: NOW - 1 }, 'Pause'],
    ['waits for a first answer', undefined, {}, 'WaitingForAnalysis'],
    ["does not count the last step's pass", undefined, { passed: true, measuredAt: OVER }, 'WaitingForAnalysis'],
    ['does not count a pass before an error', UNKNOWN, { passed: true, measuredAt: NOW - 1 }, 'WaitingForAnalysis'],
    ['aborts on a failure, even in its pause', FAIL, { since: NOW - 1 }, 'AnalysisFailed'],
    ['bears no answer until the deadline', UNKNOWN, { blindSince: NOW - DEADLINE + 1 }, 'WaitingForAnalysis'],
    ['aborts at the deadline', UNKNOWN, { blindSince: NOW - DEADLINE }, 'AnalysisInconclusive'],
    ['is saved by an answer', PASS, { blindSince: NOW - DEADLINE }, 'NextStep'],
  ])('%s', ([, measurement, release, reason]) => {
    expect(measured(measurement, release).reason).toBe(reason);
  });

  it('starts the deadline at the first missing answer', () => {
    expect(measured(UNKNOWN).release).toMatchObject({ blindSince: NOW, measuredAt: NOW });
  });

  it('adds up failures across passes, until they exceed the limit', () => {
    const after = (measurement, failures) => measured(measurement, { failures }, { failureLimit: 2 });
    expect(after(FAIL, 1)).toMatchObject({ reason: 'WaitingForAnalysis', release: { failures: 2 } });
    expect(after(PASS, 2)).toMatchObject({ reason: 'NextStep', release: { failures: 2 } });
    expect(after(FAIL, 2)).toMatchObject({ reason: 'AnalysisFailed', orders: { weight: 0 } });
  });

  it('rejects config that fails it', () => {
    expect(measured(FAIL, { subject: 'config' }).orders.reject).toBe(true);
  });

  it('cannot be promoted past it', () => {
    expect(move({ spec: { analysis }, canary: { promote: 'r1/1' } }).reason).toBe('WaitingForAnalysis');
  });

  it('needs no answer at weight 0', () => {
    const spec = { analysis, steps: [{ weight: 0 }, { weight: 10 }] };
    expect(move({ spec, release: { weight: 0 } }).reason).toBe('NextStep');
  });

  it('does not abort a slow stable rollout for answers that nobody asks for any more', () => {
    const release = { stage: 'rolling', step: 3, weight: 100, blindSince: NOW - DEADLINE };
    const stable = { promoted: true, rollout: 'under way' };
    expect(move({ spec: { analysis }, release, stable, copy: pods(10) }).reason).toBe('StableRolling');
  });

  it.for([
    [{}, NOW + 30_000],
    [{ measuredAt: NOW + 5 }, NOW + 30_005],
    [{ measuredAt: NOW - 5 }, NOW + 30_000],
    [{ stage: 'promoting' }, NOW + 30_000],
    [{ stage: 'rolling' }, Infinity],
    [{ stage: 'returning' }, Infinity],
    [{ weight: 0 }, Infinity],
    [{ since: undefined }, Infinity],
  ])('with %o is next measured at %d', ([release, at]) => {
    expect(measurementDueAt(SPEC, { stage: 'stepping', weight: 10, since: NOW, ...release })).toBe(at);
  });
});

it.for([
  [[0, 1], 'pass', '0'],
  [[0.123456], 'pass', '0.1235'],
  [[0.5, 1.5], 'fail', '1.5, above 1'],
  [[-1], 'fail', '-1, below 0'],
  [[NaN, 2], 'fail', '2, above 1'],
  [[NaN, 0.5], 'unknown', 'no data'],
  [[], 'unknown', 'no data'],
])('the series %o, bounded by 0 and 1, give: %s', ([values, type, gave]) => {
  expect(judge(SPEC.analysis, values)).toEqual({ type, detail: `the query gave ${String(gave)}` });
});

describe('a query to Prometheus', () => {
  const result = (resultType, found) => ({ status: 'success', data: { resultType, result: found } });
  const vector = (...values) =>
    result(
      'vector',
      values.map((value) => ({ metric: {}, value: [1, value] })),
    );
  const answering = (status, body, headers?) => (response) =>
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));

  async function prometheus(answer) {
    const requests = [];
    const server = createServer(async (request, response) => {
      requests.push({ url: request.url, authorization: request.headers.authorization, body: await text(request) });
      answer(response);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    return { server, requests, address: new URL(`http://me:p%40ss@127.0.0.1:${server.address().port}/prom/`) };
  }

  it('goes under the path of the address, with its credentials', async () => {
    const { address, requests } = await prometheus(answering(200, vector('0.5')));
    await measure(address, SPEC.analysis);
    expect(requests).toMatchObject([{ url: '/prom/api/v1/query', authorization: `Basic ${btoa('me:p@ss')}` }]);
    expect(new URLSearchParams(requests[0].body).get('query')).toBe(analysis.query);
  });

  it.for([
    ['a vector', answering(200, vector('0.5', '1e-3')), 'pass', 'gave 0.5'],
    ['a scalar', answering(200, result('scalar', [1, '1'])), 'pass', 'gave 1'],
    ['one bad series', answering(200, vector('0.5', '7')), 'fail', 'gave 7'],
    ['+Inf', answering(200, vector('+Inf')), 'fail', 'above 1'],
    ['-Inf', answering(200, vector('-Inf')), 'fail', 'below 0'],
    ['NaN', answering(200, vector('NaN')), 'unknown', 'no data'],
    ['no series', answering(200, vector()), 'unknown', 'no data'],
    ['a native histogram', answering(200, result('vector', [{ histogram: [1, {}] }])), 'unknown', 'no data'],
    ['an empty value', answering(200, vector('')), 'unknown', 'no data'],
    ['a value that is no string', answering(200, vector(7)), 'unknown', 'no data'],
    ['a range', answering(200, result('matrix', [])), 'unknown', 'a scalar or an instant vector'],
    ['a syntax error', answering(400, { status: 'error', error: 'parse error' }), 'unknown', 'parse error'],
    ["a proxy's error page", answering(503, '<html>'), 'unknown', 'HTTP 503'],
    ['an empty answer', answering(200, ''), 'unknown', 'HTTP 200'],
    ['a redirect to a login', answering(302, '', { location: '/login' }), 'unknown', 'HTTP 302'],
    ['an endless answer', answering(200, ' '.repeat(2 ** 20 + 1)), 'unknown', 'over 1 MiB'],
    ['a dropped connection', (response) => response.destroy(), 'unknown', 'Prometheus failed'],
    ['silence', () => undefined, 'unknown', 'timeout'],
  ])('that meets %s is judged by it, in one request', async ([, answer, type, detail]) => {
    const { address, requests } = await prometheus(answer);
    const measurement = await measure(address, SPEC.analysis);
    expect(measurement).toEqual({ type, detail: expect.stringContaining(detail) });
    expect(measurement.detail).not.toMatch(/127\.0\.0\.1|p(@|%40)ss/);
    expect(requests).toHaveLength(1);
  });

  it('that is refused names the cause and not the address', async () => {
    const { address, server } = await prometheus(() => undefined);
    await once(server.close(), 'close');
    expect(await measure(address, SPEC.analysis)).toEqual({
      type: 'unknown',
      detail: 'Prometheus failed: ECONNREFUSED',
    });
  });
});
