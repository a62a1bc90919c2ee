/** One step of a story: `act` runs during a fault, and `check` must come to hold before the next fault. */
export interface Step {
  readonly name: string;
  readonly act: () => Promise<unknown>;
  readonly check: () => Promise<unknown>;
}

/** Takes one step for each fault, over and over. Cycles that are out of step with each other meet a fault at every step. */
export class Cycle {
  private taken = 0;

  constructor(
    private readonly steps: Step[],
    /** How many steps to take before the first fault. */
    readonly headStart: number,
  ) {}

  next() {
    return this.steps[this.taken++ % this.steps.length];
  }

  /** How many steps remain of the round that has begun. */
  get remaining() {
    return (this.steps.length - (this.taken % this.steps.length)) % this.steps.length;
  }
}
