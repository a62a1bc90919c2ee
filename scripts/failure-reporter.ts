// A vitest reporter that writes one line for each failure to the file in RESTAMP_FAILURES_FILE. `npm test` repeats
// those lines at its end, where the output of later parts cannot bury them.
import { appendFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { Reporter, SerializedError, TestModule } from 'vitest/node';

export default class FailureReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[], unhandled: readonly SerializedError[]): void {
    const lines = [...modules.flatMap(failuresIn), ...linesFor('Outside any test', unhandled)];
    appendFileSync(process.env.RESTAMP_FAILURES_FILE ?? '', lines.join(''));
  }
}

function failuresIn(module: TestModule): string[] {
  const file = module.relativeModuleId;
  return [
    ...linesFor(file, module.errors()),
    ...[...module.children.allSuites()].flatMap((suite) => linesFor(`${file} > ${suite.fullName}`, suite.errors())),
    ...[...module.children.allTests()].flatMap((test) => linesFor(`${file} > ${test.fullName}`, test.result().errors)),
  ];
}

function linesFor(place: string, errors: readonly SerializedError[] = []): string[] {
  return errors.map(({ message, stacks = [] }) => {
    const own = stacks.filter(({ file }) => !file.includes('/node_modules/'));
    const frames = own.map(({ file, line }) => `${basename(file)}:${line}`).join(', ');
    return `  ${place}: ${message.replace(/\s+/g, ' ').slice(0, 300)} (${frames})\n`;
  });
}
