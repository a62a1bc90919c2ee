import { windowAt } from '../../core/settings/window.ts';
import { isApproved } from '../../core/stamp/approval.ts';
import { waitingContent } from '../approval.ts';
import { drifted } from '../observation.ts';
import { approvablePolicy } from '../policy.ts';

/** With `restamp.dev/window`, config rollouts start only inside a window. */
export const window = approvablePolicy((seen) => {
  const windows = seen.input.settings.window;
  const moment = windows && windowAt(windows, seen.now);
  if (!moment || moment.open) return undefined;
  const sources = drifted(seen);
  if (sources.length > 0 && sources.every(({ reading }) => isApproved(reading))) return undefined;
  const until = moment.opensAt;
  return { obstacle: 'hold', hold: { reason: 'window', until, change: waitingContent(seen) }, until };
});
