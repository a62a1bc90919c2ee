import { changedKeys, stringMap } from '../json.ts';
import type { Workload } from '../workload/workload.ts';
import type { Write } from '../plan/write.ts';

/** Annotations to put back. One that is undefined is to be removed. */
export type KeptSettings = Readonly<Record<string, string | undefined>>;

const MODE = 'restamp.dev/mode';

/** Each with the value that turns it off, and so needs no keeping. */
const KEPT_SETTINGS: ReadonlyMap<string, string> = new Map([
  ['restamp.dev/hold', 'false'],
  ['restamp.dev/pin', 'none'],
  ['restamp.dev/on-failure', 'keep'],
]);

/**
 * `kubectl rollout undo` replaces a Deployment's annotations with those of the old revision. These are the settings
 * that it must not take away, to be put back. Settings on the template go back with the template, but an old annotation
 * must not overrule them.
 */
export function settingsKeptThroughUndo(workload: Workload, write: Write): KeptSettings {
  if (write.type !== 'update') return {};
  const { previous } = write;
  const otherStamps =
    Object.keys(workload.stamps).length > 0 && changedKeys(previous.stamps, workload.stamps).length > 0;
  if (!write.rollback && !(otherStamps && write.anonymous)) return {};
  const kept: KeptSettings = Object.fromEntries(
    [...KEPT_SETTINGS].flatMap(([key, off]) => {
      const value = previous.annotations[key] ?? previous.templateAnnotations[key];
      const taken = value !== undefined && value !== off && workload.annotations[key] !== previous.annotations[key];
      return taken ? [[key, previous.annotations[key]]] : [];
    }),
  );
  // In a mode that does not stamp, the change of template would unpin it.
  const unpins =
    previous.pin && !['roll', 'on-apply', previous.annotations[MODE], undefined].includes(workload.annotations[MODE]);
  return unpins ? { ...kept, [MODE]: previous.annotations[MODE] } : kept;
}

export function withSettings(workload: Workload, kept: KeptSettings): Workload {
  return { ...workload, annotations: stringMap({ ...workload.annotations, ...kept }) };
}
