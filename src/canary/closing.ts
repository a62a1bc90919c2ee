/** The end of a release, promoted or aborted: traffic returns, the canary drains, and then it is removed. */
import { weightKept, whyKept } from './return.ts';
import type { Move, Reason, Release } from './status.ts';
import type { Canary, World } from './world.ts';

export function abort(canary: Canary, world: World, release: Release, { reason, message }: Reason): Move {
  const after = world.stable.promoted
    ? '; the stable Deployment already has the new template, so undo it if need be'
    : release.rejects
      ? '; this config is held back until it changes again'
      : '';
  return startClosing(canary, world, { ...release, aborted: { reason, message: message + after } });
}

export function startClosing(canary: Canary, world: World, release: Release): Move {
  const { now, route, stable } = world;
  const returning = {
    ...release,
    stage: 'returning',
    since: now,
    stuckSince: undefined,
    // By replica ratio no weight was ordered, and the canary's pods alone limit what it keeps.
    weight: route ? Math.min(release.weight, route.weight ?? release.weight) : 100,
    fallback: stable.promoted ? 100 : release.weight,
  } as const;
  return closing(canary, world, { ...returning, weight: weightKept(canary, returning, world) });
}

export function close(canary: Canary, world: World, before: Release): Move {
  const { now } = world;
  const weight = before.stage === 'removing' ? 0 : weightKept(canary, before, world);
  const release: Release = weight === before.weight ? before : { ...before, stage: 'returning', weight, since: now };
  if (weight > 0) return closing(canary, world, { ...release, stuckSince: release.stuckSince ?? now });
  return dismantle(canary, world, release);
}

/** The canary is to have no traffic. It goes once the route has followed, and the drain is over. */
function dismantle(canary: Canary, world: World, release: Release): Move {
  const { spec } = canary;
  const { now, route, copy } = world;
  const elapsed = now - (release.since ?? 0);
  const stay = closing(canary, world, release);
  const enter = (stage: Release['stage']): Move => closing(canary, world, { ...release, stage, since: now });
  if (release.stage === 'returning') {
    // A gateway that says nothing must not keep the canary for ever.
    const returned = route ? route.weight === 0 && (route.accepted || elapsed >= spec.deadlineMs) : !copy?.available;
    return returned ? enter(route && copy ? 'draining' : 'removing') : stay;
  }
  if (route && route.weight !== 0) return enter('returning');
  if (release.stage === 'draining') return elapsed >= spec.drainMs ? enter('removing') : stay;
  return copy || release.rejects ? stay : finished(release);
}

function finished({ aborted }: Release): Move {
  if (aborted) return { phase: 'Aborted', ...aborted, release: undefined };
  return {
    phase: 'Succeeded',
    reason: 'Promoted',
    message: 'the stable Deployment runs the new version',
    release: undefined,
  };
}

function closing(canary: Canary, world: World, release: Release): Move {
  const { aborted, stage, weight } = release;
  const removal = stage === 'draining' ? 'draining the canary' : 'removing the canary';
  const doing = weight > 0 ? whyKept(canary, release, world) : stage === 'returning' ? 'returning traffic' : removal;
  if (aborted) return { phase: 'Aborted', reason: aborted.reason, message: `${aborted.message} (${doing})`, release };
  return { phase: 'Promoting', reason: weight > 0 ? 'WaitingForStable' : 'Finishing', message: doing, release };
}
