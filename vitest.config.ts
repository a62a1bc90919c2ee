import { defineConfig } from 'vitest/config';

/** A project whose tests share one control plane. It runs after those with a lower `groupOrder`. */
function onCluster(name: string, groupOrder: number) {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      globalSetup: 'test/cluster/support/global-setup.ts',
      // Restamp acts on the whole cluster, so files take turns on the one control plane.
      fileParallelism: false,
      sequence: { groupOrder },
      // `sequence.concurrent` has no effect in a project, so `withRestamp` and `describe.concurrent` ask for it.
      maxConcurrency: 8,
      testTimeout: 90_000,
      hookTimeout: 90_000,
    },
  };
}

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/cluster/**', 'test/tools/**', 'test/node/**', 'test/faults/faults.test.ts'],
          // The default leaves one core idle, which on two cores doubles the time.
          maxWorkers: '100%',
          testTimeout: 30_000,
        },
      },
      onCluster('cluster', 1),
      onCluster('tools', 2),
    ],
  },
});
