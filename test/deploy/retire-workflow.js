// Another team's workflow, as docs/install.md shows it.
import { executeChild } from '@temporalio/workflow';
import { teardownCluster } from 'capo-teardown/workflows';

export function retire(namespace, name, taskQueue) {
  return executeChild(teardownCluster, { taskQueue, args: [{ namespace, name }] });
}
