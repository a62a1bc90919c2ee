import type { Marks } from './baseline.ts';
import type { SourceId } from '../source/id.ts';

/** What keeps drift from rolling. */
export type Obstacle = 'mode' | 'missing' | 'unchecked' | 'unpinnable' | 'hold' | 'wait' | 'too-large';

export interface Decision extends Marks {
  /** `stamp`: pods start anyway. `roll`: they restart for config alone. `keep`: the stamps stay as they were. */
  readonly action: 'stamp' | 'roll' | 'rollback' | 'keep' | 'drop';
  readonly drift: readonly SourceId[];
  /** The sources whose content stays out, because it was rolled back. */
  readonly rejected: readonly SourceId[];
  readonly obstacle?: Obstacle | undefined;
  readonly keyLost?: readonly SourceId[];
}
