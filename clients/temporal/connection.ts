import { Client, Connection } from '@temporalio/client';
import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, UserError } from '../../model/util/errors.js';

export interface TemporalAccess {
  namespace: string;
  options: ClientConnectConfig['connectionOptions'] & { address: string };
}

// Not just any TEMPORAL_*: Kubernetes makes such variables for a Service named temporal.
const SETTING = /^TEMPORAL_(ADDRESS|NAMESPACE|API_KEY|PROFILE|CONFIG_FILE|TLS(_\w+)?)$/;

/** The server that the standard settings name; undefined if none of them is set. */
export function configuredTemporal(): TemporalAccess | undefined {
  if (!Object.entries(process.env).some(([name, value]) => value && SETTING.test(name))) return;
  try {
    const { namespace = '', connectionOptions } = loadClientConnectConfig();
    const { address = '' } = connectionOptions;
    return {
      namespace: namespace || 'default',
      options: { ...connectionOptions, address: address || 'localhost:7233' },
    };
  } catch (error) {
    throw new UserError(
      `Cannot use the TEMPORAL_* settings (${messageOf(error)}). Check them and the files that they name.`,
    );
  }
}

export function unreachable({ options }: TemporalAccess, error: unknown): UserError {
  const { cause = error } = error as Error;
  return new UserError(
    `Cannot reach Temporal at ${options.address} (${messageOf(cause)}). Check the server, TEMPORAL_ADDRESS and the TLS settings.`,
  );
}

export async function connectClient(access: TemporalAccess): Promise<Client> {
  const { namespace, options } = access;
  const connection = await Connection.connect(options).catch((error: unknown) => {
    throw unreachable(access, error);
  });
  try {
    await connection.workflowService.describeNamespace({ namespace });
  } catch (error) {
    await connection.close();
    throw new UserError(
      `Temporal at ${options.address} refuses the namespace ${namespace} (${messageOf(error)}). Create it, or check TEMPORAL_NAMESPACE and the credentials.`,
    );
  }
  return new Client({ connection, namespace });
}
