import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { DRY_RUN } from '../support/api.ts';
import { base64, KINDS } from '../support/builders.ts';
import { usesOf } from '../support/consumption.ts';
import { changedStamps, codesOf, stampedSources } from '../support/readings.ts';
import { WEBHOOK_ONLY, withRestamp } from '../support/suite.ts';

const it = withRestamp(WEBHOOK_ONLY);

const files = [fileURLToPath(new URL('../../fixtures', import.meta.url)), process.env.RESTAMP_TEST_DATA]
  .filter(Boolean)
  .map((root) => join(root, 'manifests'))
  .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
  .filter((file) => file.endsWith('.yaml'));

/** One case for each namespace of a file that has a workload. */
function casesIn(file) {
  const objects = parseAllDocuments(readFileSync(file, 'utf8'), { version: '1.1' })
    .map((document) => document.toJS())
    // The control plane deletes a token whose ServiceAccount is absent.
    .filter((object) => object && object.type !== 'kubernetes.io/service-account-token');
  const namespaces = new Set(objects.filter((object) => object.spec).map(({ metadata }) => metadata.namespace));
  return [...namespaces].map((namespace) => [
    `${basename(file)} (${namespace ?? 'no namespace'})`,
    objects
      .filter(({ metadata }) => metadata.namespace === namespace)
      .map((object) => ({ ...object, metadata: { ...object.metadata, namespace: undefined } })),
  ]);
}

const idOf = ({ kind, metadata }) => `${kind.toLowerCase()}/${metadata.name}`;
const podOf = ({ spec }) => (spec.jobTemplate?.spec ?? spec).template.spec;
const sourcesOf = (uses) => [...new Set<string>(uses.map(({ source }) => source))].toSorted();

/** What Restamp should make of a workload, given the keys of each source that exists. */
function expectation(workload, keysBySource) {
  const uses = usesOf(podOf(workload));
  const present = uses.filter(({ source }) => keysBySource.has(source));
  const has = (use) => (key) => keysBySource.get(use.source).includes(key);
  const missing = sourcesOf(uses.filter((use) => !use.optional && !present.includes(use)));
  const incomplete = sourcesOf(
    present.filter((use) => !use.optional && use.keys !== 'all' && !use.keys.every(has(use))),
  );
  const stamped = sourcesOf(uses).filter((source) => !missing.includes(source));
  return {
    stamped,
    codes: {
      'missing-source': missing.length > 0,
      'missing-key': incomplete.length > 0,
      'subpath-mount': KINDS.includes(workload.kind) && uses.some(({ subPath }) => subPath),
      unchecked: false,
    },
    changedByNewKey: sourcesOf(present.filter(({ keys }) => keys === 'all')),
    changedByNewValues: sourcesOf(present.filter((use) => use.keys === 'all' || use.keys.some(has(use)))),
  };
}

function setKeys(ns, source, keys, value) {
  const entries = keys.map((key) => [key, source.kind === 'Secret' ? base64(value) : value]);
  return ns.patch(source, { data: Object.fromEntries(entries) });
}

it.for(files.flatMap(casesIn))(
  'every workload of %s is stamped for just what it consumes',
  async ([, objects], { ns }) => {
    const created = await Promise.all(objects.filter(({ spec }) => !spec).map((source) => ns.create(source)));
    const sources = created.map(({ object }) => object);
    const keysBySource = new Map(sources.map((source) => [idOf(source), Object.keys(source.data ?? {})]));
    const workloads = objects.filter(({ spec }) => spec);
    // Dry runs pass through admission and validation, and spare the control plane the pods.
    const admitAll = () => Promise.all(workloads.map((workload) => ns.create(workload, DRY_RUN)));

    const first = await admitAll();
    await Promise.all(sources.map((source) => setKeys(ns, source, ['new-key'], 'first')));
    const withNewKey = await admitAll();
    await Promise.all(
      sources.map((source) => setKeys(ns, source, [...keysBySource.get(idOf(source)), 'new-key'], 'new')),
    );
    const withNewValues = await admitAll();

    for (const [index, workload] of workloads.entries()) {
      const { codes, ...stamps } = expectation(workload, keysBySource);
      const [a, b, c] = [first, withNewKey, withNewValues].map((replies) => replies[index].object);
      const warned = Object.keys(codes).map((code) => [code, codesOf(first[index]).includes(code)]);
      expect(Object.fromEntries(warned), idOf(workload)).toEqual(codes);
      if (KINDS.includes(workload.kind)) {
        const actual = {
          stamped: stampedSources(a),
          changedByNewKey: changedStamps(a, b),
          changedByNewValues: changedStamps(b, c),
        };
        expect(actual, idOf(workload)).toEqual(stamps);
      } else {
        expect(JSON.stringify(a), idOf(workload)).not.toContain('restamp.dev');
      }
    }
  },
);
