// What the API server hands to admission for Terraform's writes. test/tools/terraform.test.ts runs the real provider.
import { config, decide, edited, STATE } from './builders.ts';

const fields = (map = {}) => Object.fromEntries(Object.keys(map).map((key) => [`f:${key}`, {}]));

export function managedBy(resource, manager: string, operation = 'Apply') {
  const { annotations, labels, generation } = resource.spec.template.metadata;
  const pod = fields(resource.spec.template.spec);
  const owned = {
    'f:annotations': fields(annotations),
    'f:labels': fields(labels),
    ...(generation && fields({ generation })),
  };
  const fieldsV1 = { 'f:spec': { 'f:selector': {}, 'f:template': { 'f:metadata': owned, 'f:spec': pod } } };
  return edited(resource, ({ metadata }) => {
    const others = (metadata.managedFields ?? []).filter((entry) => entry.manager !== manager);
    metadata.managedFields = [...others, { manager, operation, fieldsV1, time: '2030-01-07T08:00:00Z' }];
  });
}

/** All of a workload that `kubernetes_manifest` compares. */
export function visible({ metadata, spec }) {
  const { annotations = {}, labels = {}, ...rest } = spec.template.metadata;
  return { annotations: metadata.annotations, template: { annotations, labels, ...rest } };
}

/**
 * Applies a manifest as `kubernetes_manifest` does: what the manifest leaves out is sent as `old` has it, and the API
 * server merges in what is stored. Gives `planned`, which the provider expects back, beside the result of `decide`.
 */
export function applyManifest(manifest, sources = config(), { old, fieldManager = 'Terraform', ...options } = {}) {
  const stored = old?.spec.template.metadata ?? {};
  const planned = edited(manifest, ({ metadata, spec: { template } }) => {
    template.metadata = { ...stored, labels: {}, ...template.metadata };
    if (old) template.spec.schedulerName = old.spec.template.spec.schedulerName;
    Object.assign(metadata, { generation: old?.metadata.generation, managedFields: old?.metadata.managedFields });
    if (old?.metadata.annotations[STATE]) metadata.annotations[STATE] = old.metadata.annotations[STATE];
  });
  const merged = edited(managedBy(planned, fieldManager), ({ spec: { template } }) => {
    template.spec.schedulerName ??= 'default-scheduler';
    for (const map of ['annotations', 'labels'])
      if (stored[map]) template.metadata[map] = { ...stored[map], ...template.metadata[map] };
  });
  return { planned: visible(planned), ...decide(merged, sources, { old, fieldManager, ...options }) };
}
