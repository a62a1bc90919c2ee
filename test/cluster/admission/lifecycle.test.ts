import { describe, expect } from 'vitest';
import { DRY_RUN } from '../support/api.ts';
import { configMap, deployment, envFrom, secret } from '../support/builders.ts';
import { eventually } from '../support/eventually.ts';
import { changedStamps, codesOf, stampsOf, warningText } from '../support/readings.ts';
import { KEY_SECRET } from '../support/restamp.ts';
import { WEBHOOK_ONLY, withRestamp } from '../support/suite.ts';

const it = withRestamp(WEBHOOK_ONLY);
const config = (level) => configMap('config', { level });
const login = (password) => secret('login', { password });
const uses = [envFrom('configmap/config'), envFrom('secret/login')];
const app = deployment({ uses });

async function secretKeyId(ns) {
  return (await ns.currentStamps(app))['secret/login'].split('.')[1];
}

/** Runs `change` and waits until Restamp stamps with another key. */
async function changeKey(ns, change) {
  const before = await secretKeyId(ns);
  await change();
  await eventually(async () => expect(await secretKeyId(ns)).not.toBe(before));
}

describe.concurrent('the checksum key', () => {
  it('is made once when two replicas start together', async ({ install }) => {
    const { restamp, ns } = await install({ replicas: 2 });
    const first = await ns.applyAll(config('info'), login('first'), app);
    await restamp.replicas[0].kill();
    await restamp.routeTo(restamp.replicas[1]);

    expect(await ns.currentStamps(app)).toEqual(stampsOf(first.object));
    expect(Object.keys((await restamp.system.get(KEY_SECRET)).data)).toContain('key');
  });

  it('can be lost with no restart, and later changes still roll', async ({ install }) => {
    const { restamp, ns } = await install();
    const first = await ns.deploy(config('info'), login('first'), app);
    await changeKey(ns, () => restamp.system.delete(KEY_SECRET));

    expect((await restamp.system.get(KEY_SECRET)).data.key).toBeTruthy();
    expect(changedStamps(first.object, (await ns.deploy(app)).object)).toEqual([]);
    await ns.applyAll(login('second'), app);
    expect(await ns.revisions(app)).toHaveLength(2);
  });

  it('can be rotated with no restart, and a change made meanwhile is not missed', async ({ install }) => {
    const { restamp, ns } = await install();
    const other = deployment({ name: 'other', uses: [envFrom('secret/other')] });
    await ns.deploy(config('info'), login('first'), app);
    await ns.deploy(secret('other', { password: 'first' }), other);

    await ns.apply(secret('other', { password: 'second' }));
    await changeKey(ns, () =>
      restamp.system.patch(KEY_SECRET, [{ op: 'move', from: '/data/key', path: '/data/previous' }]),
    );
    await ns.applyAll(app, other);
    expect(await ns.revisions(app)).toHaveLength(1);
    expect(await ns.revisions(other)).toHaveLength(2);

    await restamp.system.patch(KEY_SECRET, [{ op: 'remove', path: '/data/previous' }]);
    await restamp.restart();
    await ns.applyAll(login('second'), app);
    expect(await ns.revisions(app)).toHaveLength(2);
  });
});

it('a restart changes no template, and a change made while Restamp was down rolls once', async ({ install }) => {
  const { restamp, ns } = await install();
  const idle = deployment({ name: 'idle', uses: [envFrom('secret/login')] });
  await ns.deploy(config('info'), login('first'), app);
  await ns.deploy(idle);

  expect(await restamp.stop()).toEqual([0]);
  await ns.applyAll(config('debug'), app);
  expect(await ns.revisions(app)).toHaveLength(1);

  await restamp.start();
  await ns.applyAll(idle, app, app);
  expect(await ns.revisions(idle)).toHaveLength(1);
  expect(await ns.revisions(app)).toHaveLength(2);
});

it('a denied read admits the write as unchecked with the old stamps, and loses no change', async ({ install }) => {
  const { restamp, ns } = await install();
  const first = await ns.deploy(config('info'), login('first'), app);
  await restamp.access.deny('secrets');
  await ns.apply(login('second'));

  // A replace comes without stamps, so only Restamp can have kept them.
  const unchecked = await ns.replace(app);
  expect(codesOf(unchecked)).toEqual(['unchecked']);
  expect(warningText(unchecked, 'unchecked')).toContain('login');
  expect(unchecked.object.spec.template).toEqual(first.object.spec.template);

  const upgrade = await ns.replace(deployment({ uses, image: 'app:2' }), DRY_RUN);
  expect(codesOf(upgrade)).toEqual(['unchecked']);
  expect(stampsOf(upgrade.object)).toEqual(stampsOf(first.object));

  await restamp.access.grant();
  expect(changedStamps(first.object, (await ns.replace(app)).object)).toEqual(['secret/login']);
  expect(await ns.revisions(app)).toHaveLength(2);
});
