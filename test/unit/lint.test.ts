// The linter is what keeps destructive calls inside the gate, so it must refuse each kind.
import { Linter } from 'eslint';
import config from '../../eslint.config.js';

const syntaxRules = config
  .filter(({ rules }) => rules?.['no-restricted-syntax'])
  .map(({ files, ignores, rules }) => ({ files, ignores, rules }));

const faultsIn = (file: string, code: string) =>
  new Linter()
    .verify(code, [{ files: ['**/*.ts'] }, ...syntaxRules], file)
    .map(({ ruleId }) => ruleId);

test.each([
  ['operations/cancel.ts', 'kube.deleteObject(machine)'],
  ['starter/clusters.ts', 'session.withPermit(() => true)'],
  ['activities/round.ts', 'kube.patch(object, { metadata: { finalizers: [] } })'],
  ['records/store.ts', "transport.send(path, { method: 'DELETE' })"],
  ['activities/steps/release.ts', 'kube.annotate(machine, { hook: null })'],
])('%s may not call %s, and the gate may', (file, code) => {
  expect(faultsIn(file, code)).toEqual(['no-restricted-syntax']);
  expect(faultsIn('activities/gate.ts', code)).toEqual([]);
});
