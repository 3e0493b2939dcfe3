import { shell } from '../model/obstacles.js';
import type { TeardownRecord } from '../model/record.js';
import { command } from '../model/text.js';

/** `resolve` needs a record. Until there is one, remedies must name `start`, which takes the same flags. */
export function withStartRemedies(
  plan: TeardownRecord,
  ...startArguments: string[]
): TeardownRecord {
  const resolve = command('capo-teardown', 'resolve', plan.cluster);
  const start = command('capo-teardown', 'start', ...startArguments);
  const ownCloud = shell('capo-teardown', 'start', ...startArguments, '--os-cloud', 'NAME');
  const blockers = plan.blockers.map((blocker) => {
    const remedy = blocker.remedy
      .replaceAll(`${resolve} --retry`, () => start)
      .replaceAll(resolve, () => start)
      .replace(
        /--credentials NAMESPACE\/SECRET`/,
        (end) => `${end}, or your own clouds.yaml: ${ownCloud}`,
      );
    return { ...blocker, remedy };
  });
  return { ...plan, blockers };
}
