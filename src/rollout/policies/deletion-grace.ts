import { drifted } from '../observation.ts';
import { controllerPolicy } from '../policy.ts';

/** A deleted optional source has `--deletion-grace` to come back. */
export const deletionGrace = controllerPolicy((seen) => {
  const { controller, now } = seen;
  const deleted = drifted(seen).filter(({ reading }) => reading?.status === 'missing');
  const until =
    Math.max(...deleted.map(({ source }) => controller.changedAt(source))) + controller.limits.deletionGraceMs;
  return now < until ? { obstacle: 'wait', until } : undefined;
});
