import type { Decision } from '../plan/decision.ts';
import { warning, type Finding } from './finding.ts';
import { text } from '../json.ts';
import type { HoldLevel, Settings } from '../settings/settings.ts';
import type { Hold } from '../stamp/state.ts';
import { quoted } from '../text.ts';

type Reason = readonly [why: string, fix: string];

const BY_SETTING: Readonly<Record<HoldLevel, Reason>> = {
  workload: ['the workload is on hold', 'remove its restamp.dev/hold annotation'],
  namespace: ['the namespace is on hold', 'remove its restamp.dev/hold annotation'],
  cluster: ['the cluster is on hold', "remove restamp.dev/hold from Restamp's namespace"],
  flag: ['Restamp runs with --hold', 'restart it without that flag'],
};

const BY_CONTROLLER: ReadonlyMap<string, Reason> = new Map([
  ['queued', ['the rollout waits for a free slot', 'it starts by itself']],
  ['backoff', ['it changes too often', 'the last value rolls after a pause']],
  ['halted', ['the change broke other workloads', 'fix the source, or annotate it restamp.dev/halt=false']],
]);

const LOOP: Reason = ['its own rollouts keep changing it', 'ignore the source, or annotate it restamp.dev/halt=false'];

/** Says why pods keep other config than their sources hold. */
export function heldFindings({ obstacle, drift, state }: Decision, settings: Settings): Finding[] {
  if (!obstacle || obstacle === 'wait') return [];
  if (obstacle === 'too-large') {
    const problem = 'stamps would pass the limit of 256 KiB, so no new ones were written';
    return [warning('unchecked', { subject: 'annotations', problem, fix: 'shrink the other annotations' })];
  }
  const reasons: Record<typeof obstacle, Reason> = {
    mode:
      settings.mode === 'on-apply'
        ? ['the mode is on-apply', 'apply or restart the workload']
        : [`the mode is ${settings.mode}`, 'restart the workload'],
    missing: ['required config is missing', 'create what is missing'],
    unchecked: ['another source could not be read', 'it rolls once all can be read'],
    unpinnable: ['its snapshot cannot be made', 'see cannot-pin, or remove restamp.dev/pin'],
    hold: holdReason(state.hold, settings),
  };
  const [why, fix] = reasons[obstacle];
  return drift.map((source) =>
    warning('config-held', { subject: source, source, problem: `changed but not rolled, as ${why}`, fix }),
  );
}

function holdReason(hold: Hold | undefined, settings: Settings): Reason {
  const reason = hold?.reason ?? '';
  if ((reason === 'setting' || reason === 'canary') && settings.hold) return BY_SETTING[settings.hold];
  if (reason === 'canary') return ['a canary tries it first', `see the CanaryDeployment ${quoted(text(hold?.by))}`];
  if (reason === 'halted' && hold?.cause === 'loop') return LOOP;
  return BY_CONTROLLER.get(reason) ?? [`it has the hold ${quoted(reason)}`, 'restart the workload to override'];
}
