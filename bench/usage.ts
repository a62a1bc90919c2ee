/** What a process or the machine has used, as Linux tells it. */
import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import type { Daemon } from '../scripts/control-plane/processes.ts';

export function peakMiB({ pid }: Daemon): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

/** Of all its threads. The kernel counts in hundredths of a second. */
export function cpuMs({ pid }: Daemon): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** Of all processes, on all cores. */
export function machineCpuMs(): number {
  return cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys + times.irq, 0);
}
