// What we tell an operator about a cloud resource that has not gone.
import { adapterFor } from '../clients/openstack/adapters/index.js';
import type { CloudError, Refusal } from '../clients/openstack/errors.js';
import { resolveWith, shell, type Obstacle } from '../model/obstacles.js';
import type { Pin } from '../model/pins.js';
import type { Finding } from '../model/record.js';
import { describe, type CloudResource, type Kind } from '../model/resources.js';
import { truncate } from '../model/text.js';

type Named = Pick<Finding, 'kind' | 'id' | 'name'>;

/** A route's ID begins with its router's. */
const openstack = ({ kind, id }: Named, verb: string, ...flags: string[]): string =>
  shell(
    'openstack',
    ...adapterFor(kind as Kind).noun.split(' '),
    verb,
    ...flags,
    id.split('/')[0] ?? id,
  );

const orLeave = ({ id }: Named): string => `or leave it: ${resolveWith('--leave', id)}`;

function slow(resource: Named, reason: string): Obstacle {
  const remedy = `See why with ${openstack(resource, 'show')} and ask the cloud's admin, ${orLeave(resource)}`;
  return { cause: 'stuck', ends: 'maybe', kind: resource.kind, id: resource.id, reason, remedy };
}

export function beingDeleted(resource: CloudResource): Obstacle {
  if (resource.kind === 'stack' && resource.status === 'DELETE_FAILED') {
    const reason = `${describe(resource)} is DELETE_FAILED: ${truncate(resource.statusReason, 300)}`;
    return { ...slow(resource, reason), ends: 'never' };
  }
  return slow(resource, `${describe(resource)} is being deleted`);
}

export function notReady(resource: CloudResource, condition: 'busy' | 'stuck'): Obstacle {
  const obstacle = slow(resource, `${describe(resource)} is ${resource.status || 'in use'}`);
  if (condition === 'busy') return obstacle;
  const reset = openstack(resource, 'set', '--state', 'error');
  return {
    ...obstacle,
    ends: 'never',
    remedy: `Have an admin reset it with ${reset}, ${orLeave(resource)}`,
  };
}

export const goingByItself = (pin: Pin): Obstacle =>
  slow(pin, `${describe(pin)} has outlived its load balancer`);

export function locked(server: Named, detail: string): Obstacle {
  return {
    cause: 'locked',
    ends: 'never',
    kind: server.kind,
    id: server.id,
    reason: `${describe(server)} is locked${detail}`,
    remedy: `Find out why, then unlock it with ${openstack(server, 'unlock')}, ${orLeave(server)}`,
  };
}

export function refused(
  resource: CloudResource,
  refusal: Refusal,
  { message }: CloudError,
): Obstacle {
  if (refusal === 'locked') return locked(resource, `: ${message}`);
  const obstacle = slow(resource, `${describe(resource)} was not deleted: ${message}`);
  if (refusal !== 'forbidden')
    return { ...obstacle, cause: refusal === 'busy' ? 'in-use' : 'cloud-error' };
  const remedy = `Grant the user the right, or have an admin run ${openstack(resource, 'delete')}, ${orLeave(resource)}`;
  return { ...obstacle, cause: 'forbidden', ends: 'never', remedy };
}

export function unproven(finding: Finding, consequence: string): Obstacle {
  return {
    cause: 'unproven',
    ends: 'never',
    kind: finding.kind,
    id: finding.id,
    machine: finding.claim?.machine,
    reason: `${describe(finding)} ${consequence}, and is not proven to be the cluster's: ${finding.reason}`,
    remedy: `Look at it with ${openstack(finding, 'show')}. If it is the cluster's, delete it: ${resolveWith('--delete', finding.id)}, ${orLeave(finding)}`,
  };
}

/** Something that is not ours to delete holds something that is. */
export function inUse(resource: CloudResource, pin: Pin, server: string | undefined): Obstacle {
  const held = resource.kind === 'router-interface' ? "the cluster's network" : describe(resource);
  if (pin.finding?.verdict === 'unproven') return unproven(pin.finding, `holds ${held}`);
  const whose = server ? ` of the server ${server}` : '';
  const why = pin.finding ? ` (${pin.finding.verdict}: ${pin.finding.reason})` : '';
  return {
    cause: 'in-use',
    ends: 'never',
    kind: pin.kind,
    id: pin.id,
    reason: `${describe(pin)}${whose} holds ${held}, and is not the cluster's to delete${why}`,
    remedy: `Look at it with ${openstack(pin, 'show')}. Have its owner move or remove it, or leave it with all that it holds: ${resolveWith('--leave', pin.id)}`,
  };
}
