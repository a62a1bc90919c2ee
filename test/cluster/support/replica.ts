import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { eventually } from './eventually.ts';

export const PROGRAM = fileURLToPath(new URL('../../../dist/restamp.js', import.meta.url));

/** One `restamp serve` process of the built program, or of another build. */
export class Replica {
  /** Base URLs, known once `ready` has resolved. */
  urls = { webhook: '', metrics: '' };
  private output = '';
  private readonly child;
  private readonly closed;

  constructor(args: string[], program = PROGRAM, { nodeFlags = [], env = {} } = {}) {
    // None of our environment is passed on, since every flag can also come from there.
    this.child = spawn(process.execPath, [...nodeFlags, program, 'serve', ...args], {
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.closed = once(this.child, 'close');
    for (const stream of [this.child.stdout, this.child.stderr]) {
      createInterface(stream).on('line', (line) => {
        this.output += `${line}\n`;
        if (line.includes('"msg":"listening"')) this.urls = JSON.parse(line);
      });
    }
  }

  async ready() {
    const exited = () => this.child.exitCode !== null;
    await eventually(async () => {
      if (exited()) return;
      expect(this.urls.metrics, this.output).not.toBe('');
      expect((await fetch(`${this.urls.metrics}/readyz`)).status, this.output).toBe(200);
    });
    if (exited()) throw new Error(`restamp serve exited with ${await this.stop()}:\n${this.output}`);
  }

  logs() {
    return this.output;
  }

  async metrics() {
    return (await fetch(`${this.urls.metrics}/metrics`)).text();
  }

  /** What Linux says about the process. */
  processStatus() {
    return readFile(`/proc/${this.child.pid}/status`, 'utf8');
  }

  /** Gives the exit code. */
  async stop(signal = 'SIGTERM') {
    this.child.kill(signal);
    const [code] = await this.closed;
    return code;
  }

  freeze() {
    this.child.kill('SIGSTOP');
  }

  thaw() {
    this.child.kill('SIGCONT');
  }

  /** Whether it runs the controller, by its own account. */
  leads() {
    return this.output.lastIndexOf('"controller started"') > this.output.lastIndexOf('"no longer leading"');
  }

  kill() {
    return this.stop('SIGKILL');
  }
}
