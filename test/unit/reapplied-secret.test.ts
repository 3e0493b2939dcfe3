import { canBeAppliedUnseen, wasAppliedAgain } from '../../starter/secrets/applied.js';
import { object } from './ownership/objects.js';

const at = (second: number) => `2026-01-01T00:00:0${second}Z`;

// It was deleted in second 5, and now has the version 1.
test.each([
  [true, 'its data was written later', 6, 'f:data', undefined],
  [true, 'its data was written in that second, and it has changed since', 5, 'f:data', '0'],
  [false, 'its data was written in that second, and it has not changed', 5, 'f:data', '1'],
  [false, 'its data was written in that second, and we were down', 5, 'f:data', undefined],
  [false, 'its data is older, and it has changed since', 4, 'f:data', '0'],
  [
    true,
    'kubectl applied it for the first time',
    6,
    'f:kubectl.kubernetes.io/last-applied-configuration',
    '0',
  ],
  [false, 'only its labels were written later', 6, 'f:metadata', '0'],
])('applied again is %s if %s', (expected, _, second, field, deletedVersion) => {
  const managedFields = [{ time: at(second), fieldsV1: { [field]: {} } }];
  const secret = object('Secret', 'cloud', { deletionTimestamp: at(5), managedFields });

  expect(wasAppliedAgain(secret, deletedVersion)).toBe(expected);
});

const CONTROLLED = { ownerReferences: [{ kind: 'KubeadmControlPlane', controller: true }] };

test.each([
  [true, 'kustomize-controller', 'Apply', {}],
  [true, 'OpenAPI-Generator', 'Update', {}],
  [false, 'kubectl-create', 'Update', {}],
  [false, 'manager', 'Update', CONTROLLED],
])('that an apply may leave no trace is %s for %s', (expected, manager, operation, metadata) => {
  const managedFields = [
    { manager, operation, fieldsV1: { 'f:data': {} } },
    { manager: 'capo-teardown', operation: 'Update', fieldsV1: { 'f:metadata': {} } },
  ];

  expect(canBeAppliedUnseen(object('Secret', 'cloud', { managedFields, ...metadata }))).toBe(
    expected,
  );
});
