import { at, number, object, text, type Json } from '../json.ts';
import type { Adapter, ManualTrait, StrategyTrait } from './adapters/adapter.ts';
import { adapterFor } from './adapters/index.ts';
import type { WorkloadKind } from './kinds.ts';

/** What a workload's update strategy does with a new template. */
export interface Strategy {
  /** Set when a new template does not restart every pod by itself. */
  readonly manual?: ManualTrait | undefined;
  /** Set when a rollout may take every pod down at once. */
  readonly outage?: (StrategyTrait & { readonly unavoidable?: boolean }) | undefined;
}

export function parseStrategy(kind: WorkloadKind, spec: Json): Strategy {
  const adapter = adapterFor(kind);
  const manual = adapter.manual?.(spec) ?? manualTrait(spec, adapter.strategyField);
  return { manual, outage: spec.replicas === 0 || manual ? undefined : outageTrait(adapter, spec) };
}

function manualTrait(spec: Json, field: string): ManualTrait | undefined {
  const partition = number(at(spec, field, 'rollingUpdate', 'partition')) ?? 0;
  if (spec.paused === true) return { type: 'paused', description: 'spec.paused', path: ['spec', 'paused'] };
  if (at(spec, field, 'type') === 'OnDelete')
    return { type: 'on-delete', description: 'OnDelete', path: ['spec', field, 'type'] };
  if (partition <= 0) return undefined;
  return {
    type: 'partition',
    description: `partition ${partition}`,
    path: ['spec', field, 'rollingUpdate', 'partition'],
  };
}

function outageTrait(
  { strategyField: field, runsOnEveryNode, stopsPodFirst }: Adapter,
  spec: Json,
): Strategy['outage'] {
  const strategy = object(spec[field]);
  const replicas = runsOnEveryNode ? Infinity : (number(spec.replicas) ?? 1);
  if (strategy.type === 'Recreate') return { description: 'Recreate', path: ['spec', field, 'type'] };
  if (stopsPodFirst && replicas === 1) {
    return { description: 'one replica', path: ['spec', 'replicas'], unavoidable: true };
  }
  const allowed = at(strategy, 'rollingUpdate', 'maxUnavailable');
  const all = typeof allowed === 'number' ? allowed >= replicas : Number.parseInt(text(allowed), 10) >= 100;
  if (!all) return undefined;
  const description = `maxUnavailable ${number(allowed) ?? text(allowed)}`;
  return { description, path: ['spec', field, 'rollingUpdate', 'maxUnavailable'] };
}
