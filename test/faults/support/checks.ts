// The verdicts on a run. Each gives a list of what went wrong.
import { isDeepStrictEqual } from 'node:util';
import { changedStamps, stampsOf } from '../../cluster/support/readings.ts';

/** Each change of a template between one recorded version of a workload and the next. */
export function rolloutsIn(versions) {
  const latest = new Map();
  return versions
    .toSorted((a, b) => a.metadata.generation - b.metadata.generation)
    .flatMap((after) => {
      const before = latest.get(after.metadata.uid);
      latest.set(after.metadata.uid, after);
      return before && !isDeepStrictEqual(before.spec.template, after.spec.template) ? [{ before, after }] : [];
    });
}

/**
 * A rollout needs a new pod spec or later content, and may never bring earlier content or a stamp that no content has.
 * `stamps` holds, per source, the stamp of each content in order.
 */
export function causelessRollouts(rollouts, stamps: Record<string, string[]>) {
  return rollouts.flatMap(({ before, after }) => {
    const [ran, runs] = [stampsOf(before), stampsOf(after)];
    const moves = Object.keys({ ...ran, ...runs }).map((source) => ({
      source,
      from: stamps[source].indexOf(ran[source]),
      to: stamps[source].indexOf(runs[source]),
    }));
    const sound = moves.every(({ from, to }) => from >= 0 && to >= from);
    const caused =
      moves.some(({ from, to }) => to > from) ||
      !isDeepStrictEqual(before.spec.template.spec, after.spec.template.spec);
    return sound && caused ? [] : [{ ...after.metadata, moves }];
  });
}

/**
 * A deploy may fail only while the API server is away. Restamp must also have answered it in time, unless a replica was
 * dying; `unanswered` holds the audit IDs of the writes for which the API server gave up on the webhook.
 */
export function blockedDeploys(deploys, outages, unanswered: Set<string>) {
  return deploys.flatMap((deploy) => {
    const away = outages.filter(({ from, to }) => deploy.from <= to && deploy.to >= from).map(({ of }) => of);
    if (deploy.error) return away.includes('API server') ? [] : [deploy];
    return unanswered.has(deploy.auditId) && !away.includes('replica') ? [{ ...deploy, error: 'unanswered' }] : [];
  });
}

/** The names of the texts that hold one of the secrets, plain or anywhere within base64. */
export function leaks(texts: Record<string, string>, secrets: string[]) {
  const encodings = (secret) =>
    [0, 1, 2].map((skip) => {
      const bytes = Buffer.from(secret).subarray(skip);
      return bytes.subarray(0, bytes.length - (bytes.length % 3)).toString('base64');
    });
  const forms = secrets.flatMap((secret) => [secret, ...encodings(secret)]);
  return Object.keys(texts).filter((name) => forms.some((form) => texts[name].includes(form)));
}

/** The bad contents that reached more than one workload. `badStamps` holds the stamps of those contents per source. */
export function spreadChanges(versions, badStamps: Record<string, string[]>) {
  return Object.entries(badStamps).flatMap(([source, stamps]) =>
    stamps.flatMap((stamp) => {
      const carriers = versions.filter((version) => stampsOf(version)[source] === stamp);
      const reached = [...new Set(carriers.map(({ metadata }) => metadata.name))];
      return reached.length > 1 ? [{ source, stamp, reached }] : [];
    }),
  );
}

/** The config rollouts that were written while the workload's window was the one that is `closed` throughout the run. */
export function rolloutsWhileClosed(rollouts, closed: string) {
  return rollouts
    .filter(({ before, after }) => after.metadata.window === closed && changedStamps(before, after).length > 0)
    .map(({ after }) => after.metadata);
}

/** The times that miss a window which is open for the first `openMs` of every minute, by `lateMs` or more. */
export function startsOutside(starts: number[], { openMs, lateMs }) {
  return starts.filter((start) => start % 60_000 >= openMs + lateMs).map((start) => new Date(start).toISOString());
}
