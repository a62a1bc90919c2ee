import { writeFile } from 'node:fs/promises';
import { Agent } from 'node:https';
import { join } from 'node:path';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratchFolder } from '../../scripts/control-plane/processes.ts';
import { BUILT_PROGRAM, serve } from '../../scripts/serve.ts';
import { post, reviewOf } from '../support/serve/program.ts';
import { anyText, budget, damaged, SECRET_VALUE, soundWorkload, SOURCES } from './arbitraries.ts';

const agent = new Agent({ keepAlive: true });
let folder;
let serving;

beforeAll(async () => {
  folder = await scratchFolder('fuzz');
  await writeFile(join(folder.dir, 'sources.yaml'), SOURCES);
  serving = await serve(BUILT_PROGRAM, ['--from', join(folder.dir, 'sources.yaml')], folder.dir);
}, 30_000);

afterAll(async () => {
  agent.destroy();
  await serving.daemon.stop();
  await folder.remove();
});

const soundReview = fc.tuple(soundWorkload, fc.option(soundWorkload)).map(([object, old]) => {
  const kind = { group: object.apiVersion.split('/')[0], version: 'v1', kind: object.kind };
  return JSON.parse(reviewOf(object, { kind, ...(old && { operation: 'UPDATE', oldObject: old }) }));
});

/** The maps that hold Restamp's marks, their parents, or a mark in one. */
const OUR_FIELD = /\/metadata(\/(annotations|labels)(\/[a-z.]*restamp\.dev~1[^/]*)?)?$/;

test('a damaged review is refused as such, or admitted with a patch of our own fields', async () => {
  let patched = 0;
  const property = fc.asyncProperty(damaged(soundReview), async (review) => {
    const { status, body } = await post(serving, JSON.stringify(review), { agent });
    expect(body).not.toContain(SECRET_VALUE);
    if (status === 400) {
      expect(body).toContain('not an AdmissionReview');
      return;
    }
    const { response } = JSON.parse(body);
    expect(response).toMatchObject({ uid: review.request.uid, allowed: true });
    for (const warning of response.warnings ?? []) {
      expect(warning).toMatch(/^[ -~]{1,256}$/);
      // Files are always readable, so this would be a caught exception.
      expect(warning).not.toMatch(/^\[unchecked\]/);
    }
    const patch = JSON.parse(Buffer.from(response.patch ?? '', 'base64').toString() || '[]');
    for (const { path } of patch) expect(path).toMatch(OUR_FIELD);
    if (patch.length > 0) patched++;
    jsonPatch.applyPatch(review.request.object, patch, true);
  });
  await fc.assert(property, budget(200));
  expect(patched).toBeGreaterThan(50);
});

test('a review that is cut short or spliced gets a 200 or a 400', async () => {
  const property = fc.asyncProperty(
    soundReview,
    fc.nat(2000),
    fc.nat(2000),
    anyText,
    async (review, from, to, text) => {
      const whole = JSON.stringify(review);
      const { status } = await post(serving, whole.slice(0, from) + text + whole.slice(to), { agent });
      expect([200, 400]).toContain(status);
    },
  );
  await fc.assert(property, budget(100));
});
