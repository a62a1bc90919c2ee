import { describe, expect, it } from 'vitest';
import { hasVersion, withVersion } from '../../src/canary/image.ts';

const [A, B] = ['a', 'b'].map((digit) => `sha256:${digit.repeat(64)}`);

describe('an image name', () => {
  it.for([
    ['nginx', '2', 'nginx:2'],
    ['nginx:1', '1.1', 'nginx:1.1'],
    ['registry:5000/app', '2', 'registry:5000/app:2'],
    ['registry:5000/app', '5000', 'registry:5000/app:5000'],
    ['registry:5000/team/app:1', '2', 'registry:5000/team/app:2'],
    ['[::1]:5000/app:1', '2', '[::1]:5000/app:2'],
    [`registry:5000/app:1@${A}`, '2', 'registry:5000/app:2'],
    [`registry:5000/app@${A}`, B, `registry:5000/app@${B}`],
    [`app@${A}`, 'latest', 'app:latest'],
    ['app:1', A, `app@${A}`],
    ['app:1', `1@${A}`, `app:1@${A}`],
    [`app:1@${A}`, `1@${B}`, `app:1@${B}`],
  ])('%s at version %s is %s', ([image, version, expected]) => {
    expect(withVersion(image, version)).toBe(expected);
    expect([hasVersion(image, version), hasVersion(expected, version)]).toEqual([false, true]);
  });

  it.for([
    ['registry:5000/app', 'latest'],
    [`app:1@${A}`, '1'],
    [`app:1@${A}`, A],
    [`app:1@${A}`, `1@${A}`],
  ])('%s has version %s already, and stays as it is written', ([image, version]) => {
    expect([hasVersion(image, version), withVersion(image, version)]).toEqual([true, image]);
  });
});
