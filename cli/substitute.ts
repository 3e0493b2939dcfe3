// Credentials that an operator gives in place of the cluster's own.
import { identitiesToOpen, trySubstitute } from '../activities/credentials/logins.js';
import type { Dependencies } from '../activities/dependencies.js';
import { LOCAL_CLOUD } from '../model/teardown/blockers.js';
import type { Decision, TeardownRecord } from '../model/teardown/record.js';
import { WaitError, type Wait } from '../model/teardown/waits.js';
import { refOf } from '../model/teardown/workflow.js';
import { UsageError, UserError } from '../model/util/errors.js';
import type { Flags } from './flags.js';
import { Management } from './management.js';

export interface SubstituteFlags extends Flags {
  osCloud?: string;
  confirmProject?: string;
}

/** `--credentials` is the policy when it says keep or delete, and otherwise names a Secret. */
export function withSubstitute(flags: SubstituteFlags): {
  management: Management;
  substitute?: Pick<Decision, 'target' | 'confirmProject'>;
} {
  const { credentials, osCloud, confirmProject } = flags;
  const secret =
    typeof credentials === 'string' && !['keep', 'delete'].includes(credentials)
      ? credentials
      : undefined;
  if (secret !== undefined && !/^([a-z0-9-]+\/)?[a-z0-9][a-z0-9.-]*$/.test(secret))
    throw new UsageError('--credentials must name a Secret as NAMESPACE/NAME.');
  if (confirmProject !== undefined && secret === undefined && osCloud === undefined)
    throw new UsageError('--confirm-project needs --credentials or --os-cloud.');

  const management = new Management(
    secret === undefined ? flags : { ...flags, credentials: undefined },
  );
  if (osCloud !== undefined)
    return { management, substitute: { target: LOCAL_CLOUD + osCloud, confirmProject } };
  const target = secret?.includes('/') === false ? refOf(management.ref(secret)) : secret;
  return { management, substitute: target === undefined ? undefined : { target, confirmProject } };
}

export class SubstituteRefused extends UserError {
  constructor(readonly wait: Wait) {
    const project = wait.remedies.find(({ decision }) => decision?.confirmProject)?.decision;
    const cure = project
      ? `If this is the cluster's project, add --confirm-project ${project.confirmProject ?? ''}.`
      : "Give working credentials for the cluster's project and region.";
    super(`Refused: ${wait.reason}. ${cure}`);
  }
}

/** Throws unless the substitute can serve at least one of the cluster's identities. */
export async function checkSubstitute(
  dependencies: Dependencies,
  record: TeardownRecord,
  decision: Decision,
): Promise<void> {
  const tried = await Promise.all(
    identitiesToOpen(record.inventory).map((identity) =>
      trySubstitute(dependencies, record, decision, identity),
    ),
  );
  const [first] = tried;
  if (first instanceof WaitError && tried.every((each) => each instanceof WaitError))
    throw new SubstituteRefused(first.wait);
}
