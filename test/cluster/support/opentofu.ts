import { execFile } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findOpenTofu } from '../../../scripts/control-plane/binaries.ts';
import { cluster } from './api.ts';

const PROVIDER = `
terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}
provider "kubernetes" { config_path = ${JSON.stringify(cluster.kubeconfig)} }
`;

/** A `kubernetes_manifest` resource. `more` is further HCL for its body. */
export function manifest(ns, object, more = '') {
  const placed = { ...object, metadata: { ...object.metadata, namespace: ns.name } };
  // The provider takes an empty list for a value, and fails when the API server leaves it out.
  const json = JSON.stringify(placed, (_, value) => (Array.isArray(value) && value.length === 0 ? undefined : value));
  return `resource "kubernetes_manifest" "${object.metadata.name}" {\n  manifest = ${json}\n  ${more}\n}`;
}

/** An OpenTofu project for the test cluster. It reads no settings of the user's, and asks no registry. */
export async function openTofu(ns) {
  const { tofu, plugins } = await findOpenTofu();
  const cwd = join(cluster.dir, ns.name);
  const env = { HOME: cwd, CHECKPOINT_DISABLE: '1', TF_IN_AUTOMATION: '1', GOGC: '400' };
  const run = (...args: string[]) => promisify(execFile)(tofu, [...args, '-no-color', '-input=false'], { cwd, env });
  const write = (resources: string[]) => writeFile(join(cwd, 'main.tf'), [PROVIDER, ...resources].join('\n'));
  await mkdir(cwd);
  await write([]);
  await run('init', `-plugin-dir=${plugins}`);
  return {
    /** Rejects if the apply fails. Gives the addresses of the resources that it changed in place. */
    async apply(resources: string[]) {
      await write(resources);
      const { stdout } = await run('apply', '-auto-approve');
      return [...stdout.matchAll(/^(\S+): Modifications complete/gm)].map(([, address]) => address).toSorted();
    },
  };
}
