export { teardownCluster, teardownMachine } from './teardown.js';
export { teardownBlocked } from './blocked.js';
export { wake } from './step-runner.js';
export type { TeardownInput, TeardownResult } from '../model/teardown/workflow.js';
