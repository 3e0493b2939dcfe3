// The tests' own way to Temporal.
import { Client, Connection } from '@temporalio/client';
import { sharedServers } from './shared-servers.js';
import type { TestCluster } from './world/index.js';

/** A client that connects at its first call. Close `client.connection` when done. */
export const temporalClient = (address = sharedServers().temporal.address) =>
  new Client({ connection: Connection.lazy({ address }) });

export const workflowIdOf = ({ path, uid }: Pick<TestCluster, 'path' | 'uid'>) =>
  `teardown/${path}/${uid}`;

/** The history of each run of a workflow, oldest first. */
export async function historiesOf(client: Client, workflowId: string) {
  const histories = [];
  let runId: string | null | undefined;
  do {
    const history = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    histories.unshift(history);
    runId = history.events![0].workflowExecutionStartedEventAttributes!.continuedExecutionRunId;
  } while (runId);
  return histories;
}

/** Every string in a history, with its payloads decoded. */
export function textOf(value: unknown): string {
  if (ArrayBuffer.isView(value)) return Buffer.from(value as Uint8Array).toString();
  if (typeof value !== 'object' || value === null) return String(value);
  return Object.values(value).map(textOf).join('\n');
}
