import { at, text, type Json } from './json.ts';

const RESTORE_NAME = 'velero.io/restore-name';

/** The name of the Velero restore that last wrote the object with this metadata, if one did. */
export function restoreNameOf({ labels, annotations }: Json): string | undefined {
  const name = at(labels, RESTORE_NAME) ?? at(annotations, RESTORE_NAME);
  return name === undefined ? undefined : text(name);
}
