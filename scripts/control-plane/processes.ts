import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** A background process that never outlives this one. */
export interface Daemon {
  /** Undefined if it could not start. */
  readonly pid: number | undefined;
  /** Polls `probe` until it gives a value. Fails, quoting the log, if the process exits or time runs out first. */
  waitFor<T>(what: string, probe: () => Promise<T | false | undefined>, pollMs?: number): Promise<T>;
  /** Suspends the process, so that its files stay as they are during `work`. */
  whileFrozen(work: () => Promise<void>): Promise<void>;
  /** Resolves with the exit code, which is null after death by a signal. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

const PATIENCE_MS = 120_000;
const POLL_MS = 100;

export function startDaemon(command: string, args: readonly string[], logFile: string, env = process.env): Daemon {
  const log = openSync(logFile, 'a');
  // Its own process group keeps Ctrl-C from reaching it before we have stopped what depends on it.
  const child = spawn(command, args, { stdio: ['ignore', log, log], detached: true, env });
  closeSync(log);
  const release = child.pid === undefined ? undefined : afterOurDeath('kill -KILL "$1"', String(child.pid));
  let ending: string | undefined;
  const exited = new Promise<number | null>((resolve) => {
    const end = (reason: string, code: number | null): void => {
      ending = reason;
      release?.();
      resolve(code);
    };
    child.once('error', (error) => end(`could not start (${error.message})`, null));
    child.once('exit', (code, signal) => end(`exited (${signal ?? code})`, code));
  });

  return {
    pid: child.pid,
    async waitFor(what, probe, pollMs = POLL_MS) {
      const deadline = Date.now() + PATIENCE_MS;
      while (ending === undefined && Date.now() < deadline) {
        const value = await probe();
        if (value !== false && value !== undefined) return value;
        await sleep(pollMs);
      }
      const tail = readFileSync(logFile, 'utf8').trimEnd().split('\n').slice(-15).join('\n');
      throw new Error(`Waiting for ${what}: ${basename(command)} ${ending ?? 'timed out'}. Its log ends:\n${tail}`);
    },
    whileFrozen(work) {
      child.kill('SIGSTOP');
      return work().finally(() => child.kill('SIGCONT'));
    },
    stop(signal = 'SIGKILL') {
      child.kill(signal);
      return exited;
    },
  };
}

/** A private temporary folder that is removed even if this process is killed. */
export async function scratchFolder(name: string): Promise<{ dir: string; remove: () => Promise<void> }> {
  const dir = await mkdtemp(join(tmpdir(), `restamp-${name}-`));
  // The second's pause lets the daemons that write here die first.
  const release = afterOurDeath('sleep 1; rm -rf -- "$1"', dir);
  return {
    dir,
    async remove() {
      await rm(dir, { recursive: true, force: true, maxRetries: 3 });
      release();
    },
  };
}

/**
 * Runs a shell command once this process is gone, unless the returned function is called first. The shell waits on a
 * pipe that only we hold, so unlike a signal handler this also covers SIGKILL and crashes.
 */
function afterOurDeath(script: string, argument: string): () => void {
  const shell = spawn('/bin/sh', ['-c', `read -r _; ${script}`, 'restamp-cleanup', argument], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  shell.unref();
  if (shell.stdin instanceof Socket) shell.stdin.unref();
  return () => void shell.kill('SIGKILL');
}
