// Each fault calls `meanwhile` while it lasts, makes sure that Restamp was hit, and then ends.
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'node:tls';
import { expect, inject } from 'vitest';
import { secret } from '../../cluster/support/builders.ts';
import { eventually } from '../../cluster/support/eventually.ts';

/** How long a fault lasts that has no end of its own. */
const SPELL_MS = 3000;

export const LEADER_KILLED = 'leader killed';

export const FAULTS = {
  async 'API server restarted'({ restamp, history, staging, outage }, meanwhile) {
    history.pause();
    await staging.stopKubelet();
    await outage('API server', async () => {
      await untilLogged(restamp, /watch broke/, async () => {
        const response = await fetch(inject('restartUrl'), { method: 'POST' });
        expect(response.status, await response.text()).toBe(200);
      });
    });
    staging.startKubelet();
    await history.follow();
    await meanwhile();
  },

  async 'watches reset'({ restamp }, meanwhile) {
    blackHole(restamp);
    await meanwhile();
    await untilLogged(restamp, /watch broke/, () => restamp.proxy.reset());
  },

  async 'watches black-holed'({ restamp }, meanwhile) {
    const watches = blackHole(restamp);
    await meanwhile();
    await eventually(
      () => expect(watches.filter(({ destroyed }) => !destroyed).length, 'dead watches').toBe(0),
      90_000,
    );
  },

  async 'watches expired'({ restamp, refusals }, meanwhile) {
    const watches = blackHole(restamp);
    refusals.oldestVersion = await meanwhile();
    await untilLogged(restamp, /expired by the proxy/, () => watches.forEach((watch) => watch.expire()));
  },

  async '429s'({ restamp, refusals, noise }, meanwhile) {
    refusals.throttles = () => noise.below(4) > 0;
    // Most requests are repeated in silence. Those for the short Lease have no time for that, and go on until one is logged.
    await untilLogged(restamp, /refused by the proxy|\(429\)/, () => Promise.all([meanwhile(), sleep(SPELL_MS)]));
    refusals.throttles = () => false;
  },

  async 'slow replies'({ restamp, noise }, meanwhile) {
    // The longest outlasts the webhook's timeout.
    restamp.proxy.delay = () => noise.pick([50, 500, 2000, 12_000]);
    await untilLogged(restamp, /timed out/, () => Promise.all([meanwhile(), sleep(SPELL_MS)]));
    restamp.proxy.delay = () => 0;
  },

  async [LEADER_KILLED]({ restamp, outage }, meanwhile) {
    const leader = await restamp.leader();
    await outage('replica', async () => {
      await restamp.kill(leader);
      await meanwhile();
    });
    await restamp.addReplica();
  },

  async 'leader frozen'({ restamp, outage }, meanwhile) {
    const leader = await restamp.leader();
    const standby = [...restamp.replicas].find((replica) => replica !== leader);
    await outage('replica', async () => {
      leader.freeze();
      await meanwhile();
      await eventually(() => expect(standby.leads(), 'the standby leads').toBe(true));
      restamp.service.remove(leader);
    });
    await untilLogged(restamp, /no longer leading/, () => leader.thaw());
    restamp.service.add(leader);
  },

  async 'certificate rotated'({ restamp }, meanwhile) {
    const { fingerprint } = new X509Certificate(await restamp.issueCertificate());
    await meanwhile();
    for (const replica of restamp.replicas)
      await eventually(async () => expect(await fingerprintOf(replica, restamp.authority.cert)).toBe(fingerprint));
  },

  async 'ServiceAccount token rotated'({ restamp, refusals, tokens }, meanwhile) {
    const { access, proxy } = restamp;
    const read = async () => JSON.parse(await readFile(access.kubeconfig, 'utf8')).users[0].user.token;
    const old = await read();
    await access.signIn();
    const current = await read();
    tokens.push(old, current);
    refusals.isRevoked = (token) => token !== current;
    await meanwhile();
    await eventually(() => expect(proxy.calls.map(({ refused }) => refused)).toContain(401));
  },

  async 'caller token rotated'({ restamp, tokens }, meanwhile) {
    const old = await restamp.callerToken();
    await restamp.system.delete(secret('restamp-token', {}));
    await meanwhile();
    await eventually(async () => expect(await restamp.callerToken()).not.toBe(old));
    tokens.push(old, await restamp.callerToken());
  },

  async 'permission removed'({ restamp, dice }, meanwhile) {
    await restamp.access.deny(dice.pick(['secrets', 'configmaps', 'deployments']));
    // An open watch is not authorized again.
    await untilLogged(restamp, /is forbidden/, () => restamp.proxy.reset());
    await Promise.all([meanwhile(), sleep(SPELL_MS)]);
    await restamp.access.restore();
  },
};

/** What the proxy refuses. Faults change these fields; a revoked token and an expired version stay so. */
export function refuseAt(proxy) {
  const refusals = { oldestVersion: 0, isRevoked: (_token) => false, throttles: () => false };
  proxy.fault = ({ url, watch }, { authorization }) => {
    if (refusals.isRevoked(authorization.replace('Bearer ', ''))) return 401;
    if (watch && Number(/resourceVersion=(\d+)/.exec(url)?.[1]) < refusals.oldestVersion) return 410;
    return refusals.throttles() ? 429 : undefined;
  };
  return refusals;
}

function blackHole({ proxy }) {
  const watches = [...proxy.watches];
  expect(watches.length, 'open watches').toBeGreaterThan(0);
  for (const watch of watches) watch.blackHole();
  return watches;
}

async function untilLogged(restamp, pattern: RegExp, act) {
  const marks = [...restamp.replicas].map((replica) => ({ replica, start: replica.logs().length }));
  await act();
  const logged = () => marks.some(({ replica, start }) => pattern.test(replica.logs().slice(start)));
  await eventually(() => expect(logged(), `a log line with ${pattern.source}`).toBe(true));
}

async function fingerprintOf(replica, ca: string) {
  const socket = connect({ host: '127.0.0.1', port: Number(new URL(replica.urls.webhook).port), ca });
  await once(socket, 'secureConnect');
  const { fingerprint } = socket.getPeerCertificate();
  socket.destroy();
  return fingerprint;
}
