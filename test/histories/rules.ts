// The pure half of the product, as it was at a commit.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { scratchFolder } from '../support/processes.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const FIRST_RELEASE = '08ae568';

/** The first release's names, and today's. The driver knows only today's. */
const RENAMED = {
  'subject(?![.]js)': 'inventory',
  rulings: 'overrides',
  rulingsOf: 'overridesOf',
  isDue: 'isToDelete',
  isOver: 'isFinished',
  goRoundAgain: 'repeatSteps',
  verdictOf: 'finalStateOf',
  Pins: 'Dependents',
  'on(?=[(])': 'of',
  'handsOff(?=[(])': 'stopForGood',
};

function rename(path: string) {
  let text = readFileSync(path, 'utf8');
  for (const [before, now] of Object.entries(RENAMED))
    text = text.replace(new RegExp(`\\b${before}\\b`, 'g'), now);
  writeFileSync(path, text);
}

/** All that `model/` exports, in one object. What a commit lacks is undefined. */
export async function loadRules(commit: string): Promise<any> {
  const folder = scratchFolder('rules');
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const archive = execFileSync('git', ['archive', commit, 'model'], { cwd: ROOT });
  execFileSync('tar', ['x', '-C', folder], { input: archive });
  const model = join(folder, 'model');
  const files = readdirSync(model, { recursive: true, encoding: 'utf8' }).filter((it) =>
    it.endsWith('.ts'),
  );
  if (commit === FIRST_RELEASE) for (const file of files) rename(join(model, file));
  const lines = files.map((file) => `export * from ${JSON.stringify(join(model, file))};`);
  if (commit !== FIRST_RELEASE)
    lines.push(
      `export * as schemas from ${JSON.stringify(join(ROOT, 'clients/workload/objects.ts'))};`,
    );
  writeFileSync(join(folder, 'all.ts'), lines.join('\n'));
  const outfile = join(folder, 'rules.mjs');
  buildSync({
    entryPoints: [join(folder, 'all.ts')],
    bundle: true,
    format: 'esm',
    platform: 'node',
    outfile,
    logLevel: 'error',
  });
  const rules = await import(pathToFileURL(outfile).href);
  if (commit !== FIRST_RELEASE) return { ...rules };
  return {
    ...rules,
    stepFor: (finding: unknown, record: any) => rules.stepFor(finding, record.inventory),
  };
}
