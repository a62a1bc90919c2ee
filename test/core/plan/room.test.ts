import { describe, expect, test } from 'vitest';
import { BUILT_IN_KINDS } from '../../../src/core/workload/kinds.ts';
import { parseWorkload } from '../../../src/core/workload/workload.ts';
import { isUpToDate, parsePod } from '../../../src/kube/pod.ts';
import { APP, APP_STAMP, config, decide, edited, NOW, revisionOf, STATE, workload } from '../../support/builders.ts';
import { applyManifest, managedBy, visible } from '../../support/terraform.ts';

const plain = (options = {}) => workload(undefined, options);
const annotated = (options = {}) => plain({ template: { annotations: { team: 'shop' } }, ...options });
const template = ({ stored }) => visible(stored).template;

/** The controller's look. The API server raises the generation of a workload whose template changes. */
function look(before, sources, options = {}) {
  const after = decide(before.stored, sources, { reconcile: {}, ...options });
  const rolled = JSON.stringify(template(after)) !== JSON.stringify(template(before));
  if (rolled) after.stored.metadata.generation = (after.stored.metadata.generation ?? 0) + 1;
  return { ...after, rolled };
}

/** Fails as the provider does when the stored object is not the planned one. */
function update(manifest, sources, { stored }, options = {}) {
  const result = applyManifest(manifest, sources, { old: stored, ...options });
  expect(visible(result.stored)).toEqual(result.planned);
  return result;
}

describe.each([
  ['no annotations', plain],
  ['annotations', annotated],
])('kubernetes_manifest, with %s on the template', (_, app) => {
  test('a new image with new config needs no further rollout, and a return of the config does', () => {
    const both = update(app({ image: 'web:2' }), config('2'), applyManifest(app()));
    expect(look(both, config('2')).rolled).toBe(false);
    expect(look(both, config('1')).rolled).toBe(true);
  });

  test('a write that leaves the template alone leaves pending config to the controller', () => {
    const scaled = update(app({ spec: { replicas: 5 } }), config('2'), applyManifest(app()));
    expect(scaled.codes).not.toContain('config-held');
    const rolled = look(scaled, config('2'));
    expect(rolled.rolled).toBe(true);
    expect(rolled.stored.metadata.annotations).toEqual({});
    const again = update(app(), config('2'), rolled);
    expect(template(again)).toEqual(template(rolled));
    expect(look(again, config('2')).rolled).toBe(false);
  });

  test('content that was rolled out before rolls again after an apply has replaced it', () => {
    const rolled = look(applyManifest(app()), config('2'));
    const back = update(app({ image: 'web:2' }), config('1'), rolled);
    expect(look(back, config('2')).rolled).toBe(true);
  });

  describe('after a new image with new config has failed', () => {
    const OLD_PODS = { observedGeneration: 0, replicas: 4, updatedReplicas: 1 };
    const deployed = (status, before = applyManifest(app()), image = 'web:2') => {
      const result = update(app({ image }), config('2'), before);
      result.stored.status = status;
      return result;
    };

    test.each([
      ['the old pods get the new config', OLD_PODS, '2', true],
      ['the old pods stay if the config goes back too', OLD_PODS, '1', false],
      ['one rollout is enough if no old pod is left', { ...OLD_PODS, replicas: 1 }, '2', false],
    ])('and the image goes back, %s', (_name, status, value, rolls) => {
      const back = look(update(app(), config(value), deployed(status)), config(value));
      expect([back.rolled, look(back, config(value)).rolled]).toEqual([rolls, false]);
    });

    test('the old pods get the new config after a second failed image too', () => {
      const again = deployed(OLD_PODS, deployed(OLD_PODS), 'web:3');
      expect(look(update(app(), config('2'), again), config('2')).rolled).toBe(true);
    });

    test('the old pods get the new config after kubectl rollout undo', () => {
      const first = applyManifest(app());
      const { stored } = deployed(OLD_PODS, first);
      const undo = edited(stored, ({ spec }) => (spec.template = first.stored.spec.template));
      const undone = decide(undo, config('2'), { old: stored, fieldManager: '' });
      expect(template(look(undone, config('2')))).not.toEqual(template(first));
    });
  });

  test('an apply that was planned before a rollout, and takes it back, does not lose its change', () => {
    const first = applyManifest(app());
    const { stored } = look(first, config('2'));
    const stale = edited(stored, ({ spec }) => (spec.template = first.stored.spec.template));
    const forced = decide(managedBy(stale, 'Terraform'), config('2'), { old: stored, fieldManager: 'Terraform' });
    expect([template(forced), look(forced, config('2')).rolled]).toEqual([template(first), true]);
  });

  test('an ordinary client with such a name restarts nothing when it applies again', () => {
    const { stored } = look(applyManifest(app(), config(), { fieldManager: 'tofu-controller' }), config('2'));
    // It sends its manifest alone, so its entry stays as it is, and the API server keeps the marks.
    expect(decide(stored, config('2'), { old: stored, fieldManager: 'tofu-controller' }).patch).toEqual([]);
  });

  test('the provider is still known under such a name', () => {
    const options = { fieldManager: 'platform-tofu' };
    update(app({ image: 'web:2' }), config('2'), applyManifest(app(), config(), options), options);
  });

  test('managedFields can be stripped and put back, as in a restore, with no restart and no lost change', () => {
    const rolled = look(applyManifest(app()), config('2'));
    const withFields = ({ stored }, managedFields) =>
      decide(
        edited(stored, ({ metadata }) => (metadata.managedFields = managedFields)),
        config('3'),
        {
          old: stored,
          namespace: { hold: 'true' },
        },
      );
    const stripped = withFields(rolled, undefined);
    const whole = withFields(stripped, rolled.stored.metadata.managedFields);
    expect([template(stripped), template(whole)]).toEqual([template(rolled), template(rolled)]);
    expect(look(whole, config('3')).rolled).toBe(true);
    expect(look(update(app(), config('3'), stripped), config('3')).rolled).toBe(true);
  });

  test('a hold is stored out of sight, and lasts through an apply', () => {
    const held = look(applyManifest(app()), config('2'), { namespace: { hold: 'true' } });
    const applied = update(app(), config('2'), held, { namespace: { hold: 'true' } });
    expect([applied.state.hold.reason, applied.stored.metadata.annotations]).toEqual(['setting', {}]);
  });

  test('pinning is refused, since the label would fail the apply', () => {
    const created = applyManifest(app({ set: { pin: 'all' } }));
    expect([created.codes, template(created).labels]).toEqual([expect.arrayContaining(['cannot-pin']), {}]);
    expect(look(created, config()).rolled).toBe(false);
  });

  test.each(['warn', 'disabled'])('a new image in the mode %s succeeds', (mode) => {
    const rolled = look(applyManifest(app()), config('2'));
    update(app({ image: 'web:2', set: { mode } }), config('3'), rolled);
  });
});

describe('a template whose annotations are all listed in the manifest', () => {
  test.each(['Terraform', 'platform-terraform', 'OpenTofu'])('gets no stamp from the manager %s', (fieldManager) => {
    const created = applyManifest(annotated(), config(), { fieldManager });
    expect(visible(created.stored)).toEqual(created.planned);
  });

  test.each(['kubectl', 'terraform-provider-helm_v3.1.0'])(
    'gets stamps as usual from the manager %s',
    (fieldManager) => {
      expect(applyManifest(annotated(), config(), { fieldManager }).stamps).toHaveProperty([APP_STAMP]);
    },
  );

  test("gets no stamp with another client's new image either", () => {
    const { stored } = applyManifest(annotated());
    const image = edited(stored, ({ spec }) => (spec.template.spec.containers[0].image = 'web:2'));
    const written = decide(image, config('2'), { old: stored });
    expect([written.stamps, look(written, config('2')).rolled]).toEqual([{}, false]);
  });

  test("rolls after a restore, which keeps the template's generation and starts the workload's again", () => {
    const { stored } = look(applyManifest(annotated()), config('2'));
    stored.metadata.generation = stored.spec.template.metadata.generation - 1;
    expect(look({ stored }, config('3')).rolled).toBe(true);
  });

  test("tells a rollout's pods by their age", () => {
    const { stored } = look(applyManifest(annotated()), config('2'));
    const fieldsV1 = { 'f:spec': { 'f:template': { 'f:metadata': { 'f:generation': {} } } } };
    stored.metadata.managedFields.push({
      manager: 'restamp',
      operation: 'Update',
      fieldsV1,
      time: '2030-01-07T09:00:00Z',
    });
    const parsed = parseWorkload(BUILT_IN_KINDS[0], stored, 'shop');
    const pods = ['08:59:59', '09:00:00'].map((time) =>
      parsePod({ metadata: { creationTimestamp: `2030-01-07T${time}Z` } }),
    );
    expect(pods.map((pod) => isUpToDate(pod, parsed))).toEqual([false, true]);
  });
});

describe('a create over orphans', () => {
  const create = (app, orphans, sources, options = {}) => {
    const traces = { revisions: [revisionOf(orphans.stored, { pods: [NOW] })] };
    return applyManifest(app, sources, { traces, ...options });
  };

  test.each([plain, annotated])('keeps the template that the controller had rolled', (app) => {
    const rolled = look(applyManifest(app()), config('2'));
    const created = create(app(), rolled, config('2'));
    expect([template(created), look(created, config('2')).rolled]).toEqual([template(rolled), false]);
  });

  test('replaces pods that may lack a change, though the template has no room for stamps', () => {
    const first = applyManifest(annotated());
    const created = create(
      annotated(),
      { stored: edited(first.stored, ({ metadata }) => delete metadata.managedFields) },
      config('2'),
    );
    expect(template(created)).toEqual({ ...template(first), generation: 1 });
  });

  test('takes over no stamp and no label that would fail the apply', () => {
    const held = { namespace: { hold: 'true' } };
    expect(create(annotated(), decide(annotated()), config(), held).stamps).toEqual({});
    const pinned = () => plain({ set: { pin: 'all' } });
    expect(template(create(pinned(), decide(pinned()), config(), held)).labels).toEqual({});
  });
});

describe('a workload with the marks of an earlier version', () => {
  /** Stamped at admission, and then given a base in the annotation, with no regard to Terraform. */
  function earlier(app) {
    const { stored } = decide(app);
    const { stamps } = decide(app, config('2'));
    stored.metadata.annotations[STATE] = JSON.stringify({ v: 1, base: { [APP]: stamps[APP_STAMP] } });
    stored.metadata.managedFields = managedBy(app, 'Terraform').metadata.managedFields;
    return { stored };
  }

  test.each([plain, annotated])('is not restarted by the controller', (app) => {
    expect(look(earlier(app()), config('2')).rolled).toBe(false);
  });

  test('gets its state annotation back, which counts no longer', () => {
    const applied = update(plain({ image: 'web:2' }), config('1'), earlier(plain()));
    expect(look(applied, config('1')).rolled).toBe(false);
    expect(look(applied, config('2')).rolled).toBe(true);
  });

  test('loses stamps that the plan removes, and then needs no further rollout', () => {
    const applied = update(annotated(), config('3'), earlier(annotated()));
    expect([applied.stamps, look(applied, config('3')).rolled]).toEqual([{}, false]);
  });

  test('stays on its snapshot through an apply that sends the label, and then rolls to new config', () => {
    const pinned = decide(plain({ set: { pin: 'all' } }));
    const manifest = plain({ set: { pin: 'all' }, image: 'web:2', template: { labels: template(pinned).labels } });
    const rolled = look(update(manifest, config('2'), pinned), config('2'));
    expect(rolled.stamps).toEqual(decide(plain({ set: { pin: 'all' } }), config('2')).stamps);
  });
});

test('kubernetes_annotations, which applies a few fields under the same name, does not cost a workload its stamps', () => {
  const created = decide(plain());
  const fieldsV1 = { 'f:metadata': { 'f:annotations': { 'f:team': {} } } };
  const sent = edited(
    created.stored,
    ({ metadata }) => (metadata.managedFields = [{ manager: 'Terraform', operation: 'Apply', fieldsV1 }]),
  );
  expect(decide(sent, config(), { old: created.stored, fieldManager: 'Terraform' }).patch).toEqual([]);
});

describe('kubernetes_deployment_v1', () => {
  const annotations = (more = {}) => ({ 'deployment.kubernetes.io/revision': '1', ...more });
  const typed = (resource) => managedBy(resource, 'HashiCorp', 'Update');
  const write = (resource, sources, { stored }) => decide(typed(resource), sources, { old: stored, fieldManager: '' });
  const levels = ({ findings }) => findings.flatMap(({ code, level }) => (code === 'permanent-diff' ? [level] : []));

  test('gets a note, which becomes a warning when an apply drops the stamps', () => {
    const created = decide(typed(plain()));
    const applied = write(plain({ metadata: { annotations: annotations() } }), config(), created);
    expect([levels(created), levels(applied), applied.stamps]).toEqual([['note'], ['warning'], created.stamps]);
    expect(applied.warnings.join()).toContain('spec[0].template[0].metadata[0].annotations] }');
    expect(applied.codes).not.toContain('undo-keeps-config');
  });

  test('can lift a hold, though its write has the shape of an undo', () => {
    const held = decide(typed(plain({ metadata: { annotations: annotations({ 'restamp.dev/hold': 'true' }) } })));
    const applied = write(plain({ metadata: { annotations: annotations() } }), config(), held);
    expect(applied.stored.metadata.annotations).toEqual(annotations());
  });

  test('does not roll pinned config back with stamps that it read before a rollout', () => {
    const created = decide(typed(plain({ metadata: { annotations: annotations({ 'restamp.dev/pin': 'all' }) } })));
    const rolled = look(created, config('2'));
    expect(write(created.stored, config('2'), rolled).stamps).toEqual(rolled.stamps);
  });
});

test('a state entry that is longer than an annotation may be is not read', () => {
  const entry = (length: number) => ({ manager: STATE, fieldsV1: { [`f:{"more":"${'x'.repeat(length)}"}`]: {} } });
  const read = (length: number) =>
    parseWorkload(BUILT_IN_KINDS[0], plain({ metadata: { managedFields: [entry(length)] } }), 'shop');
  expect([read(1).state.other, read(256 * 1024).state.other]).toEqual([{ more: 'x' }, {}]);
});
