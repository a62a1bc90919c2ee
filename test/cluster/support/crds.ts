import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { admin, collectionPath } from './api.ts';
import { resource } from './builders.ts';
import { eventually, failureOf } from './eventually.ts';

export const ROLLOUT = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', file: 'argo-rollouts-rollout.yaml' };

/** Installs a kind's CRD from `$RESTAMP_TEST_DATA/crds`, or else a stand-in that takes any fields. Gives its remover. */
export async function installCrd(type: { apiVersion: string; kind: string; file: string }) {
  const folder = process.env.RESTAMP_TEST_DATA;
  return folder ? install(type, parse(await readFile(join(folder, 'crds', type.file), 'utf8'))) : installStandIn(type);
}

export function installStandIn(type: { apiVersion: string; kind: string }) {
  return install(type, standIn(type));
}

async function install(type, crd) {
  await admin.apply(crd);
  // The API server serves a new kind a moment before its discovery names it.
  await eventually(async () => {
    const { resources } = (await admin.send('GET', `/apis/${type.apiVersion}`)).object;
    expect(resources.map(({ kind }) => kind)).toContain(type.kind);
    await admin.list(type);
  });
  return async () => {
    await admin.delete(crd);
    await eventually(async () => expect(await failureOf(admin.get(crd))).toMatch(/^404 /));
  };
}

function standIn({ apiVersion, kind, olderVersions = [], statusSubresource = true }) {
  const [group, name] = apiVersion.split('/');
  const plural = collectionPath({ apiVersion, kind }).split('/').at(-1);
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    metadata: { annotations: { 'api-approved.kubernetes.io': 'unapproved, a stand-in for tests' } },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [name, ...olderVersions].map((each) => ({
        name: each,
        served: true,
        storage: each === name,
        subresources: statusSubresource ? { status: {} } : undefined,
        schema,
      })),
    },
  });
}
