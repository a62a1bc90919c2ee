/** Stands in for a kubelet. It runs no container, and only writes the status that each pod would have. */
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../control-plane/control-plane.ts';
import { send } from '../control-plane/loopback.ts';
import { say } from './narration.ts';

interface Container {
  readonly name: string;
  readonly image: string;
  readonly envFrom?: readonly { readonly configMapRef?: { readonly name: string } }[];
}

interface Pod {
  readonly metadata: { readonly name: string; readonly namespace: string; readonly uid: string };
  readonly spec: { readonly containers: readonly Container[] };
}

/** Gives undefined if the object is gone, or another has taken its name. */
type Call = <T>(method: 'GET' | 'PATCH', path: string, body?: object) => Promise<T | undefined>;

export const CRASH_RULE = 'a pod crash-loops if its DB_PORT is not a number, and is ready otherwise';

const POLL_MS = 200;

/** Returns the function that stops it. */
export async function startKubelet({ server, caFile, token }: ControlPlane): Promise<() => Promise<void>> {
  const ca = await readFile(caFile);
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/merge-patch+json' };
  const call: Call = async (method, path, body) => {
    const reply = await send(`${server}/api/v1${path}`, { method, ca, headers }, body && JSON.stringify(body));
    if (reply.status === 404 || reply.status === 409) return undefined;
    if (reply.status !== 200) throw new Error(`${method} ${path} got ${reply.status}`);
    return JSON.parse(reply.body);
  };

  const stopping = new AbortController();
  const run = async (): Promise<void> => {
    let lastProblem = '';
    while (!stopping.signal.aborted) {
      await startPendingPods(call).catch(({ message }: Error) => {
        if (message !== lastProblem) say(`The kubelet's stand-in will try again: ${message}`);
        lastProblem = message;
      });
      await sleep(POLL_MS);
    }
  };
  const running = run();
  return () => {
    stopping.abort();
    return running;
  };
}

/** Like a container, a pod keeps the variables that it started with. */
async function startPendingPods(call: Call): Promise<void> {
  const pending = await call<{ items: Pod[] }>('GET', '/pods?fieldSelector=status.phase=Pending');
  for (const pod of pending?.items ?? []) {
    const { name, namespace, uid } = pod.metadata;
    const status = statusOf(pod, await canRun(call, pod));
    await call('PATCH', `/namespaces/${namespace}/pods/${name}/status`, { metadata: { uid }, status });
  }
}

async function canRun(call: Call, { metadata, spec }: Pod): Promise<boolean> {
  for (const { configMapRef } of spec.containers.flatMap(({ envFrom = [] }) => envFrom)) {
    if (!configMapRef) continue;
    const path = `/namespaces/${metadata.namespace}/configmaps/${configMapRef.name}`;
    const port = (await call<{ data?: Record<string, string> }>('GET', path))?.data?.DB_PORT;
    if (port !== undefined && !/^\d+$/.test(port)) return false;
  }
  return true;
}

function statusOf({ spec }: Pod, ready: boolean): object {
  const now = new Date().toISOString();
  return {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: now }],
    containerStatuses: spec.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: '',
      ready,
      restartCount: ready ? 0 : 3,
      state: ready ? { running: { startedAt: now } } : { waiting: { reason: 'CrashLoopBackOff' } },
    })),
  };
}
