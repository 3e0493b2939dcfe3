// The product's steps, rules and clients: today's, or those of release 0.6.0.
import { execFileSync } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { register } from 'prom-client';
import { scratchFolder } from '../support/processes.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const IN_BOTH = `
  export { KubeError } from './clients/kubernetes/errors.ts';
  export { FleetReader } from './clients/kubernetes/fleet.ts';
  export { Kube } from './clients/kubernetes/kube.ts';
  export { Http } from './clients/openstack/http.ts';
  export { Sessions } from './clients/openstack/session.ts';
  export { settingsSchema } from './model/settings/settings.ts';
  export * from './model/teardown/progress.ts';`;

/** `activityFor` gives a function that runs one round of a step, and says whether to run another. */
const TODAY = `
  import { Gate } from './activities/gate.ts';
  import { ObjectReader } from './activities/object-reader.ts';
  import { Rounds } from './activities/round.ts';
  export { PermitExpired } from './clients/permit.ts';
  export { PastTeardownReader } from './records/past-teardowns.ts';
  export { Records } from './records/store.ts';

  export function activityFor(dependencies, step, target) {
    dependencies.objectReader ??= new ObjectReader(dependencies.kube);
    const gate = new Gate(dependencies.kube, 'capo-teardown');
    const rounds = new Rounds(dependencies, gate, step, target);
    return async () => (await rounds.next()).outcome.state === 'waiting';
  }`;

const RELEASED = `
  import { environmentOf } from './activities/dependencies.ts';
  import { ConfigMapRecordStore } from './activities/record-store.ts';
  import { recordFor } from './activities/runner/admission.ts';
  import { runRound } from './activities/runner/run-round.ts';
  import { SharedRecord } from './activities/runner/shared-record.ts';
  import { STEPS } from './model/teardown/steps.ts';
  export { PastTeardownReader } from './clients/kubernetes/past-teardowns.ts';
  export { Records } from './clients/kubernetes/records.ts';

  export function activityFor(dependencies, step, target) {
    const env = environmentOf({ ...dependencies, objectSource: dependencies.kube });
    return async () => {
      globalThis.readWorkload = dependencies.readWorkload;
      const store = new ConfigMapRecordStore(await new SharedRecord().open(() => recordFor(env, target)));
      const times = { startedAt: Date.now(), firstStartedAt: Date.now() };
      await runRound({ env, store, needs: STEPS[step].needs, cleared: new Set(), ...times }, step);
    };
  }`;

/** That release calls the workload cluster without going through its dependencies. */
const READ_WORKLOAD = 'export const readWorkload = () => globalThis.readWorkload();';

/** One bundle, which also runs faster than the files would. */
export async function loadRelease(commit?: string): Promise<any> {
  const folder = scratchFolder('meddling');
  for (const name of commit ? ['node_modules'] : ['node_modules', 'package.json'])
    symlinkSync(join(ROOT, name), join(folder, name));
  if (commit) {
    const paths = ['activities', 'clients', 'model', 'package.json'];
    const input = execFileSync('git', ['archive', commit, ...paths], { cwd: ROOT, maxBuffer: 1e8 });
    execFileSync('tar', ['x', '-C', folder], { input });
    writeFileSync(join(folder, 'clients/workload/read.ts'), READ_WORKLOAD);
  }
  const outfile = join(folder, 'release.mjs');
  await build({
    stdin: { contents: IN_BOTH + (commit ? RELEASED : TODAY), resolveDir: commit ? folder : ROOT },
    ...{ bundle: true, packages: 'external', format: 'esm', platform: 'node', outfile },
  });
  // The bundle registers its own copy of each metric.
  register.clear();
  return import(pathToFileURL(outfile).href);
}
