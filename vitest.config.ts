import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/cluster/**', 'test/node/**', 'test/faults/faults.test.ts'],
          // The default leaves one core idle, which on two cores doubles the time.
          maxWorkers: '100%',
          testTimeout: 30_000,
        },
      },
      {
        test: {
          name: 'cluster',
          include: ['test/cluster/**/*.test.ts'],
          globalSetup: 'test/cluster/support/global-setup.ts',
          // Restamp acts on the whole cluster, so files take turns on the one control plane.
          fileParallelism: false,
          sequence: { groupOrder: 1 },
          // `sequence.concurrent` has no effect in a project, so `withRestamp` and `describe.concurrent` ask for it.
          maxConcurrency: 8,
          testTimeout: 90_000,
          hookTimeout: 90_000,
        },
      },
    ],
  },
});
