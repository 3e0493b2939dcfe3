// Other teams' code imports these names.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { workflowIdOf } from 'capo-teardown';
import { wake } from 'capo-teardown/workflows';
import ts from 'typescript';
import { frozen, missing } from './frozen.js';

const manifest = new URL('../../package.json', import.meta.url);
const { name, bin, exports } = JSON.parse(readFileSync(manifest, 'utf8'));

function declaredIn(path: string) {
  const file = fileURLToPath(new URL(path, manifest));
  const program = ts.createProgram([file], { noLib: true, noResolve: true, types: [] });
  const checker = program.getTypeChecker();
  const module = checker.getSymbolAtLocation(program.getSourceFile(file)!)!;
  return checker.getExportsOfModule(module).map((it) => it.name);
}

test.each(Object.entries<any>(frozen('library')))(
  'the entry point %s keeps its exports',
  async (entry, { values, types }) => {
    const module = await import(name + entry.slice(1));

    const offered = Object.entries(module).map(([key, value]) => [key, typeof value]);
    expect(Object.fromEntries(offered)).toMatchObject(values);
    expect(missing(types, declaredIn(exports[entry].types))).toEqual([]);
  },
);

test('the bin, the signal and workflow IDs keep their names', () => {
  expect(bin).toHaveProperty('capo-teardown');
  expect(wake).toMatchObject({ type: 'signal', name: 'wake' });
  const target = { namespace: 'team-a', name: 'shop', uid: 'uid-1' };
  expect(workflowIdOf(target)).toBe('teardown/team-a/shop/uid-1');
});
