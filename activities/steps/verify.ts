import { adapterFor } from '../../clients/openstack/adapters/index.js';
import { OPTIONAL_SERVICES } from '../../clients/openstack/errors.js';
import { labelOf, membersOf, pathOf } from '../../model/objects.js';
import { resolveWith, type Obstacle } from '../../model/obstacles.js';
import { CLOUD_KINDS } from '../../model/ownership/judge.js';
import { addNotes, goRoundAgain, summaryOf } from '../../model/progress.js';
import { isDue, rulingsOf, type Finding } from '../../model/record.js';
import { describe, type Kind } from '../../model/resources.js';
import { keepsComingBack, MOST_COMEBACKS, removeHeatStacks } from '../heat.js';
import type { Pass } from '../pass.js';
import { sweep } from '../sweep.js';
import { seeMachineObjectsGo } from './machine-groups.js';

const isCloud = ({ kind }: Finding): boolean => CLOUD_KINDS.includes(kind as Kind);

/** "Clean" needs a complete listing, so whatever was not listed is a leftover. */
function unlisted(pass: Pass): Finding[] {
  const rulings = rulingsOf(pass.record);
  const service = (id: string, left: string): Finding => ({
    kind: 'service',
    id,
    name: id,
    verdict: 'unproven',
    reason: 'it was not listed',
    deleted: false,
    left,
  });
  if (pass.cloud.isUnknown)
    return [service('openstack', "none of the cluster's objects named its credentials")];
  return OPTIONAL_SERVICES.flatMap((id) => {
    const ruling = rulings.get(id);
    if (ruling?.action !== 'leave') return [];
    const left = `${ruling.by} chose to finish without the ${id} service`;
    const within = pass.record.resources.filter(
      (each) => isCloud(each) && isDue(each) && adapterFor(each.kind as Kind).service === id,
    );
    return [service(id, left), ...within.map((finding) => ({ ...finding, left }))];
  });
}

function cameBack(kind: string, id: string, label: string): Obstacle {
  const reason = `${label} is there again after ${MOST_COMEBACKS} more rounds`;
  const remedy = `Stop whatever creates it, then ${resolveWith('--retry')}`;
  return { cause: 'comes-back', ends: 'never', kind, id, reason, remedy };
}

export async function verifyNothingIsLeft(pass: Pass): Promise<Obstacle[]> {
  const lingering = await seeMachineObjectsGo(pass);
  if (lingering.length > 0) return lingering;

  const listed = await pass.cloud.survey(CLOUD_KINDS);
  await pass.report(...unlisted(pass));

  const heatStacks = pass.heatStacks.filter(({ finding }) => isDue(finding));
  const objects = membersOf({ ...pass.objects, infrastructure: undefined });
  const resources = pass.record.resources.filter((finding) => isCloud(finding) && isDue(finding));
  const back = [
    ...heatStacks.map(({ object }) => keepsComingBack(object)),
    ...objects.map((object) => cameBack(object.kind, pathOf(object), labelOf(object))),
    ...resources.map((finding) => cameBack(finding.kind, finding.id, describe(finding))),
  ];
  if (back.length === 0) {
    pass.note = summaryOf(pass.record);
    return [];
  }

  if (pass.record.rounds < MOST_COMEBACKS) {
    await pass.ledger.update((draft) => {
      draft.rounds += 1;
      addNotes(
        draft,
        `Round ${draft.rounds}: ${back.length} still there at the end, such as ${back[0]?.kind ?? ''} ${back[0]?.id ?? ''}.`,
      );
      goRoundAgain(draft);
    });
  } else if (objects.length === 0) {
    // Only by trying again can we find out that whatever creates them has stopped.
    await removeHeatStacks(pass, () => true);
    await sweep(pass, listed, ({ kind }) => kind !== 'stack');
  }
  return back;
}
