import { describe, expect, it } from 'vitest';
import { editsFor } from '../../src/canary/candidate.ts';
import { parseSpec } from '../../src/canary/spec.ts';

const specOf = (spec) => parseSpec({ spec: { appName: 'app', ...spec } });

describe('the edits to the stable template', () => {
  const envFrom = [{ configMapRef: { name: 'env' } }];
  const containers = [
    { name: 'web', image: 'web:1', envFrom },
    { name: 'proxy', image: 'proxy:7' },
  ];
  const edit = (path, value) => ({ op: 'add', path: `/spec/template/spec/containers/${path}`, value });

  it.for([
    [{ stable: '1', canary: '2' }, [edit('0/image', 'web:2')]],
    [{ container: 'proxy', canary: '8' }, [edit('1/image', 'proxy:8')]],
    [{ stable: '1', canary: '1', secretNames: ['s'] }, [edit('0/envFrom', [{ secretRef: { name: 's' } }])]],
    [{ stable: '0', canary: '1', configMapNames: ['env'] }, []],
    [{ stable: '0', canary: '2' }, { reason: 'StableMismatch' }],
    [{ container: 'db', canary: '2' }, { reason: 'ContainerNotFound' }],
  ])('for %j', ([spec, expected]) => {
    expect(editsFor(specOf(spec), { spec: { template: { spec: { containers } } } })).toMatchObject(expected);
  });
});
