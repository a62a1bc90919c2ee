import type { Decision } from '../plan/decision.ts';
import { warning, type Finding } from './finding.ts';
import type { Facts } from '../plan/outcomes.ts';
import { annotationPath, isStamping, type Settings } from '../settings/settings.ts';
import { ACCEPT, PIN } from '../stamp/snapshot.ts';
import { isPinned, stampKey } from '../stamp/stamp.ts';
import { plain } from '../text.ts';
import type { Workload } from '../workload/workload.ts';
import type { Write } from '../plan/write.ts';

interface Situation extends Facts {
  readonly workload: Workload;
  readonly write: Write;
  readonly settings: Settings;
  readonly decision: Decision;
  readonly undo: boolean;
}

const SETTING = { subject: PIN, path: annotationPath([], PIN) };

export function pinFindings(situation: Situation): Finding[] {
  const { decision, settings } = situation;
  const rejected = decision.rejected.map((source) =>
    warning('config-held', {
      subject: source,
      source,
      problem: 'rolled back, so pods run an earlier snapshot',
      fix: `change the source, or annotate the workload ${ACCEPT}=true`,
    }),
  );
  return [...(settings.pin ? refusals(situation) : []), ...pinChange(situation), ...rejected];
}

function refusals({ workload, settings, unpinnable, decision, dependencies, undo }: Situation): Finding[] {
  const refuse = (problem: string, fix: string): Finding => warning('cannot-pin', { ...SETTING, problem, fix });
  if (workload.unfitToPin) return [refuse(workload.unfitToPin, 'remove the setting')];
  if (!isStamping(settings.mode))
    return [refuse(`pods stay live in mode ${settings.mode}`, 'set restamp.dev/mode: roll')];
  if (unpinnable.size > 0) {
    const fix = `put that right; ${undo ? 'then undo again' : 'Restamp tries again'}`;
    return [...new Set(unpinnable.values())].map((cause) => refuse(`no snapshot (${plain(cause, 110)})`, fix));
  }
  return dependencies
    .filter(
      ({ pinnable, missing, values }) => pinnable && !missing && values.length > 0 && decision.pin === settings.pin,
    )
    .filter(({ source }) => !isPinned(decision.stamps[stampKey(source)]))
    .map(({ source }) =>
      warning('cannot-pin', {
        subject: source,
        source,
        problem: 'stays live until the next rollout',
        fix: 'restart the workload to pin it now',
      }),
    );
}

function pinChange({ write, old, decision }: Situation): Finding[] {
  if (write.type === 'create' || old.pin === decision.pin) return [];
  const problem = `turning pinning ${decision.pin ? `to "${decision.pin}"` : 'off'} takes one rollout`;
  return [warning('pin-changed', { ...SETTING, problem, fix: 'the pods restart now' })];
}
