import { expect, it } from 'vitest';
import { digestSource, MISSING } from '../../src/core/source/reading.ts';
import { snapshotName } from '../../src/core/stamp/snapshot.ts';
import { parsePod } from '../../src/kube/pod.ts';
import { pinPod } from '../../src/pinning/pin-pod.ts';
import { SnapshotStore } from '../../src/pinning/snapshot-store.ts';
import { APP, APP_STAMP, configMap, decide, edited, envFrom, key, volume, workload } from '../support/builders.ts';

const holding = (binaryData) => configMap({ a: '1' }, { binaryData });
const LOGO = { logo: 'AP8=' };
const pinned = (uses, source) =>
  decide(workload(uses, { kind: 'StatefulSet', set: { pin: 'all' } }), { [APP]: source });

/** Admits a pod with these uses, for a workload that reads `envFrom` under this stamp and has lost its snapshot. */
async function admitPod(stamp, source, uses = [envFrom(APP)]) {
  const { stored } = pinned([envFrom(APP)], source);
  stored.spec.template.metadata.annotations[APP_STAMP] = stamp;
  const made = [];
  const client = {
    get: async (path) => (path.includes('/configmaps/') ? source : stored),
    create: async (_path, body) => made[made.push(body) - 1],
  };
  const provider = {
    read: async (_, ids) => new Map(ids.map((id) => [id, id === APP ? digestSource('configmap', source) : MISSING])),
    keys: async () => ({ current: key(1) }),
    namespace: async () => ({ annotations: {} }),
  };
  const pod = edited(stored.spec.template, (each) => {
    each.metadata.ownerReferences = [{ kind: 'StatefulSet', name: 'web', controller: true }];
    each.spec = workload(uses).spec.template.spec;
  });
  const context = { provider, flags: {}, systemNamespace: 'restamp-system', client, store: new SnapshotStore(client) };
  const verdict = await pinPod(context, { pod: parsePod(pod), namespace: 'shop', dryRun: false, deadline: Infinity });
  return { verdict, made };
}

const stampFor = (uses, binaryData) => pinned(uses, holding(binaryData)).stamps[APP_STAMP];
const pointsEnvAt = (stamp) => ({
  patch: [{ op: 'replace', path: '/spec/containers/0/envFrom/0/configMapRef/name', value: snapshotName(APP, stamp) }],
});

it.each([
  ['an unseen binary key has changed', stampFor([envFrom(APP)], { logo: 'AAA=' }), LOGO, {}],
  ['one has appeared', stampFor([envFrom(APP)], {}), LOGO, {}],
  ['the last one has gone', stampFor([envFrom(APP)], LOGO), {}, {}],
  ['its stamp counts binary keys, as those of the release do', stampFor([volume(APP)], LOGO), LOGO, LOGO],
])('a lost snapshot is made again when %s', async (_, stamp, now, copied) => {
  const { verdict, made } = await admitPod(stamp, holding(now));
  expect(verdict).toEqual(pointsEnvAt(stamp));
  expect(made.map(({ data, binaryData }) => [data, binaryData])).toEqual([[{ a: '1' }, copied]]);
});

it('an injected mount stays on the source, since the snapshot lacks its binary keys', async () => {
  const stamp = stampFor([envFrom(APP)], LOGO);
  const { verdict } = await admitPod(stamp, holding(LOGO), [envFrom(APP), volume(APP)]);
  expect(verdict).toEqual(pointsEnvAt(stamp));
});
