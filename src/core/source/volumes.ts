import { isObject, object, objects, text, type FieldPath, type Json } from '../json.ts';
import type { SourceId, SourceKind } from './id.ts';

/** One ConfigMap or Secret that puts files into a volume. */
export interface Projection {
  readonly source: SourceId;
  readonly optional: boolean;
  /** Empty when every key becomes a file of its own name. */
  readonly items: readonly { readonly key: string; readonly file: string }[];
  readonly path: FieldPath;
}

export interface Volume {
  readonly name: string;
  readonly projections: readonly Projection[];
  /** Files of a projected volume that come from no ConfigMap or Secret. */
  readonly otherFiles: readonly string[];
}

/** The volumes of a pod spec that hold config. `base` is the spec's own path. */
export function configVolumes(spec: Json, base: FieldPath): Volume[] {
  return objects(spec.volumes)
    .map((volume, index) => {
      const path = [...base, 'volumes', index];
      const parts = objects(object(volume.projected).sources);
      const projections = [
        ...projection('configmap', volume.configMap, 'name', [...path, 'configMap']),
        ...projection('secret', volume.secret, 'secretName', [...path, 'secret']),
        ...parts.flatMap((part, position) => [
          ...projection('configmap', part.configMap, 'name', [...path, 'projected', 'sources', position, 'configMap']),
          ...projection('secret', part.secret, 'name', [...path, 'projected', 'sources', position, 'secret']),
        ]),
      ];
      return { name: text(volume.name), projections, otherFiles: parts.flatMap(otherFiles) };
    })
    .filter((volume) => volume.projections.length > 0);
}

function projection(kind: SourceKind, reference: unknown, nameField: string, path: FieldPath): Projection[] {
  if (!isObject(reference) || !text(reference[nameField])) return [];
  return [
    {
      source: `${kind}/${text(reference[nameField])}`,
      optional: reference.optional === true,
      items: objects(reference.items).map((item) => ({ key: text(item.key), file: cleanPath(text(item.path)) })),
      path: [...path, nameField],
    },
  ];
}

function otherFiles(part: Json): string[] {
  const certificate = object(part.podCertificate);
  return [
    ...objects(object(part.downwardAPI).items).map((item) => item.path),
    object(part.serviceAccountToken).path,
    object(part.clusterTrustBundle).path,
    certificate.credentialBundlePath,
    certificate.keyPath,
    certificate.certificateChainPath,
  ]
    .map((file) => cleanPath(text(file)))
    .filter(Boolean);
}

/** A path inside a volume as the kubelet resolves it; empty for the volume's root. `..data` links to that root. */
export function cleanPath(path: string): string {
  const segments = path.split('/').filter((segment) => segment !== '' && segment !== '.');
  return segments.slice(segments[0] === '..data' ? 1 : 0).join('/');
}

export function isAtOrUnder(file: string, path: string): boolean {
  return path === '' || file === path || file.startsWith(`${path}/`);
}
