// Credentials that an operator gives in place of the cluster's own.
import { identitiesToOpen, trySubstitute } from '../activities/credentials/logins.js';
import type { Dependencies } from '../activities/dependencies.js';
import type { Decision, TeardownRecord } from '../model/teardown/record.js';
import { WaitError, type Wait } from '../model/teardown/waits.js';
import { UserError } from '../model/util/errors.js';

export type Substitute = Pick<Decision, 'target' | 'confirmProject'>;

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
