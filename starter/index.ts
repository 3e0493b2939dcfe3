// The package's public API. The workflows themselves are in `capo-teardown/workflows`.
export { startTeardown, type StartOptions } from './runs.js';
export { workflowIdOf } from '../model/runs.js';
export type { FinalState, Target, TeardownInput, TeardownResult } from '../model/runs.js';
