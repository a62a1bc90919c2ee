import { describe, expect, test } from 'vitest';
import { followRollout } from '../../src/rollout/progress.ts';
import { NO_RECORD } from '../../src/rollout/record.ts';
import { judgeRollout, nextJudgement } from '../../src/rollout/verdict.ts';
import { LATE, PAUSED } from '../support/argo.ts';
import { NOW } from '../support/builders.ts';
import { ask, DOWN, HEALTHY, pods, SECOND, SURGING, trying, withStatus } from '../support/consumers.ts';

const QUIET = { count: 3, crashLooping: false, cannotStart: false, restarts: 0, mostRestarts: 0, terminating: false };
const restarted = (restarts) => ({ restarts, mostRestarts: restarts });
const CRASHING = { crashLooping: true, ...restarted(2) };
const NO_IMAGE = { cannotStart: true };
const ARGO = { kind: 'Rollout' };
const AT_PAUSE = { ...pods(4, 1, 4), ...PAUSED };

/** Each look is `[second, status, what the list of pods shows, replicas]`. Returns the verdict after each. */
function verdicts(looks, options) {
  const resource = trying('web', options);
  let record = NO_RECORD;
  return looks.map(([second, status, listed, replicas = 3]) => {
    const version = withStatus({ ...resource, spec: { ...resource.spec, replicas } }, status);
    const view = { pods: listed === 'unknown' ? listed : { ...QUIET, ...listed } };
    const [seen] = ask(version, [], { now: NOW + second * SECOND, view });
    record = judgeRollout(seen, followRollout(record, seen.input.workload, seen.now));
    const { outcome, rollout } = record.progress;
    return outcome ?? rollout.failure ?? (rollout.inconclusive ? 'inconclusive' : 'open');
  });
}

describe('the bake', () => {
  test.for([
    [
      'lasts a minute from when all new pods are healthy',
      [
        [0, SURGING],
        [10, HEALTHY],
      ],
      70,
    ],
    ['lasts as long as restamp.dev/bake says', [[0, HEALTHY]], 300, { set: { bake: '5m' } }],
    [
      'starts again after one restart',
      [
        [0, HEALTHY],
        [30, HEALTHY, restarted(1)],
      ],
      90,
    ],
    [
      'starts again after a brief loss of readiness',
      [
        [0, HEALTHY],
        [30, pods(3, 3, 2)],
        [35, HEALTHY],
      ],
      95,
    ],
    [
      'goes on while the workload scales up',
      [
        [0, HEALTHY],
        [30, pods(5, 5, 3), {}, 5],
      ],
      60,
    ],
    [
      'goes on when the workload scales down',
      [
        [0, HEALTHY],
        [30, pods(2, 2, 2), {}, 2],
      ],
      60,
    ],
    [
      'runs at a pause of the rollout',
      [
        [0, SURGING],
        [10, AT_PAUSE],
      ],
      70,
      ARGO,
    ],
    [
      'goes on from where an earlier leader left it',
      [[40, HEALTHY]],
      60,
      { rollout: { bake: { since: new Date(NOW), restarts: 0 } } },
    ],
  ])('%s', ([, looks, endsAt, options]) => {
    const [, ...last] = looks.at(-1);
    const all = verdicts(looks.concat([endsAt - 1, endsAt].map((second) => [second, ...last])), options);
    expect(all).toEqual([...looks.map(() => 'open'), 'open', 'passed']);
  });

  test('does not end until the pods can be listed', () => {
    expect(
      verdicts([
        [0, HEALTHY],
        [60, HEALTHY, 'unknown'],
        [62, HEALTHY],
      ]),
    ).toEqual(['open', 'open', 'passed']);
  });

  test('of zero passes on completion', () => {
    expect(
      verdicts(
        [
          [0, SURGING],
          [5, HEALTHY],
        ],
        { set: { bake: '0s' } },
      ),
    ).toEqual(['open', 'passed']);
  });

  test.for([
    ['is not needed for a change that is not staged', {}, 'finished'],
    ['keeps a rollback armed, though the change is not staged', { pin: 'all', 'on-failure': 'rollback' }, 'open'],
  ])('%s', ([, set, verdict]) => {
    expect(verdicts([[0, HEALTHY]], { set, rollout: { changes: {} } })).toEqual([verdict]);
  });
});

test.for([
  [
    'fails when its pods crash-loop',
    [
      [0, SURGING],
      [10, SURGING, CRASHING],
    ],
    'crash-loop',
  ],
  [
    'fails when its pods crash during the bake',
    [
      [0, HEALTHY],
      [59, DOWN, CRASHING],
    ],
    'crash-loop',
  ],
  [
    'fails when its pods restart repeatedly, though they look ready',
    [
      [0, HEALTHY],
      [20, HEALTHY, restarted(2)],
      [40, HEALTHY, restarted(3)],
    ],
    'crash-loop',
  ],
  [
    'fails when it is not ready by --rollout-deadline',
    [
      [0, SURGING],
      [599, SURGING],
      [600, SURGING],
    ],
    'deadline',
  ],
  [
    'fails at its own deadline',
    [
      [0, SURGING],
      [20, { ...SURGING, ...LATE }],
    ],
    'deadline',
  ],
  [
    'fails when it is aborted',
    [
      [0, SURGING],
      [10, { ...SURGING, abort: true }],
    ],
    'aborted',
    ARGO,
  ],
  [
    'fails when it is aborted at its pause',
    [
      [0, AT_PAUSE],
      [59, { ...AT_PAUSE, abort: true }],
    ],
    'aborted',
    ARGO,
  ],
  [
    'does not fail while it advances',
    [
      [0, SURGING],
      [500, pods(4, 2, 3)],
      [1000, pods(4, 2, 3)],
    ],
    'open',
  ],
  [
    'does not fail while spec.paused is set',
    [
      [0, SURGING],
      [3600, SURGING],
    ],
    'open',
    { spec: { paused: true } },
  ],
  [
    'is inconclusive when no pod can start within the bake',
    [
      [0, SURGING, NO_IMAGE],
      [59, SURGING, NO_IMAGE],
      [60, SURGING, NO_IMAGE],
    ],
    'inconclusive',
  ],
  [
    'is inconclusive when a quota refuses its pods',
    [
      [0, pods(3, 0, 3), { count: 0 }],
      [60, pods(3, 0, 3), { count: 0 }],
    ],
    'inconclusive',
  ],
  [
    'is inconclusive, and no failure, when no pod can start by the deadline',
    [
      [0, SURGING, NO_IMAGE],
      [600, { ...SURGING, ...LATE }, NO_IMAGE],
    ],
    'inconclusive',
  ],
])('a rollout %s', ([, looks, verdict, options]) => {
  expect(verdicts(looks, options)).toEqual([...looks.slice(1).map(() => 'open'), verdict]);
});

test('a failure stands until the workload has recovered for a whole bake', () => {
  const looks = [[0, SURGING, CRASHING], ...[100, 159, 160].map((second) => [second, HEALTHY, restarted(2)])];
  expect(verdicts(looks)).toEqual(['crash-loop', 'crash-loop', 'crash-loop', 'passed']);
});

test('the time for which pods could not start does not count towards the deadline', () => {
  const looks = [
    [0, SURGING, NO_IMAGE],
    [900, SURGING, NO_IMAGE],
    [910, SURGING],
    [1510, SURGING],
  ];
  expect(verdicts(looks)).toEqual(['open', 'inconclusive', 'open', 'deadline']);
});

test('an abort stands while the status lags behind', () => {
  const looks = [
    [0, { ...SURGING, abort: true }],
    [1, { ...SURGING, abort: true, observedGeneration: 0 }],
  ];
  expect(verdicts(looks, { ...ARGO, rollout: { changes: {} } })).toEqual(['aborted', 'aborted']);
});

test('one list with no pod is no sign of a quota, since it may fall between the old pods and the new', () => {
  const none = pods(0, 0, 0);
  const looks = [
    [0, none, { count: 0, terminating: true }],
    [90, none, { count: 0 }],
    [92, pods(3, 3, 0)],
  ];
  expect(verdicts(looks)).toEqual(['open', 'open', 'open']);
});

test("a new leader's first empty list keeps a rollout inconclusive", () => {
  expect(verdicts([[0, pods(3, 0, 3), { count: 0 }]], { rollout: { inconclusive: true } })).toEqual(['inconclusive']);
});

describe('a Deployment whose rollout Kubernetes does not time', () => {
  const untimed = (status) => ({ ...status, conditions: [{ type: 'Progressing', reason: 'NewReplicaSetAvailable' }] });
  const UNREADY = untimed(pods(3, 3, 0));
  const timed = { ...UNREADY, conditions: [{ type: 'Progressing', reason: 'ReplicaSetUpdated' }] };
  const LAGGING = { ...UNREADY, observedGeneration: 0 };
  const SHORT = { progressDeadlineSeconds: 30 };
  const at = (status, ...seconds) => seconds.map((second) => [second, status]);

  test.each([
    ['fails at its own deadline', at(UNREADY, 0, 29, 30)],
    ['gets minReadySeconds on top', at(UNREADY, 0, 49, 50), { minReadySeconds: 20 }],
    [
      'is not timed while its old pods stop',
      [...[0, 100].map((second) => [second, untimed(pods(0, 0, 0)), { terminating: true }]), ...at(UNREADY, 101, 131)],
    ],
    ['is left to Kubernetes once that times it', at(timed, 0, 599, 600)],
    ['is not judged by a status of its last spec', at(LAGGING, 0, 599, 600)],
    [
      'gets --rollout-deadline while a pod is available, as it may be scaling up',
      at(untimed(pods(3, 3, 2)), 0, 599, 600),
    ],
    [
      'gets --rollout-deadline to replace lost pods once it has completed',
      [[0, untimed(HEALTHY)], ...at(UNREADY, 10, 609, 610)],
    ],
    ['gets no more than --rollout-deadline', at(UNREADY, 0, 599, 600), { progressDeadlineSeconds: 3600 }],
  ])('%s', (_, looks, spec) => {
    const all = verdicts(looks, { spec: { ...SHORT, ...spec } });
    expect(all).toEqual([...looks.slice(1).map(() => 'open'), 'deadline']);
  });

  test('stays failed while the status lags behind', () => {
    const all = verdicts([...at(UNREADY, 0, 30), [31, LAGGING]], { spec: SHORT, rollout: { changes: {} } });
    expect(all).toEqual(['open', 'deadline', 'deadline']);
  });

  test('is judged again at that deadline', () => {
    const [seen] = ask(withStatus(trying('web', { spec: SHORT }), UNREADY), [], { now: NOW, view: { pods: QUIET } });
    expect(nextJudgement(seen, followRollout(NO_RECORD, seen.input.workload, NOW))).toBe(NOW + 30 * SECOND);
  });
});
