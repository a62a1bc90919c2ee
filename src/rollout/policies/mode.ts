import { isStamping } from '../../core/settings/settings.ts';
import type { Policy } from '../policy.ts';

/** In the modes `warn` and `disabled`, nothing rolls. */
export const optOut: Policy = ({ input }) => (isStamping(input.settings.mode) ? undefined : { obstacle: 'mode' });

/** In the mode `on-apply`, a change rolls only with a client's write. */
export const onApply: Policy = ({ input: { settings, write } }) =>
  settings.mode === 'on-apply' && write.type === 'reconcile' ? { obstacle: 'mode' } : undefined;
