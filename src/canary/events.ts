import type { Event } from '../kube/events.ts';
import { isClosing, type Release, type Status } from './status.ts';

/** The Event for a stored change of status, if it is worth one. */
export function eventFor(before: Status, after: Status, generation: number): Event | undefined {
  const { problem } = after;
  const occasion = (after.release ?? before.release)?.id ?? String(generation);
  if (problem && problem.message !== before.problem?.message) {
    return { type: 'Warning', reason: 'CanaryBlocked', message: problem.message, occasion: occasion + problem.reason };
  }
  const aborted = !before.release?.aborted && after.release?.aborted;
  if (aborted) return { type: 'Warning', reason: 'CanaryAborted', message: aborted.message, occasion };
  if (before.release) return progressOf(before.release, before, after);
  return after.release && { type: 'Normal', reason: 'CanaryStarted', message: after.message, occasion };
}

function progressOf(was: Release, before: Status, { release, phase, weight, message }: Status): Event | undefined {
  const occasion = was.id;
  if (release && isClosing(release) && release.stuckSince !== undefined && was.stuckSince === undefined)
    return { type: 'Warning', reason: 'CanaryKept', message, occasion };
  if (release?.aborted) return undefined;
  if (phase !== before.phase && (phase === 'Promoting' || phase === 'Succeeded')) {
    return { type: 'Normal', reason: `Canary${phase}`, message, occasion };
  }
  const reached = was.since === undefined && release && (release.since !== undefined || release.step > was.step);
  if (!reached || was.stage !== 'stepping') return undefined;
  return {
    type: 'Normal',
    reason: 'CanaryStep',
    message: `step ${was.step} has weight ${weight}; ${message}`,
    occasion: `${occasion} ${was.step}`,
  };
}
