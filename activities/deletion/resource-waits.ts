// What we tell an operator about a cloud resource that has not gone.
import { adapterFor } from '../../clients/openstack/adapters/index.js';
import type { CloudError, Refusal } from '../../clients/openstack/errors.js';
import type { Dependent } from '../../model/cloud/dependents.js';
import { describe, type CloudResource } from '../../model/cloud/resources.js';
import type { Finding } from '../../model/teardown/record.js';
import type { Kind } from '../../model/teardown/steps.js';
import {
  byCommand,
  byDecision,
  byLeaving,
  type Cause,
  type Remedy,
  type Wait,
} from '../../model/teardown/waits.js';
import { truncate } from '../../model/util/text.js';

type Named = Pick<Finding, 'kind' | 'id' | 'name'>;

function byOpenStack(text: string, { kind, id }: Named, ...verb: string[]): Remedy {
  // A route's ID begins with its router's.
  const [shownId = id] = id.split('/');
  const noun = adapterFor(kind as Kind).noun.split(' ');
  return byCommand(text, 'openstack', ...noun, ...verb, shownId);
}

/** A wait that needs a person. They can always choose to leave the resource. */
function blockedBy(resource: Named, cause: Cause, reason: string, ...remedies: Remedy[]): Wait {
  const { kind, id } = resource;
  return { cause, ends: 'never', kind, id, reason, remedies: [...remedies, byLeaving(id)] };
}

function slow(resource: Named, state: string): Wait {
  const show = byOpenStack("See why, and ask the cloud's admin:", resource, 'show');
  return { ...blockedBy(resource, 'stuck', `${describe(resource)} ${state}`, show), ends: 'maybe' };
}

export function beingDeleted(resource: CloudResource): Wait {
  if (resource.kind !== 'stack' || resource.status !== 'DELETE_FAILED')
    return slow(resource, 'is being deleted');
  const state = `is DELETE_FAILED: ${truncate(resource.statusReason, 300)}`;
  return { ...slow(resource, state), ends: 'never' };
}

export const fellBack = (resource: CloudResource): Wait =>
  slow(resource, 'falls back to ERROR after its delete is accepted');

export function notReady(resource: CloudResource, condition: 'busy' | 'stuck'): Wait {
  const wait = slow(resource, `is ${resource.status || 'in use'}`);
  const reset = byOpenStack('Ask an admin to reset it:', resource, 'set', '--state', 'error');
  return condition === 'busy' ? wait : blockedBy(resource, 'stuck', wait.reason, reset);
}

export const leftByOctavia = (port: Dependent): Wait =>
  slow(port, 'is still there, though its load balancer is gone');

export function locked(server: Named, detail = ''): Wait {
  const unlock = byOpenStack('Find out why, then unlock it:', server, 'unlock');
  return blockedBy(server, 'locked', `${describe(server)} is locked${detail}`, unlock);
}

/** Nova would delete a volume with this server, and we must not. Without a finding, the volume is not judged yet. */
export function takesVolume(server: Named, volumeId: string, volume?: Finding): Wait {
  const what = volume
    ? `${describe(volume)} (${volume.left ?? volume.reason})`
    : `volume ${volumeId}`;
  const preserve = byCommand(
    'To keep the volume, clear its delete_on_termination:',
    ...['openstack', '--os-compute-api-version', '2.85', 'server', 'volume', 'set'],
    ...['--preserve-on-termination', server.id, volumeId],
  );
  const approve = byDecision('Or let the volume go with the server:', 'delete', server.id);
  const remedies = volume?.keptByOwner ? [preserve] : [preserve, approve];
  const reason = `Nova would delete ${what} together with ${describe(server)}`;
  return { ...blockedBy(server, 'in-use', reason, ...remedies), ends: volume ? 'never' : 'maybe' };
}

export function refused(resource: CloudResource, refusal: Refusal, { message }: CloudError): Wait {
  if (refusal === 'locked') return locked(resource, `: ${message}`);
  const wait = slow(resource, `was not deleted: ${message}`);
  if (refusal !== 'forbidden')
    return { ...wait, cause: refusal === 'busy' ? 'in-use' : 'cloud-error' };
  const asAdmin = byOpenStack(
    'Give the user the right, or ask an admin to run:',
    resource,
    'delete',
  );
  return blockedBy(resource, 'forbidden', wait.reason, asAdmin);
}

export function unproven(finding: Finding, consequence: string): Wait {
  const isOurs = finding.answers?.doubt !== undefined;
  const problem = isOurs ? 'may still be needed' : "is not proven to be the cluster's";
  const reason = `${describe(finding)} ${consequence}, and ${problem}: ${finding.reason}`;
  const show = byOpenStack('Look at it:', finding, 'show');
  const condition = isOurs ? 'nobody needs it' : "it is the cluster's";
  const approve = byDecision(`If ${condition}, delete it:`, 'delete', finding.id);
  return {
    ...blockedBy(finding, 'unproven', reason, show, approve),
    machine: finding.claim?.machine,
  };
}

/** Something that we must not delete depends on something that we must. */
export function inUse(resource: CloudResource, dependent: Dependent, server?: string): Wait {
  const { finding, kind, id, name, serverId } = dependent;
  const held = resource.kind === 'router-interface' ? "the cluster's network" : describe(resource);
  if (finding?.verdict === 'unproven') return { ...unproven(finding, `holds ${held}`), serverId };
  const whose = server ? ` of the server ${server}` : '';
  const why = finding ? ` (${finding.verdict}: ${finding.reason})` : '';
  const reason = `${describe(dependent)}${whose} holds ${held}, and does not belong to the cluster${why}`;
  const remedies = [
    dependent.throughMembers
      ? byOpenStack('Remove its members on that network. To see them:', dependent, 'status', 'show')
      : byOpenStack('Ask its owner to move or delete it. To see whose it is:', dependent, 'show'),
    byDecision(`Or keep both it and ${held}:`, 'leave', id),
  ];
  return { cause: 'in-use', ends: 'never', kind, id, name, serverId, reason, remedies };
}
