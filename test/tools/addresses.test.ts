import { execFile, spawnSync } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, inject, it } from 'vitest';
import { renderChart } from '../../scripts/manifests.ts';
import { podOf } from '../chart/values.ts';
import { PROGRAM } from '../cluster/support/replica.ts';

/** A network of its own, with nothing but loopback. Its processes end with the shell. */
const ISOLATED = ['--user', '--map-root-user', '--net', '--pid', '--fork', '--kill-child', 'sh', '-ec'];
const canIsolate = spawnSync('unshare', [...ISOLATED, 'ip link set lo up']).status === 0;

/** Starts the command in the arguments, and prints which of the addresses answer on both ports. */
const PROBE = `
  const server = require('child_process').spawn(process.execPath, process.argv.slice(1), { stdio: [0, 'pipe', 2] });
  const answers = (host, port) => new Promise((resolve) =>
    require('net').connect(port, host, () => resolve(true)).on('error', () => resolve(false)));
  server.on('exit', () => process.exit(1)).stdout.once('data', async () => {
    for (const host of ['127.0.0.1', '::1'])
      if ((await answers(host, 8443)) && (await answers(host, 9090))) console.log(host);
    process.exit(0);
  });`;

it.skipIf(!canIsolate).concurrent.for([
  { network: 'both families', setup: 'true', addresses: ['127.0.0.1', '::1'] },
  { network: 'IPv6 only', setup: 'ip address del 127.0.0.1/8 dev lo', addresses: ['::1'] },
  { network: 'IPv6 disabled', setup: 'echo 1 >/proc/sys/net/ipv6/conf/all/disable_ipv6', addresses: ['127.0.0.1'] },
])("the chart's default address answers in a network with $network", async ({ setup, addresses }) => {
  const objects = await renderChart(inject('programs').helm4, { values: { tls: { mode: 'selfSigned' } } });
  const flags = podOf(objects).containers[0].args.filter((flag) => flag.includes('listen='));
  const command = [process.execPath, '-e', PROBE, PROGRAM, 'serve', '--from', 'examples', ...flags];
  const script = `ip link set lo up; ${setup}; exec "$@"`;
  const { stdout } = await promisify(execFile)('unshare', [...ISOLATED, script, 'sh', ...command]);
  expect(stdout.trim().split('\n')).toEqual(addresses);
});
