import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { send } from '../../../scripts/control-plane/loopback.ts';
import { IMAGES } from '../../../scripts/node/images.ts';
import { resource, workload } from '../../cluster/support/builders.ts';
import { patiently, rolledOut } from './pods.ts';

const PORT = 8080;

const SERVER = `
  mkdir /tmp/www /tmp/www/env
  env | while IFS== read -r name value; do printf %s "$value" >"/tmp/www/env/$name"; done
  ln -s /etc /tmp/www/etc
  trap exit TERM
  httpd -f -p ${PORT} -h /tmp/www &
  wait
`;

/**
 * A workload, built like the cluster suite's, that serves its variables at `/env/NAME` and its mounts under `/etc`.
 * Its use number N is the variable `VALUE_N` or the mount `/etc/N`. `container` overrides the container's fields.
 */
export function app({ kind = 'Deployment', container = {}, ...options } = {}) {
  const manifest = workload(kind, { replicas: 1, image: IMAGES.busybox, ...options });
  Object.assign(manifest.spec.template.spec.containers[0], {
    command: ['sh', '-c', SERVER],
    readinessProbe: { tcpSocket: { port: PORT }, periodSeconds: 1 },
    ...container,
  });
  manifest.spec.template.spec.automountServiceAccountToken = false;
  return manifest;
}

/** Makes an app exit at start whenever its first variable is `value`. */
export function crashingOn(value: string, manifest) {
  const { command } = manifest.spec.template.spec.containers[0];
  command[2] = `[ "$VALUE_0" != ${value} ] || exit 1\n${command[2]}`;
  return manifest;
}

/** A `container` that keeps serving until kube-proxy has stopped sending to it, as any app behind a Service must. */
export const DRAINING = { lifecycle: { preStop: { sleep: { seconds: 3 } } } };

export function service(name: string, selector) {
  return resource('v1', 'Service', name, { spec: { selector, ports: [{ port: PORT }] } });
}

/** What the app at a pod's or Service's address answers, on a new connection. Anything but 200 rejects. */
export async function ask(address: string, path: string): Promise<string> {
  const { status, body } = await send(`http://${address}:${PORT}${path}`);
  if (status !== 200) throw new Error(`${address} answered ${status} for ${path}`);
  return body;
}

/** Gives a workload a Service, and returns its address once that answers. The node has no DNS. */
export async function expose(ns, { metadata, spec }): Promise<string> {
  const { object } = await ns.apply(service(metadata.name, spec.selector.matchLabels));
  await patiently(() => ask(object.spec.clusterIP, '/env/HOSTNAME'));
  // A try from before kube-proxy's rule stays tracked as untranslated, and would fail a later request from its port.
  await promisify(execFile)('conntrack', ['--delete', '--orig-dst', object.spec.clusterIP]);
  return object.spec.clusterIP;
}

/** Waits until a workload has rolled out and every replica answers `expected`, and returns its pods. */
export function allAnswer(ns, manifest, path: string, expected: string) {
  return patiently(async () => {
    const pods = await rolledOut(ns, manifest);
    expect(await Promise.all(pods.map(({ status }) => ask(status.podIP, path)))).toEqual(pods.map(() => expected));
    return pods;
  }, 120_000);
}
