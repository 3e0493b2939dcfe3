import { proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';

// Waiting is a result, so a failure here means a dead worker or an unreachable Kubernetes.
export const activities = proxyActivities<Activities>({
  startToCloseTimeout: '15m',
  heartbeatTimeout: '10s',
  retry: { initialInterval: '1s', maximumInterval: '8s' },
});

/** Far below the server's limits, and few enough to scroll through. */
const MAX_HISTORY_EVENTS = 1000;

export const historyIsLong = (): boolean =>
  workflowInfo().continueAsNewSuggested || workflowInfo().historyLength > MAX_HISTORY_EVENTS;
