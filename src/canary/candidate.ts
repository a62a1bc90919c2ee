import { isDeepStrictEqual } from 'node:util';
import jsonPatch, { type Operation } from 'fast-json-patch';
import { withGuard } from '../core/stamp/canary-hold.ts';
import { at, objects, text, type Json, type StringMap } from '../core/json.ts';
import { DEPLOYMENT } from '../core/workload/kinds.ts';
import { isUnread } from '../core/plan/dependencies.ts';
import { staysOnSnapshot } from '../core/plan/guarded.ts';
import { stampOf } from '../core/stamp/stamp.ts';
import { enumerate, plain, quoted } from '../core/text.ts';
import { parseWorkload, type Workload } from '../core/workload/workload.ts';
import type { Write } from '../core/plan/write.ts';
import { assess, type Assessment, type Installation } from '../sources/assess.ts';
import { hasVersion, withVersion } from './image.ts';
import type { Spec } from './spec.ts';
import type { Reason } from './status.ts';
import type { Canary, Change } from './world.ts';

export interface Stable {
  readonly object: Json;
  readonly workload: Workload;
}

/** The stable Deployment as promotion would leave it. The canary is a copy of this, so it runs exactly what is promoted. */
export interface Candidate {
  readonly edits: readonly Operation[];
  readonly object: Json;
  readonly assessment: Assessment;
  readonly change: Change;
}

const READ_TIMEOUT_MS = 10_000;

/** What the resource would change in the stable template. Empty once the template has it all. */
export function editsFor(spec: Spec, stable: Json): Operation[] | Reason {
  const containers = objects(at(stable, 'spec', 'template', 'spec', 'containers'));
  const index = spec.container ? containers.findIndex(({ name }) => name === spec.container) : 0;
  const container = containers[index];
  if (!container)
    return { reason: 'ContainerNotFound', message: `${spec.appName} has no container ${quoted(spec.container ?? '')}` };
  const image = text(container.image);
  const wanted = {
    image: spec.canary ? withVersion(image, spec.canary) : image,
    envFrom: spec.envFrom ?? container.envFrom,
  };
  if (spec.stable && wanted.image !== image && !hasVersion(image, spec.stable)) {
    return {
      reason: 'StableMismatch',
      message: `${spec.appName} runs ${plain(image)}, not the stable version ${spec.stable}`,
    };
  }
  return Object.entries(wanted)
    .filter(([field, value]) => !isDeepStrictEqual(container[field], value))
    .map(([field, value]) => ({ op: 'add', path: `/spec/template/spec/containers/${index}/${field}`, value }));
}

/** With no edits, the candidate is the rollout that the config would get if no canary held it. */
export async function findCandidate(
  installation: Installation,
  { namespace, spec }: Canary,
  stable: Stable,
  edits: readonly Operation[],
): Promise<Candidate | Reason> {
  const previous = { ...stable.workload, state: withGuard(stable.workload.state, undefined) };
  const object = jsonPatch.applyPatch(stable.object, [...edits], false, false).newDocument;
  const workload = edits.length > 0 ? parseWorkload(DEPLOYMENT, object, namespace) : previous;
  const write: Write = {
    type: 'update',
    previous,
    templateChanged: edits.length > 0,
    anonymous: false,
    rollback: false,
  };
  const assessment =
    workload && (await assess(installation, workload, write, { fresh: true, deadline: Date.now() + READ_TIMEOUT_MS }));
  if (!assessment) return { reason: 'OutOfScope', message: 'Restamp leaves this namespace alone' };
  const missing = assessment.plan.dependencies.filter((each) => each.missing).map(({ source }) => source);
  if (edits.length > 0 && missing.length > 0) {
    return { reason: 'ConfigNotFound', message: `required config is missing: ${enumerate(missing, 300)}` };
  }
  return { edits, object, assessment, change: changeIn(assessment, edits.length > 0 ? 'spec' : 'config', spec) };
}

function changeIn({ plan, decision, input }: Assessment, subject: 'spec' | 'config', { onConfigChange }: Spec): Change {
  const undecided = (why: string): Change => ({ type: 'undecided', why });
  if (plan.overLimit && subject === 'config') return undecided('the Deployment is too large to be checked');
  if (plan.dependencies.some(isUnread)) return undecided('a source cannot be read');
  // An unpinned source is no part of a release. It reaches the stable pods and the canary's as it does any workload.
  const edited = plan.dependencies.filter((each) => plan.drift.includes(each.source) && staysOnSnapshot(plan, each));
  if (subject === 'config' && edited.length === 0) {
    return plan.dependencies.some(({ missing }) => missing)
      ? undecided('required config is missing')
      : { type: 'none' };
  }
  if (subject === 'config' && !decision.restart) {
    return undecided(input.settings.hold ? 'restamp.dev/hold is set' : 'the config cannot roll; see restamp status');
  }
  // Without the policy, config reaches the canary as it does any workload.
  const watched = subject === 'config' ? edited : onConfigChange ? plan.dependencies : [];
  const config: StringMap = Object.fromEntries(
    watched.flatMap(({ source }) => {
      const stamp = stampOf(decision.stamps, source);
      return stamp?.pinned ? [[source, stamp.text]] : [];
    }),
  );
  return { type: 'due', subject, config };
}
