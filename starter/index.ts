// The package's public API. The workflows themselves are in `capo-teardown/workflows`.
export { startTeardown, type StartOptions } from './workflows.js';
export { workflowIdOf } from '../model/teardown/workflow.js';
export type {
  FinalState,
  Target,
  TeardownInput,
  TeardownResult,
} from '../model/teardown/workflow.js';
