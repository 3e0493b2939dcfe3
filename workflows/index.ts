export { teardownCluster, teardownMachine } from './teardown.js';
export { wake } from './run.js';
export type { TeardownInput, TeardownResult } from '../model/runs.js';
