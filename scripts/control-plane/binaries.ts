import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { cachedBin, executablesNamed, foldersOf, thisMachine, type Machine } from './cache.ts';
import { installFromConda } from './conda.ts';
import {
  etcdRelease,
  helmRelease,
  installReleases,
  kubernetesRelease,
  prometheusRelease,
  type Release,
} from './releases.ts';

export interface Binaries {
  readonly etcd: string;
  readonly kubeApiserver: string;
  readonly kubeControllerManager: string;
  readonly kubectl: string;
}

/** Programs that must come from one folder, and the two ways to install them. */
export interface Toolset {
  /** The cache entry. */
  readonly name: string;
  /** The first one is asked for its version. */
  readonly programs: readonly [string, ...string[]];
  readonly versionArgs: readonly string[];
  readonly accepts: (versionOutput: string) => boolean;
  readonly packages: readonly string[];
  readonly releases: readonly Release[];
}

/** Programs were neither found nor installable. The message says what to install. */
export class MissingBinariesError extends Error {}

const DEFAULT_KUBERNETES = '1.34.3';
const OLDEST_KUBERNETES_MINOR = 30;
const HELM_VERSIONS = { 3: '3.19.0', 4: '4.2.0' };
const OPENTOFU_VERSION = '1.11.5';
const KUBERNETES_PROVIDER_VERSION = '3.1.0';

export async function findBinaries(machine: Machine = thisMachine()): Promise<Binaries> {
  // kubectl must sit beside the API server: a lone one on PATH may be far off in version, or a cloud vendor's wrapper
  // that contacts the user's cluster as soon as it runs.
  const programs = ['kube-apiserver', 'kube-controller-manager', 'kubectl'] as const;
  const packages = ['kubernetes-server', 'kubernetes-client'];
  const kubernetes = await findToolset(kubernetesToolset('kubernetes', programs, packages, machine), machine);
  const etcd = await findToolset(etcdToolset(), machine);
  return {
    etcd: join(etcd, 'etcd'),
    kubeApiserver: join(kubernetes, 'kube-apiserver'),
    kubeControllerManager: join(kubernetes, 'kube-controller-manager'),
    kubectl: join(kubernetes, 'kubectl'),
  };
}

export async function findHelm(major: 3 | 4, machine: Machine = thisMachine()): Promise<string> {
  const version = HELM_VERSIONS[major];
  const toolset: Toolset = {
    name: `helm-${version}`,
    programs: ['helm'],
    versionArgs: ['version', '--short'],
    accepts: (output) => new RegExp(`^v?${major}\\.`).test(output),
    packages: [`kubernetes-helm=${version}`],
    releases: [helmRelease(version)],
  };
  return join(await findToolset(toolset, machine), 'helm');
}

/** OpenTofu, and a folder for its `-plugin-dir` that holds the Kubernetes provider. A `tofu` on PATH has no such folder. */
export async function findOpenTofu(machine: Machine = thisMachine()): Promise<{ tofu: string; plugins: string }> {
  const packages = [`opentofu=${OPENTOFU_VERSION}`, `terraform-provider-kubernetes=${KUBERNETES_PROVIDER_VERSION}`];
  const bin = await installFromConda(`opentofu-${OPENTOFU_VERSION}-${KUBERNETES_PROVIDER_VERSION}`, packages, machine);
  return { tofu: join(bin, 'tofu'), plugins: join(dirname(bin), 'plugins') };
}

export function findPrometheus(): Promise<string> {
  return findProgram('prometheus', ['--version'], [prometheusRelease()]);
}

/** Any version of a program whose conda-forge package has the same name. */
export async function findProgram(
  name: string,
  versionArgs: readonly string[],
  releases: readonly Release[] = [],
): Promise<string> {
  const toolset: Toolset = { name, programs: [name], versionArgs, accepts: () => true, packages: [name], releases };
  return join(await findToolset(toolset), name);
}

/** The folder that holds the toolset: from RESTAMP_BIN_DIR, PATH, the cache, conda-forge or releases, in that order. */
export async function findToolset(toolset: Toolset, machine: Machine = thisMachine()): Promise<string> {
  const { env } = machine;
  const folders = [...foldersOf(env.RESTAMP_BIN_DIR), ...foldersOf(env.PATH), cachedBin(toolset.name, machine)];
  for (const candidate of executablesNamed(toolset.programs[0], folders)) {
    if (await isUsable(candidate, toolset)) return dirname(candidate);
  }

  const failures: string[] = [];
  for (const [origin, install] of [
    ['conda-forge', () => installFromConda(toolset.name, toolset.packages, machine)],
    ["the project's releases", () => installReleases(toolset.name, toolset.releases, machine)],
  ] as const) {
    try {
      return await install();
    } catch (error) {
      failures.push(`  from ${origin}: ${error instanceof Error ? error.message : String(error)}`);
    }
  }
  throw new MissingBinariesError(
    [
      `Could not find or install ${toolset.programs.join(', ')} (${toolset.name}).`,
      ...failures,
      `Install micromamba and run again, or put the programs in one folder and add it to RESTAMP_BIN_DIR or PATH.`,
      `The conda-forge packages are: ${toolset.packages.join(' ')}`,
    ].join('\n'),
  );
}

async function isUsable(program: string, toolset: Toolset): Promise<boolean> {
  if (toolset.programs.some((name) => executablesNamed(name, [dirname(program)]).length === 0)) return false;
  return promisify(execFile)(program, toolset.versionArgs, { timeout: 60_000 }).then(
    ({ stdout }) => toolset.accepts(stdout),
    () => false,
  );
}

/** Kubernetes programs from conda-forge `packages`, at RESTAMP_KUBERNETES_VERSION if that is set. */
export function kubernetesToolset(
  name: string,
  programs: Toolset['programs'],
  packages: readonly string[],
  machine: Machine,
): Toolset {
  const chosen = machine.env.RESTAMP_KUBERNETES_VERSION;
  const version = chosen || DEFAULT_KUBERNETES;
  if (!/^1\.\d+\.\d+$/.test(version)) {
    throw new Error(`RESTAMP_KUBERNETES_VERSION must look like ${DEFAULT_KUBERNETES}, not ${JSON.stringify(version)}`);
  }
  return {
    name: `${name}-${version}`,
    programs,
    versionArgs: ['--version'],
    accepts(output) {
      const [found, minor] = /1\.(\d+)\.\d+/.exec(output) ?? [];
      return chosen ? found === chosen : Number(minor) >= OLDEST_KUBERNETES_MINOR;
    },
    packages: packages.map((condaPackage) => `${condaPackage}=${version}`),
    releases: programs.map((program) => kubernetesRelease(program, version)),
  };
}

function etcdToolset(): Toolset {
  return {
    name: 'etcd-3',
    programs: ['etcd'],
    versionArgs: ['--version'],
    accepts: (output) => Number(/Version: 3\.(\d+)/.exec(output)?.[1]) >= 4,
    packages: ['etcd>=3.4,<4'],
    releases: [etcdRelease()],
  };
}
