import { guardOf, withRejected } from '../core/stamp/canary-hold.ts';
import { at, isEmpty, stringMap, type Json } from '../core/json.ts';
import { DEPLOYMENT } from '../core/workload/kinds.ts';
import { isComplete, parseProgress } from '../core/workload/progress.ts';
import { isSourceId } from '../core/source/id.ts';
import { shortHash, stampKey } from '../core/stamp/stamp.ts';
import { formatState } from '../core/stamp/state.ts';
import { parseWorkload, usersTemplate } from '../core/workload/workload.ts';
import type { KubeClient } from '../kube/client.ts';
import { parsePod } from '../kube/pod.ts';
import { DEPLOYMENTS, meta, pathOf, PODS, SERVICES } from '../kube/resources.ts';
import type { Installation } from '../sources/assess.ts';
import { measurementDueAt } from './analysis.ts';
import { editsFor, findCandidate, type Candidate, type Stable } from './candidate.ts';
import { ownerOf, releaseOf, serviceNameFor } from './copy.ts';
import { canarySelector, copyName, RELEASE } from './names.ts';
import { withPod, type PodSigns } from './pods.ts';
import { measure } from './prometheus.ts';
import { Route } from './route.ts';
import { surveyRatio } from './routers/ratio.ts';
import { selects, type Layout, type Site } from './routers/router.ts';
import { isClosing, type Reason } from './status.ts';
import type { Canary, World } from './world.ts';

export interface Access {
  readonly client: KubeClient;
  readonly installation: Installation;
  readonly prometheus: URL | undefined;
}

/** What a release is made of, where one is due or under way. */
interface Makings {
  readonly problem?: Reason;
  readonly candidate?: Candidate;
  readonly layout?: Layout;
  /** The Service that has the name of the canary's. */
  readonly service?: Json | undefined;
}

/** The cluster as read: the state machine's view, and the objects behind it. */
export interface Sight extends Makings {
  readonly world: World;
  readonly stable: Stable | undefined;
  /** The Deployment that has the canary's name. */
  readonly copy: Json | undefined;
  readonly route: Route | undefined;
}

const NO_STABLE: World['stable'] = {
  replicas: 0,
  available: 0,
  template: '',
  promoted: false,
  rejected: true,
  rollout: 'under way',
};

/** Reads everything fresh: a release is rare, and what it decides moves traffic. */
export async function observe(access: Access, canary: Canary): Promise<Sight> {
  const { client } = access;
  const { namespace, spec } = canary;
  const { release } = canary.status;
  const ref = release ? release.route : spec.route;
  const measurement = await measureIfDue(access, canary);
  const [object, copy, route] = await Promise.all([
    client.get(pathOf(DEPLOYMENTS, namespace, spec.appName)),
    client.get(pathOf(DEPLOYMENTS, namespace, copyName(spec.appName))),
    ref && Route.read(client, canary, ref),
  ]);
  const workload = object && parseWorkload(DEPLOYMENT, object, namespace);
  const stable = workload && { object, workload };
  const ending = canary.deleting || (release && isClosing(release));
  const makings = ending ? {} : await gather(access, canary, { stable, copy, route });
  const world: World = {
    problem: makings.problem,
    change: makings.candidate?.change ?? { type: 'none' },
    stable: stable ? describeStable(canary, stable) : NO_STABLE,
    ...(copy && (await describeCopy(client, canary, copy))),
    route: route?.seen,
    measurement,
    now: Date.now(),
  };
  return { ...makings, world, stable, copy, route };
}

async function measureIfDue(
  { prometheus }: Access,
  { spec, status: { release } }: Canary,
): Promise<World['measurement']> {
  const due = release && measurementDueAt(spec, release) <= Date.now();
  return due && prometheus && spec.analysis ? measure(prometheus, spec.analysis) : undefined;
}

async function gather(
  access: Access,
  canary: Canary,
  { stable, copy, route }: Pick<Sight, 'stable' | 'copy' | 'route'>,
): Promise<Makings> {
  const { spec } = canary;
  if (!stable) return { problem: { reason: 'DeploymentNotFound', message: `there is no Deployment ${spec.appName}` } };
  const site = siteOf(access.client, canary, stable.object);
  const layout = await (route ? route.survey(site) : surveyRatio(spec.serviceName, site));
  if ('reason' in layout) return { problem: layout };
  const service = layout.needsService || spec.blueGreen ? await site.get(SERVICES, site.serviceName) : undefined;
  const found = { layout, service };
  // Users of other tools may have a Service for the canary already.
  const serves = selects(service, layout.labels) && !selects(service, site.stableLabels);
  const problem =
    whyUnfit(access, canary, stable) ?? nameTaken(canary, copy) ?? (serves ? undefined : nameTaken(canary, service));
  return { ...found, ...(problem ? { problem } : await whatIsDue(access, canary, stable)) };
}

async function whatIsDue({ installation }: Access, canary: Canary, stable: Stable): Promise<Makings> {
  const { spec, status } = canary;
  const specDue = status.release ? status.release.subject === 'spec' : status.releasedGeneration !== canary.generation;
  const edits = specDue ? editsFor(spec, stable.object) : [];
  if ('reason' in edits) return { problem: edits };
  if (edits.length === 0 && !spec.onConfigChange) return {};
  const candidate = await findCandidate(installation, canary, stable, edits);
  return 'reason' in candidate ? { problem: candidate } : { candidate };
}

function whyUnfit(
  { prometheus }: Access,
  { spec, name, status: { release } }: Canary,
  { object, workload }: Stable,
): Reason | undefined {
  const guard = guardOf(workload.state);
  if (spec.analysis && !prometheus)
    return { reason: 'NoPrometheus', message: 'an analysis needs Restamp to run with --prometheus-url' };
  if (spec.onConfigChange && !workload.pin) {
    return {
      reason: 'NotPinned',
      message: `onConfigChange needs a pinned Deployment; annotate ${spec.appName} with restamp.dev/pin`,
    };
  }
  if (spec.onConfigChange && guard && guard !== name) {
    return {
      reason: 'NameTaken',
      message: `the CanaryDeployment ${guard} already guards the config of ${spec.appName}`,
    };
  }
  if (workload.strategy.manual) return { reason: 'DeploymentPaused', message: `${spec.appName} is paused` };
  // An autoscaler may take the last pod of a Deployment that gets no traffic.
  const idle = release?.route && release.weight === 100;
  return at(object, 'spec', 'replicas') === 0 && !idle
    ? { reason: 'ScaledToZero', message: `${spec.appName} has no replicas` }
    : undefined;
}

function nameTaken(canary: Canary, found: Json | undefined): Reason | undefined {
  if (!found || ownerOf(found) === canary.name) return undefined;
  return {
    reason: 'NameTaken',
    message: `${String(found.kind)} ${meta(found, 'name')} exists, and is not this resource's`,
  };
}

function siteOf(client: KubeClient, canary: Canary, stable: Json): Site {
  const { namespace, name: owner, spec } = canary;
  const stableLabels = stringMap(at(stable, 'spec', 'template', 'metadata', 'labels'));
  return {
    namespace,
    owner,
    appName: spec.appName,
    serviceName: serviceNameFor(canary),
    stableLabels,
    canaryLabels: { ...stableLabels, ...canarySelector(owner) },
    get: (resource, name) => client.get(pathOf(resource, namespace, name)),
    list: (resource, visit) => client.list(pathOf(resource, namespace), {}, visit),
  };
}

function describeStable(canary: Canary, stable: Stable): World['stable'] {
  const progress = parseProgress(DEPLOYMENT, stable.object);
  return {
    replicas: progress.desired,
    available: progress.available,
    template: shortHash(JSON.stringify(usersTemplate(DEPLOYMENT, stable.object)), 16),
    promoted: isPromoted(canary, stable),
    rejected:
      formatState(withRejected(stable.workload, canary.status.release?.config ?? {})) ===
      formatState(stable.workload.state),
    rollout: isComplete(progress) ? 'complete' : progress.deadlineExceeded ? 'failed' : 'under way',
    unenforcedDeadlineMs: progress.observed ? progress.unenforcedDeadlineMs : undefined,
  };
}

function isPromoted({ spec, generation, status: { release } }: Canary, { object, workload }: Stable): boolean {
  if (release?.subject !== 'config') {
    // A changed spec no longer says what was being released.
    if (release && generation !== release.generation) return release.stage === 'rolling';
    const edits = editsFor(spec, object);
    return Array.isArray(edits) && isEmpty(edits);
  }
  // One that lost its record names nothing that the Deployment could have.
  if (release.aborted && Object.keys(release.config).length === 0) return false;
  // Earlier, only the user's own template change can bring these stamps, and that cancels the release.
  return (
    release.stage !== 'stepping' &&
    Object.entries(release.config).every(
      ([source, stamp]) => isSourceId(source) && workload.stamps[stampKey(source)] === stamp,
    )
  );
}

async function describeCopy(
  client: KubeClient,
  { name, status: { release } }: Canary,
  copy: Json,
): Promise<Pick<World, 'copy' | 'leftover'>> {
  const id = releaseOf(copy);
  if (!id || ownerOf(copy) !== name || (release && release.id !== id)) return {};
  let signs: PodSigns = { restarts: 0 };
  await client.list(pathOf(PODS, meta(copy, 'namespace')), { query: { labelSelector: `${RELEASE}=${id}` } }, (item) => {
    signs = withPod(signs, parsePod(item));
  });
  const { desired, available } = parseProgress(DEPLOYMENT, copy);
  return { copy: { replicas: desired, available, ...signs }, leftover: release ? undefined : id };
}
