import { execFile, spawn, type ChildProcess, type ChildProcessByStdio, type StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { promisify } from 'node:util';

const SHELL = '/bin/sh';

/** `tree PID` prints a process and its descendants. Small images have no pgrep, and macOS has no /proc. */
const TREE = `PATH=/usr/bin:/bin:$PATH
tree() {
  echo "$1"
  for child in $(cat /proc/"$1"/task/*/children || pgrep -P "$1"); do tree "$child"; done
}`;

/** Each line of input names the process that runs now. The end of input means that Restamp has finished or died. */
const WATCH = `${TREE}
pid=
while read -r line; do pid=$line; done
[ -z "$pid" ] || kill $(tree "$pid")
rm -rf -- "$1"`;

/**
 * A private folder and one child process at a time, which do not outlast this process. A shell waits on a pipe that
 * only this process holds, so unlike a signal handler it also cleans up after SIGKILL or a crash. It ends the child's
 * descendants too, since a child may be a wrapper script. A process group would be simpler to end, but a child in a
 * group of its own could not prompt on the terminal.
 */
export class Supervisor {
  /** Only its owner may enter it. */
  readonly folder: string;
  readonly #watcher: ChildProcessByStdio<Writable, null, null>;
  #child: ChildProcess | undefined;

  static async start(): Promise<Supervisor> {
    const supervisor = new Supervisor();
    await once(supervisor.#watcher, 'spawn').catch((error: unknown) => {
      rmSync(supervisor.folder, { recursive: true });
      throw error;
    });
    return supervisor;
  }

  private constructor() {
    this.folder = mkdtempSync(join(tmpdir(), 'restamp-'));
    // Detached, so that Ctrl-C and a signal to Restamp's process group do not reach it.
    this.#watcher = spawn(SHELL, ['-c', WATCH, 'restamp-cleanup', this.folder], {
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
    this.#watcher.stdin.on('error', () => undefined);
  }

  /** The previous child must have ended. */
  spawn(program: string, args: readonly string[], stdio: StdioOptions): ChildProcess {
    if (this.#watcher.stdin.writableEnded) throw new Error('the connection is closed');
    const child = spawn(program, args, { stdio });
    this.#child = child;
    this.#watcher.stdin.write(`${child.pid ?? ''}\n`);
    // The system may give its id to another process.
    child.once('exit', () => this.#watcher.stdin.write('\n'));
    return child;
  }

  /** How many processes the child and its descendants are. */
  async countProcesses(): Promise<number> {
    const args = ['-c', `${TREE}\ntree "$1"`, 'restamp-count', String(this.#child?.pid)];
    return promisify(execFile)(SHELL, args).then(
      ({ stdout }) => stdout.trim().split('\n').length,
      () => 0,
    );
  }

  close(): void {
    this.#watcher.stdin.end();
    // A program that the child has left running, such as a browser, may hold these open.
    this.#child?.stdout?.destroy();
    this.#child?.stderr?.destroy();
    this.#child?.unref();
  }
}
