import { describe, expect, it } from 'vitest';
import {
  APP,
  configMap,
  decide,
  envFrom,
  fromBackup,
  key,
  DB,
  config,
  NOW,
  reapply,
  revisionOf,
  UNREADABLE,
  workload,
} from '../../support/builders.ts';

const web = (options?) => workload([envFrom(APP)], options);
const PIN = { set: { pin: 'configmaps' } };
const minute = (count) => NOW + count * 60_000;
/** The ConfigMap with this value, last written in this minute. */
const written = (a, count) => ({
  [APP]: configMap({ a }, { metadata: { creationTimestamp: new Date(minute(count)).toISOString() } }),
});
const pods = (...counts) => ({ pods: counts.map(minute) });
const remember = ({ stored }, change = 'template') => ({ ...revisionOf(stored), change });

const stamped = decide(web());
const adopted = decide(web(), config(), { reconcile: {} });
const good = decide(web(PIN));
const bad = decide(good.stored, config('2'), { reconcile: {} });
const undone = decide(good.stored, config('2'), { old: bad.stored, fieldManager: '' });
const stampsFor = (version, options?) => decide(web(options), config(version)).stamps;

describe.for(['the controller', 'the next apply'])('after a replace that the webhook missed, %s', (who) => {
  const mend = (manifest, sources, traces) =>
    decide(manifest, sources, { traces, ...(who === 'the controller' ? { reconcile: {} } : { old: manifest }) });
  const rollingOut = (fresh, old, fields = {}) => ({
    revisions: [revisionOf(web(), pods(...fresh)), revisionOf(stamped.stored, { ...pods(...old), ...fields })],
  });

  it.for([
    ['no pod has been replaced', [], [0, 0], stamped.stamps],
    ['half of the pods are old', [5], [0], stamped.stamps],
    ['most pods are new', [5, 5], [0], {}],
    ['there are no pods', [], [], {}],
  ])('chooses the stamps that restart the fewest pods when %s', ([, fresh, old, stamps]) => {
    const result = mend(web(), written('1', -1), rollingOut(fresh, old));
    expect(result.stamps).toEqual(stamps);
    expect(reapply(result, written('1', -1)).patch).toEqual([]);
  });

  it("leaves a rollout alone that the user's own template change needs", () => {
    expect(mend(web(), written('1', -1), rollingOut([5], [0, 0], { sameTemplate: false })).stamps).toEqual({});
  });

  it('lets the rollout deliver a change that came before it', () => {
    const result = mend(web(), written('2', 5), rollingOut([5], [0, 0]));
    expect([result.stamps, Object.values(result.state.base)]).toEqual([{}, Object.values(stampsFor('2'))]);
  });

  it('stops a rollout that would deliver held config', () => {
    const held = web({ set: { hold: 'true' } });
    expect(mend(held, written('2', 5), rollingOut([5], [0, 0])).stamps).toEqual(stamped.stamps);
  });

  it('rolls for a change that came after a new pod had started', () => {
    expect(mend(web(), written('2', 6), rollingOut([5, 7], [])).stamps).toEqual(stampsFor('2'));
  });

  it('rolls for the removal of a key, which records no time and so may have come after a new pod', () => {
    expect(mend(web(), written('2', -1), rollingOut([5], [])).stamps).toEqual(stampsFor('2'));
    expect(mend(web(), written('2', -1), { revisions: [revisionOf(adopted.stored, pods(0))] }).stamps).toEqual(
      stampsFor('2'),
    );
  });

  it('rolls for a late change once an unread source can be read', () => {
    const unread = mend(web(), { [APP]: UNREADABLE }, rollingOut([5], []));
    expect(reapply(unread, written('2', 6)).stamps).toEqual(stampsFor('2'));
  });

  it.for([
    ['memory', { remembered: remember(adopted, 'state'), revisions: [] }],
    ['its ReplicaSet', { revisions: [revisionOf(adopted.stored, pods(0))] }],
  ])("gets an adopted workload's base from %s, and rolls only for a change", ([, traces]) => {
    expect(mend(web(), written('1', 5), traces).stored).toEqual(adopted.stored);
    expect(mend(web(), written('2', 5), traces).stamps).toEqual(stampsFor('2'));
  });

  const history = [revisionOf(good.stored), revisionOf(bad.stored, { createdAt: minute(2) })];
  const live = revisionOf(web(PIN), pods(5));

  it.for([
    ['memory', { remembered: remember(undone), revisions: [] }],
    ['the state on a ReplicaSet', { revisions: [live, revisionOf(undone.stored)] }],
    ['the order of revisions', { revisions: [live, ...history] }],
  ])('keeps rejected content out, as %s tells, until the source changes', ([, traces]) => {
    const result = mend(web(PIN), written('2', 2), traces);
    expect(result.stored.spec).toEqual(good.stored.spec);
    expect(result.codes).toEqual(['config-held']);
    expect(mend(web(PIN), written('3', 6), traces).stamps).toEqual(stampsFor('3', PIN));
  });

  it("does not take a source that has since returned to an old revision's content for rejected", () => {
    expect(mend(web(PIN), written('2', 6), { revisions: [live, ...history] }).stamps).toEqual(bad.stamps);
  });

  it('does not take pods back to an outdated snapshot while the change is held', () => {
    const held = web({ set: { pin: 'configmaps', hold: 'true' } });
    expect(mend(held, written('3', 2), { revisions: [live, ...history] }).stamps).toEqual({});
  });

  it('does not give a workload the marks of a deleted one that left no revision', () => {
    const traces = { remembered: remember(undone, 'deleted'), revisions: [] };
    expect(mend(web(PIN), written('2', 2), traces).stored).toEqual(mend(web(PIN), written('2', 2)).stored);
  });

  it('does not pin a workload whose manifest no longer asks for that', () => {
    const traces = { revisions: [live, revisionOf(undone.stored)] };
    for (const count of [-1, 2]) expect(mend(web(), written('2', count), traces).stored.spec).toEqual(web().spec);
  });
});

it('lifting `ignore` from an adopted workload restarts nothing, whatever base it once had', () => {
  const traces = { remembered: remember(adopted, 'state'), revisions: [] };
  expect(decide(web(), config('2'), { old: web({ set: { ignore: APP } }), traces }).stamps).toEqual({});
});

describe('a new workload that takes over orphaned pods', () => {
  const over = (resource, fields = {}) => ({ revisions: [revisionOf(resource, { ...pods(0, 3), ...fields })] });

  it.for([
    ['memory has the same base', written('1', 5), { ...over(web()), remembered: remember(adopted, 'deleted') }],
    ['its revision has the same base', written('1', 5), over(adopted.stored)],
    ['the source is older than every pod', written('1', -1), over(web())],
  ])('gets no stamps if %s', ([, sources, traces]) => {
    expect(decide(web(), sources, { traces }).stored).toEqual(adopted.stored);
  });

  it.for([
    ['memory has another base', written('2', -1), { ...over(web()), remembered: remember(adopted, 'deleted') }],
    ['its revision has other stamps', written('2', -1), over(stamped.stored)],
    ['only times are known, and a pod is older than the source', written('2', 1), over(web())],
    ['its revision still waits for the source', written('2', 1), over(decide(web(), {}).stored)],
    ['its template is a new one', written('2', -1), over(web(), { sameTemplate: false })],
    ['no pod is left', written('2', -1), over(web(), pods())],
  ])('gets current stamps if %s', ([, sources, traces]) => {
    expect(decide(web(), sources, { traces }).stamps).toEqual(stampsFor('2'));
  });

  it('keeps stamps that were made with the previous checksum key', () => {
    const app = workload([envFrom(DB)]);
    const before = decide(app);
    const keys = { current: key(2), previous: key(1) };
    expect(decide(app, config(), { keys, traces: over(before.stored) }).stamps).toEqual(before.stamps);
  });

  it('keeps rejected content out, even with a new image', () => {
    const traces = over(undone.stored, { sameTemplate: false });
    expect(decide(web({ ...PIN, image: 'web:2' }), config('2'), { traces }).stamps).toEqual(good.stamps);
  });

  it('inherits no rejection from a revision that has no pods, whose snapshot may be long gone', () => {
    expect(decide(web(PIN), config('2'), { traces: over(undone.stored, pods()) }).stamps).toEqual(bad.stamps);
  });

  describe.for([
    ['stamps', stamped],
    ['a base', adopted],
  ])('from an exported manifest with %s', ([, { stored, stamps }]) => {
    const remembered = remember({ stored }, 'deleted');

    it.for([
      ['rolls for a change that a pod lacks', stored, written('2', 1), {}, stampsFor('2')],
      [
        'does so with the label of an earlier restore',
        fromBackup(stored),
        written('2', 1),
        { remembered },
        stampsFor('2'),
      ],
      ['keeps its template if nothing has changed', stored, written('1', 1), {}, stamps],
      ['keeps it if the pods came after the change', stored, written('2', -1), {}, stamps],
      ['keeps it if Velero has just restored the pods', fromBackup(stored), written('2', 1), {}, stamps],
    ])('%s', ([, manifest, sources, memory, expected]) => {
      const result = decide(manifest, sources, { traces: { ...over(stored), ...memory } });
      expect(result.stamps).toEqual(expected);
      expect(reapply(result, sources).patch).toEqual([]);
    });
  });
});

describe('a backup that is restored over a newer workload', () => {
  const newer = (version, options?) => decide(web(options), config(version)).stored;

  it.for([
    ['an adopted one over a new image', adopted, newer('1', { image: 'web:2' }), '1'],
    ['an adopted one over new config, with its own config', adopted, newer('2'), '1'],
    ['a stamped one over a new image and config, without its config', stamped, newer('2', { image: 'web:2' }), '2'],
    ['an adopted one over a pinned one', adopted, newer('2', PIN), '1'],
  ])('keeps its template, and rolls for the next change: %s', ([, backup, old, version]) => {
    const result = decide(fromBackup(backup.stored), config(version), { old, fieldManager: '' });
    expect(result.stored.spec).toEqual(backup.stored.spec);
    expect(result.codes).not.toContain('undo-keeps-config');
    expect(reapply(result, config(version)).patch).toEqual([]);
    expect(reapply(result, config('3')).stamps).toEqual(stampsFor('3'));
  });

  it('restarts nothing if it differs only in its stamps, and the pods have current config', () => {
    const old = newer('2');
    expect(decide(fromBackup(adopted.stored), config('2'), { old }).stored.spec).toEqual(old.spec);
  });

  it('does not lose a waiting change when only the labels are written', () => {
    expect(decide(fromBackup(stamped.stored), config('2'), { old: stamped.stored }).stamps).toEqual(stampsFor('2'));
  });

  it('keeps out content that was rolled back since the backup', () => {
    const old = decide(web({ ...PIN, image: 'web:2' }), config('2'), { old: undone.stored }).stored;
    const result = decide(fromBackup(good.stored), config('2'), { old, fieldManager: '' });
    expect(reapply(result, config('2')).stamps).toEqual(good.stamps);
  });

  it('is an ordinary workload at the next template change, although the label stays', () => {
    const old = fromBackup(adopted.stored);
    expect(decide(fromBackup(web({ image: 'web:2' })), config(), { old }).stamps).toEqual(stamped.stamps);
  });
});
