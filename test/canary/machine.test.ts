import { describe, expect, it } from 'vitest';
import { CONFIG, DEADLINE, due, move, NOW, pods, ROUTE, routed } from '../support/canary.ts';

const PROBLEM = { reason: 'RouteNotFound', message: 'there is no HTTPRoute route' };
const NONE = { type: 'none' };
const UNDECIDED = { type: 'undecided', why: 'restamp.dev/hold is set' };
const OF_CONFIG = { subject: 'config', config: CONFIG };
const ABORTED = { reason: 'AbortRequested', message: 'a user aborted it' };
const NOTHING = { weight: 0, replicas: undefined, promote: false, reject: false };
const UNTIMED = { stable: { promoted: true, rollout: 'under way', available: 0, unenforcedDeadlineMs: 30_000 } };
const LAST = { step: 3, weight: 100 };

const check = ([, given, expected]) => expect(move(given)).toMatchObject(expected);

describe('a resource without a release', () => {
  it.for([
    [
      'is idle with nothing to release',
      { change: NONE },
      { phase: 'Idle', reason: 'NothingToRelease', releasedGeneration: 2 },
    ],
    ['names what blocks it', { problem: PROBLEM }, { reason: 'Blocked', problem: PROBLEM, releasedGeneration: 0 }],
    [
      'waits for undecided config',
      { change: UNDECIDED },
      { reason: 'Waiting', message: UNDECIDED.why, releasedGeneration: 0 },
    ],
    [
      'notes that the Deployment has its version even while it is blocked',
      { problem: PROBLEM, stable: { promoted: true } },
      { reason: 'Blocked', releasedGeneration: 2 },
    ],
    ['starts nothing while it is deleted', { canary: { deleting: true } }, { phase: 'Idle' }],
    [
      'keeps its last outcome',
      { change: NONE, status: { phase: 'Aborted', ...ABORTED } },
      { phase: 'Aborted', ...ABORTED },
    ],
    ['forgets a problem that is gone', { change: NONE, status: { problem: PROBLEM } }, { problem: undefined }],
  ])('%s', ([, given, expected]) => {
    expect(move({ release: null, ...given })).toMatchObject({ ...expected, release: undefined, orders: NOTHING });
  });

  it.for([
    ['spec', {}, 0],
    ['config', CONFIG, 2],
  ])('starts a release of its %s with pods and no traffic', ([subject, config, releasedGeneration]) => {
    expect(move({ release: null, change: due(subject, config) })).toMatchObject({
      phase: 'Progressing',
      reason: 'Started',
      releasedGeneration,
      release: { subject, config, generation: 2, route: ROUTE, template: 't1', stage: 'stepping', step: 1, weight: 0 },
      orders: { ...NOTHING, replicas: 1 },
    });
  });

  it.for([
    ['a canary with traffic', { leftover: 'r0', copy: pods(3), route: routed(25), change: NONE }, 3],
    ['a canary while it is blocked', { leftover: 'r0', copy: pods(3), problem: PROBLEM }, 3],
    ['a weight with no canary', { route: routed(25) }, undefined],
  ])('returns traffic first when it finds %s', ([, given, replicas]) => {
    const next = move({ release: null, ...given });
    expect(next).toMatchObject({ phase: 'Aborted', reason: 'RecordLost', release: { stage: 'returning' } });
    expect(next.orders).toEqual({ ...NOTHING, replicas });
    const last = move({ release: { ...next.release, stage: 'removing' }, copy: undefined });
    expect(last).toMatchObject({ release: undefined, releasedGeneration: 0 });
  });

  it('gives each release its own id, so that an old command does nothing', () => {
    expect(move({ release: null }).release.id).not.toBe(move({ release: null, now: NOW + 1 }).release.id);
  });
});

describe('a step', () => {
  it.for([
    [
      'moves no traffic before there is a canary',
      { release: { weight: 0 }, copy: undefined },
      { reason: 'WaitingForPods', release: { weight: 0, stuckSince: NOW }, orders: { weight: 0, replicas: 1 } },
    ],
    [
      'keeps the last weight until all its pods are ready',
      { release: { step: 2 }, copy: pods(4) },
      { message: '4 of 5 canary pods are ready', weight: 10, orders: { weight: 10, replicas: 5 } },
    ],
    [
      'orders its weight then, but reports the real one',
      { release: { step: 2 }, copy: pods(5) },
      { reason: 'WaitingForRoute', weight: 10, orders: { weight: 50 } },
    ],
    [
      'starts no pause before the route is accepted',
      { route: routed(10, false) },
      { reason: 'WaitingForRoute', release: expect.not.objectContaining({ since: NOW }) },
    ],
    [
      'orders a weight again that was reset',
      { release: { since: NOW - 1 }, route: routed(undefined) },
      { reason: 'WaitingForRoute', orders: { weight: 10 } },
    ],
    [
      'takes traffic from a canary that lost its pods',
      { release: { since: NOW - 1 }, copy: pods(0) },
      { reason: 'WaitingForPods', orders: { weight: 0, replicas: 1 } },
    ],
    [
      'gives it back only once they are all ready again',
      { release: { ...LAST, since: NOW - 1 }, copy: pods(9), route: routed(0) },
      { reason: 'WaitingForPods', orders: { weight: 0, replicas: 10 } },
    ],
    [
      'keeps its pods when an autoscaler shrinks the idle stable Deployment',
      { release: { step: 2, weight: 50 }, copy: pods(5), stable: { replicas: 2 } },
      { phase: 'Paused', orders: { weight: 50, replicas: 5 } },
    ],
    [
      'follows it down by replica ratio, where pods are the weight',
      { release: { step: 2, route: undefined }, route: undefined, copy: pods(10), stable: { replicas: 2 } },
      { orders: { replicas: 2 } },
    ],
    [
      'starts its pause when it has the weight',
      { release: { stuckSince: NOW - 5 } },
      { phase: 'Paused', message: 'paused until 2027-01-15T08:01:00Z', release: { since: NOW, stuckSince: undefined } },
    ],
    ['goes on while config is undecided', { change: UNDECIDED }, { phase: 'Paused' }],
    [
      'ends on a promote that names it',
      { canary: { promote: 'r1/1' } },
      { reason: 'NextStep', step: 2, release: { since: undefined }, orders: { weight: 10, replicas: 5 } },
    ],
    ["ignores another step's promote", { canary: { promote: 'r1/2' } }, { phase: 'Paused', step: 1 }],
    ["ignores another release's commands", { canary: { promote: 'r0/1', abort: 'r0' } }, { phase: 'Paused', step: 1 }],
    [
      'waits for ever in an empty pause',
      { release: { step: 2, weight: 50, since: 0 }, copy: pods(5) },
      { reason: 'WaitingForPromote', message: expect.stringContaining('restamp promote release -n shop') },
    ],
    ['bears as many restarts as it is told to', { spec: { maxRestarts: 2 }, copy: pods(1, 2) }, { phase: 'Paused' }],
  ])('%s', check);

  it.for([
    [{ seconds: 60 }, 60_000],
    [{ minutes: 2 }, 120_000],
    [{ hours: 1, minutes: 2, seconds: 3 }, 3_723_000],
    [{ seconds: 0 }, 0],
    [undefined, 0],
  ])('with the pause %j lasts %i ms', ([pause, ms]) => {
    const spec = { steps: [{ weight: 10, pause }, { weight: 20 }] };
    const after = (elapsed) => move({ spec, release: { since: NOW }, now: NOW + elapsed }).reason;
    expect([after(ms - 1), after(ms)]).toEqual(['Pause', 'NextStep']);
  });

  it('gives a mesh that names no generation five seconds to refuse the weight', () => {
    const spec = { steps: [{ weight: 10 }] };
    const after = (elapsed, accepted) =>
      move({ spec, release: { since: NOW - elapsed }, route: { ...routed(10, accepted), undated: true } }).reason;
    expect([after(4999, true), after(5000, true), after(5000, false)]).toEqual([
      'WaitingForRoute',
      'Promoting',
      'WaitingForRoute',
    ]);
  });

  it.for([
    ['pods', { copy: pods(0) }, 'WaitingForPods'],
    ['the route', { route: routed(0) }, 'WaitingForRoute'],
    ['acceptance', { route: routed(10, false) }, 'WaitingForRoute'],
  ])('waits for %s until the deadline, then holds the config back lest it start again', ([, seen, reason]) => {
    const after = (elapsed) => move({ ...seen, release: { ...OF_CONFIG, stuckSince: NOW - elapsed } });
    expect(after(DEADLINE - 1)).toMatchObject({ reason, release: { stuckSince: NOW - DEADLINE + 1 } });
    expect(after(DEADLINE)).toMatchObject({
      phase: 'Aborted',
      reason: 'DeadlineExceeded',
      orders: { weight: 0, reject: true },
    });
  });
});

describe('sizing', () => {
  const sized = (spec, route, replicas, weight) =>
    move({ spec: { ...spec, steps: [{ weight }] }, release: { route }, stable: { replicas }, copy: undefined }).orders
      .replicas;

  it.for([
    // Stable pods and weight; then canary pods with a route, by replica ratio, and for blue/green.
    [10, 0, 1, 0, 10],
    [10, 1, 1, 1, 10],
    [10, 11, 2, 1, 10],
    [3, 25, 1, 1, 3],
    [10, 26, 3, 4, 10],
    [10, 50, 5, 10, 10],
    [10, 75, 8, 10, 10],
    [10, 100, 10, 10, 10],
    [1, 10, 1, 1, 1],
    [0, 50, 1, 1, 1],
  ])('%i stable pods at weight %i need %i, %i or %i', ([stable, weight, ...expected]) => {
    expect([
      sized({}, ROUTE, stable, weight),
      sized({}, undefined, stable, weight),
      sized({ strategy: 'BlueGreen' }, ROUTE, stable, weight),
    ]).toEqual(expected);
  });

  it.for([
    [0, 0, 0],
    [1, 2, 33],
    [1, 10, 9],
    [3, 3, 50],
    [1, 0, 100],
  ])('without a route, %i ready canary pods beside %i are reported as %i percent', ([canary, available, weight]) => {
    expect(
      move({ release: { route: undefined }, route: undefined, copy: pods(canary), stable: { available } }).weight,
    ).toBe(weight);
  });
});

describe('promotion', () => {
  const GIT = { promotion: 'WaitForGit' };
  const at = (stage, given = {}) => ({ copy: pods(10), ...given, release: { ...LAST, stage, ...given.release } });
  const promoted = (rollout) => ({ stable: { promoted: true, template: 't2', rollout }, change: NONE });

  it.for([
    [
      'follows the last step, with the traffic kept',
      at('stepping'),
      { phase: 'Promoting', release: { stage: 'promoting' }, orders: { weight: 100, replicas: 10, promote: true } },
    ],
    ['is ordered again until it shows', at('promoting'), { orders: { promote: true } }],
    ['says why it waits', at('promoting', { change: UNDECIDED }), { reason: 'Waiting', message: UNDECIDED.why }],
    [
      'leaves an image to Git, with no deadline',
      at('promoting', { spec: GIT, release: { since: 0 } }),
      { reason: 'WaitingForGit', orders: { weight: 100, promote: false } },
    ],
    [
      'does not wait for Git with config',
      at('promoting', { spec: GIT, release: OF_CONFIG }),
      { orders: { promote: true } },
    ],
    [
      'keeps the canary while the stable pods roll',
      at('rolling', promoted('under way')),
      { reason: 'StableRolling', orders: { weight: 100, replicas: 10, promote: false } },
    ],
    [
      'takes no verdict from the look that first shows the template',
      at('promoting', promoted('complete')),
      { release: { stage: 'rolling' } },
    ],
    [
      'may be made by the user in mid-step',
      promoted('under way'),
      { phase: 'Promoting', release: { stage: 'rolling' }, orders: { weight: 10 } },
    ],
    [
      'returns traffic once they have rolled',
      at('rolling', promoted('complete')),
      { reason: 'Finishing', release: { stage: 'returning', since: NOW }, orders: { weight: 0, replicas: 10 } },
    ],
    [
      'fails with the stable rollout, and says what is left to do',
      at('rolling', promoted('failed')),
      { reason: 'PromotionFailed', message: expect.stringContaining('undo it'), orders: { weight: 0 } },
    ],
    [
      'times a stable rollout that Kubernetes does not, but not from an earlier wait',
      at('promoting', { ...UNTIMED, release: { stuckSince: NOW - DEADLINE } }),
      { reason: 'StableRolling', release: { stuckSince: NOW } },
    ],
    [
      'waits for such a rollout until its deadline',
      at('rolling', { ...UNTIMED, release: { stuckSince: NOW - 29_999 } }),
      { reason: 'StableRolling', release: { stuckSince: NOW - 29_999 } },
    ],
    [
      'fails with such a rollout at its deadline',
      at('rolling', { ...UNTIMED, release: { stuckSince: NOW - 30_000 } }),
      { reason: 'PromotionFailed' },
    ],
    [
      'stops timing once a stable pod is available',
      at('rolling', { ...promoted('under way'), release: { stuckSince: NOW - DEADLINE } }),
      { reason: 'StableRolling', release: { stuckSince: undefined } },
    ],
    [
      'makes no new canary while they roll',
      at('rolling', { ...promoted('under way'), copy: undefined }),
      { reason: 'StableRolling', orders: NOTHING },
    ],
    [
      'takes no orders from a spec that has changed since',
      at('rolling', { ...promoted('under way'), canary: { generation: 3 } }),
      { reason: 'SpecChanged', message: expect.stringContaining('already has'), orders: { weight: 0 } },
    ],
    [
      'ends when it is undone',
      at('rolling'),
      { phase: 'Aborted', reason: 'PromotionUndone', orders: { weight: 0, promote: false } },
    ],
  ])('%s', check);
});

it.for([
  [
    { ...pods(1, 2), crash: 'container app exited with code 3' },
    'container app exited with code 3 and restarted 2 times',
  ],
  [
    { ...pods(0), obstacle: 'container app is not ready' },
    'at the deadline, 0 of 1 canary pods are ready, as container app is not ready',
  ],
])('stores why the pods failed while they still exist (%#)', ([copy, message]) => {
  expect(move({ copy, release: { stuckSince: NOW - DEADLINE } })).toMatchObject({
    release: { stage: 'returning', aborted: { message } },
    orders: { replicas: expect.any(Number) },
  });
});

describe.for(['stepping', 'promoting'])('an abort while %s', (stage) => {
  it.for([
    ['Deleted', { canary: { deleting: true } }, true],
    ['AbortRequested', { canary: { abort: 'r1' } }, true],
    ['CanaryRestarted', { copy: pods(1, 1) }, true],
    ['SpecChanged', { canary: { generation: 3 } }, false],
    ['TemplateChanged', { stable: { template: 't2' } }, false],
    ['RouteNotFound', { problem: PROBLEM }, false],
    ['DeploymentNotFound', { stable: { template: '' }, problem: { ...PROBLEM, reason: 'DeploymentNotFound' } }, false],
    ['ConfigChanged', { change: NONE }, false],
    ['ConfigChanged', { change: due('config', { 'configmap/app': 'newer' }) }, false],
  ])('for %s returns traffic first, and rejects only config that is to blame', ([reason, given, blamed]) => {
    for (const release of [{}, OF_CONFIG]) {
      const reject = blamed && release === OF_CONFIG;
      const next = move({ ...given, release: { ...release, stage } });
      expect(next).toMatchObject({ phase: 'Aborted', reason, weight: 10, release: { stage: 'returning' } });
      expect(next.orders).toEqual({ weight: 0, replicas: 1, promote: false, reject });
      expect(next.message.includes('held back')).toBe(reject);
    }
  });
});

describe('the end of a release', () => {
  const at = (stage, elapsed, { release, ...given } = {}) => ({
    ...given,
    release: { stage, weight: 0, since: NOW - elapsed, ...release },
  });
  const stays = (stage) => ({ release: { stage }, orders: { weight: 0, replicas: 1 } });
  const REMOVING = { release: { stage: 'removing' }, orders: NOTHING };
  const RATIO = { release: { route: undefined }, route: undefined };
  const REJECTING = { ...OF_CONFIG, aborted: ABORTED, rejects: true };

  it.for([
    [
      'keeps the pods as long as they have traffic',
      at('returning', 9 * DEADLINE, { route: routed(10) }),
      stays('returning'),
    ],
    ['keeps them while the weight is unknown', at('returning', 0, { route: routed(undefined) }), stays('returning')],
    ['waits for the gateway', at('returning', DEADLINE - 1, { route: routed(0, false) }), stays('returning')],
    ['gives up on a silent gateway', at('returning', DEADLINE, { route: routed(0, false) }), stays('draining')],
    [
      'counts the drain from the return of traffic',
      at('returning', 99_000),
      { release: { stage: 'draining', since: NOW } },
    ],
    ['has nothing to drain without a canary', at('returning', 0, { copy: undefined }), REMOVING],
    ['drains for 30 seconds', at('draining', 29_999), stays('draining')],
    ['then removes the canary', at('draining', 30_000), REMOVING],
    ['starts over if traffic comes back', at('draining', 30_000, { route: routed(10) }), stays('returning')],
    [
      'scales to zero where pods are the only route',
      at('returning', 0, RATIO),
      { release: { stage: 'returning' }, orders: { replicas: 0 } },
    ],
    ['needs no drain there', at('returning', 0, { ...RATIO, copy: pods(0) }), REMOVING],
    [
      'cannot be aborted once promoted',
      at('draining', 0, { canary: { abort: 'r1', deleting: true }, copy: pods(1, 5) }),
      { phase: 'Promoting' },
    ],
    ['waits until the canary is gone', at('removing', 0), REMOVING],
    [
      'is a success without an abort',
      at('removing', 0, { copy: undefined }),
      { phase: 'Succeeded', release: undefined, releasedGeneration: 2 },
    ],
    [
      'leaves a changed spec still to release',
      at('removing', 0, { copy: undefined, canary: { generation: 3 }, release: { aborted: ABORTED } }),
      { phase: 'Aborted', ...ABORTED, release: undefined, releasedGeneration: 2 },
    ],
    [
      'waits until failed config is rejected',
      at('removing', 0, { copy: undefined, release: REJECTING }),
      { release: { stage: 'removing' }, orders: { reject: true } },
    ],
    [
      'comes once it is',
      at('removing', 0, { copy: undefined, release: REJECTING, stable: { rejected: true } }),
      { phase: 'Aborted', release: undefined, releasedGeneration: 0, orders: NOTHING },
    ],
  ])('%s', check);
});
