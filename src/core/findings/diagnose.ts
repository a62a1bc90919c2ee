import type { Decision } from '../plan/decision.ts';
import { note, ranked, warning, type Finding } from './finding.ts';
import { heldFindings } from './held.ts';
import type { Facts } from '../plan/outcomes.ts';
import { pinFindings } from './pinning.ts';
import { isStamping, type Settings } from '../settings/settings.ts';
import { stampKey } from '../stamp/stamp.ts';
import { availabilityFindings, deliveryFindings } from './uses.ts';
import type { Workload } from '../workload/workload.ts';
import type { Write } from '../plan/write.ts';

export interface Situation extends Facts {
  readonly workload: Workload;
  readonly write: Write;
  readonly settings: Settings;
  readonly decision: Decision;
  readonly undo: boolean;
}

/** The findings of a plan, gravest first. Reports add the notes of `notes.ts`. */
export function diagnose(situation: Situation): Finding[] {
  const { workload, settings, dependencies, decision } = situation;
  const always = [...settings.problems, ...availabilityFindings(workload, dependencies)];
  if (workload.kind.runsToCompletion) return silence(always, settings);
  return silence(
    [
      ...always,
      ...deliveryFindings(settings, dependencies),
      ...strategyFindings(situation),
      ...heldFindings(decision, settings),
      ...pinFindings(situation),
      ...undoFindings(situation),
    ],
    settings,
  );
}

export function silence(findings: readonly Finding[], { mode, suppress }: Settings): Finding[] {
  return ranked(findings).map((finding) => {
    if (mode === 'disabled') return { ...finding, silenced: 'disabled' };
    return suppress.has(finding.code) ? { ...finding, silenced: 'suppressed' } : finding;
  });
}

function strategyFindings({ workload, settings, dependencies }: Situation): Finding[] {
  if (!isStamping(settings.mode) || !dependencies.some(({ rolls }) => rolls)) return [];
  const { manual, outage } = workload.strategy;
  if (manual) {
    const problem = 'a config change will not reach every pod';
    const fix = 'finish each rollout by hand, or let it roll';
    return [warning('no-auto-rollout', { subject: manual.description, problem, fix, path: manual.path })];
  }
  if (!outage) return [];
  const alternative = settings.mode === 'roll' ? ', or use mode on-apply' : '';
  const details = {
    subject: outage.description,
    problem: 'a config change stops every pod at once',
    path: outage.path,
  };
  return [
    outage.unavoidable
      ? note('rollout-downtime', { ...details, fix: `add a replica${alternative}` })
      : warning('rollout-downtime', { ...details, fix: `keep a pod available${alternative}` }),
  ];
}

function undoFindings({ undo, dependencies, workload, decision }: Situation): Finding[] {
  const overruled = (key: string): boolean => !decision.pin || workload.stamps[key] !== decision.stamps[key];
  if (!undo || !dependencies.some(({ source, rolls }) => rolls && overruled(stampKey(source)))) return [];
  return [
    warning('undo-keeps-config', {
      subject: 'rollback',
      problem: 'the template is an old one, but config stays current',
      fix: 'revert the ConfigMap or Secret too',
    }),
  ];
}
