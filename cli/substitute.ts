// Credentials that an operator gives in place of the cluster's own.
import type { Dependencies } from '../activities/dependencies.js';
import { identitiesToOpen } from '../activities/logins.js';
import { LOCAL_CLOUD, trySubstitute } from '../activities/substitutes.js';
import { Obstructed, UsageError, UserError } from '../model/errors.js';
import { toProblem } from '../model/obstacles.js';
import type { Decision, TeardownRecord } from '../model/record.js';
import { refOf } from '../model/runs.js';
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
  constructor(
    readonly obstructed: Obstructed,
    cluster: string,
  ) {
    const { cause, reason } = obstructed.obstacle;
    const { remedy } = toProblem(obstructed.obstacle, cluster);
    const cure =
      cause === 'wrong-project' && remedy.includes('--confirm-project')
        ? remedy
        : "Give working credentials for the cluster's project and region.";
    super(`Refused: ${reason}. ${cure}`);
  }
}

/** Throws unless the substitute can serve at least one of the cluster's identities. */
export async function checkSubstitute(
  dependencies: Dependencies,
  record: TeardownRecord,
  decision: Decision,
): Promise<void> {
  const context = {
    dependencies,
    settings: dependencies.settings(),
    signal: new AbortController().signal,
  };
  const tried = await Promise.all(
    identitiesToOpen(record.subject).map((identity) =>
      trySubstitute(context, record, decision, identity),
    ),
  );
  const [first] = tried;
  if (first instanceof Obstructed && tried.every((each) => each instanceof Obstructed))
    throw new SubstituteRefused(first, record.cluster);
}
