// The ports that Neutron and Octavia make for themselves.
import { isInTokensProject, type CloudResource, type Port } from './resources.js';

const UUID = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';
const VIP_NAME = new RegExp(`^(?:octavia-lb-|ovn-lb-vip-(?:additional-\\d+-)?)(${UUID})$`);
const VIP_DEVICE = new RegExp(`^lb-(${UUID})$`);

/** The load balancer whose VIP this port holds. Older OVN providers write only the name. */
export function balancerIdOf({ name, deviceId, deviceOwner }: Port): string | undefined {
  if (deviceOwner.startsWith('compute:')) return undefined;
  return (VIP_NAME.exec(name) ?? VIP_DEVICE.exec(deviceId))?.[1];
}

/** A VIP port, or one of an amphora's: `octavia-lb-vrrp-*` and `octavia-lb-member-*`. */
export const isOctaviaPort = (port: Port): boolean =>
  port.deviceOwner === 'Octavia' ||
  port.name.startsWith('octavia-lb-') ||
  balancerIdOf(port) !== undefined;

/** An amphora gets a port on each network that has a member. Older releases of Octavia give it no name. */
export const mayBeMemberPort = (port: Port): boolean =>
  port.name.startsWith('octavia-lb-member-') ||
  (port.name === '' && port.deviceOwner.startsWith('compute:') && !isInTokensProject(port));

/** Routers, DHCP and metadata. Neutron removes them itself. */
export const isNeutronPort = ({ deviceOwner }: Port): boolean => deviceOwner.startsWith('network:');

export const OVN_MONITOR_OWNER = 'ovn-lb-hm:distributed';

/** The OVN provider sends health checks from one port in each subnet, and sometimes forgets it. */
export const isMonitorPort = (resource: CloudResource): boolean =>
  resource.kind === 'port' && resource.deviceOwner === OVN_MONITOR_OWNER;
