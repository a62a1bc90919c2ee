/** Consumers of one source at each step of a change, and what `next()` sees of them. The change is from 1 to 2. */
import { approvalOf } from '../../src/core/stamp/approval.ts';
import { digestSource } from '../../src/core/source/reading.ts';
import { stampsId } from '../../src/core/stamp/stamp.ts';
import { BUILT_IN_KINDS } from '../../src/core/workload/kinds.ts';
import { next } from '../../src/rollout/next.ts';
import { wholeStamps } from '../../src/rollout/observation.ts';
import { followRollout } from '../../src/rollout/progress.ts';
import { NO_RECORD } from '../../src/rollout/record.ts';
import { stakeIn } from '../../src/rollout/staging/member.ts';
import { counts, ROLLOUT } from './argo.ts';
import { APP, config, decide, edited, NOW, observe, settings, withState, workload } from './builders.ts';
import { CLONE_SET } from './kruise.ts';

export const SECOND = 1000;
export const MINUTE = 60_000;
export const CHANGED = config('2');
const kinds = [...BUILT_IN_KINDS, ROLLOUT, CLONE_SET];

/** The status of a workload with three replicas: all pods, those on the new template, and those that are available. */
export const pods = (all, updated, available) => ({ ...counts(all, updated, available), readyReplicas: available });
export const HEALTHY = pods(3, 3, 3);
export const SURGING = pods(4, 1, 3);
export const DOWN = pods(3, 3, 0);

export const withStatus = (resource, status) => ({ ...resource, status: { observedGeneration: 1, ...status } });
export const annotated = (resource, set) =>
  edited(resource, ({ metadata }) => Object.assign(metadata.annotations, settings(set)));

/** It runs the content `on`. Other options are those of `workload()`. */
export function waiting(name, { uses, on = config(), status = HEALTHY, probe, state, ...options } = {}) {
  const manifest = edited(workload(uses, options), ({ metadata, spec }) => {
    Object.assign(metadata, { name, generation: 1 });
    if (probe) spec.template.spec.containers[0].readinessProbe = { tcpSocket: { port: 80 } };
  });
  const stored = withStatus(decide(manifest, on, { kinds }).stored, status);
  return state ? withState(stored, state) : stored;
}

/** One waiting consumer for each letter. */
export const several = (letters, options) => letters.split('').map((name) => waiting(name, options));

/** What names the present content of a source in a state. */
export function changeOf(resource, sources, source = APP) {
  const { input, plan } = observe(resource, sources, { kinds, reconcile: {} });
  const dependency = plan.dependencies.find((each) => each.source === source);
  return wholeStamps(input, dependency)[0].text;
}

const stampsIn = ({ spec }) => spec.template.metadata.annotations;

/** It is rolling out a staged change to `source`. `rollout` overrides fields of the stored rollout. */
export function trying(name, { on = CHANGED, source = APP, rollout, status = SURGING, ...options } = {}) {
  const resource = waiting(name, { ...options, on, status });
  const begun = { stamps: stampsId(stampsIn(resource)), generation: 1, trigger: 'controller', sources: [source] };
  return withState(resource, {
    good: stampsIn(waiting(name, options)),
    cause: [source],
    rollout: { ...begun, changes: { [source]: changeOf(resource, on, source) }, announced: true, ...rollout },
  });
}

export const failed = (name, options) =>
  trying(name, { ...options, rollout: { failure: 'crash-loop', ...options?.rollout } });
export const inconclusive = (name, options) => trying(name, { ...options, rollout: { inconclusive: true } });
/** Its rollout has completed, and it has yet to pass. */
export const baking = (name, options) => trying(name, { ...options, status: HEALTHY });

export function passed(name, { on = CHANGED, ...options } = {}) {
  const resource = waiting(name, { ...options, on });
  return withState(resource, { passed: { [APP]: changeOf(resource, on) } });
}

/** The sources, with these Restamp annotations on `configmap/app`. */
export const sourceWith = (set, sources = CHANGED) => ({
  ...sources,
  [APP]: { ...sources[APP], metadata: { annotations: settings(set) } },
});
export const approvalFor = (sources) => approvalOf(digestSource('configmap', sources[APP]).digests, 'salt');

/**
 * The arguments of a policy or of `next()`. By default the one who asks is a controller that has just started, the
 * change has settled and a slot is free. With `at: 'admission'` it is a client's write of the unchanged workload.
 */
export function ask(resource, others = [], options = {}) {
  const { at = 'controller', sources = CHANGED, now = NOW, haltAfter = 3, cap = 10, complete = true } = options;
  const { changedAt = NOW - 60 * MINUTE, view, record, old = resource, ...surroundings } = options;
  const leads = at === 'controller';
  const common = { ...surroundings, kinds, now };
  const recordOf = (each) => (leads ? followRollout(NO_RECORD, each, now) : undefined);
  const seen = observe(resource, sources, leads ? { ...common, reconcile: {} } : { ...common, old });
  const inputs = others.map((other) => observe(other, sources, { ...common, reconcile: {} }).input);
  const consumersOf = ({ source }) =>
    inputs
      .map((input) => ({ workload: input.workload, stake: stakeIn(input, source), record: recordOf(input.workload) }))
      .filter(({ stake }) => stake);
  const limits = { rolloutDeadlineMs: 10 * MINUTE, haltAfter, deletionGraceMs: 2 * MINUTE, replicatedSources: [] };
  const controller = leads ? { limits, slotAt: 0, ailing: false, changedAt: () => changedAt, ...view } : undefined;
  return [
    { ...seen, controller, fleet: { haltAfter, cap, complete, others: consumersOf } },
    { ...(recordOf(seen.input.workload) ?? NO_RECORD), ...record },
  ];
}

/** By name, what `next()` decides for each consumer that a change waits for: `rolls`, or the reason why it does not. */
export function outcomes(all, options) {
  const entries = all.flatMap((resource) => {
    const others = all.filter((other) => other !== resource);
    const [seen, record] = ask(resource, others, options);
    if (seen.plan.drift.length === 0) return [];
    const { restart, state, obstacle } = next(seen, record).decision;
    return [[resource.metadata.name, restart ? 'rolls' : (state.hold?.reason ?? obstacle)]];
  });
  return Object.fromEntries(entries);
}

/** The names of those that roll now, as one sorted string. */
export function rolling(all, options) {
  const names = Object.entries(outcomes(all, options)).flatMap(([name, outcome]) => (outcome === 'rolls' ? name : []));
  return names.sort((a, b) => a.localeCompare(b)).join('');
}
