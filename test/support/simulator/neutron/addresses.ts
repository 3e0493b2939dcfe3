import ipaddr from 'ipaddr.js';
import type { Scope } from '../cloud.js';
import { refuse } from '../service.js';
import type { Row } from '../table.js';

export function contains(cidr: string, address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const [parsed, range] = [ipaddr.parse(address), ipaddr.parseCIDR(cidr)];
  return parsed.kind() === range[0].kind() && parsed.match(range);
}

export function plus(address: string, offset: number): string {
  const bytes = ipaddr.parse(address).toByteArray();
  let carry = offset;
  for (let i = bytes.length - 1; i >= 0; i--) {
    carry += bytes[i]!;
    bytes[i] = carry & 0xff;
    carry >>= 8;
  }
  return ipaddr.fromByteArray(bytes).toString();
}

/** The first and last addresses that a host can have. */
export function hostRange(cidr: string): { first: string; last: string } {
  if (!ipaddr.isValidCIDR(cidr)) refuse(400, `Invalid input for cidr: '${cidr}'.`);
  const family = cidr.includes(':') ? ipaddr.IPv6 : ipaddr.IPv4;
  return {
    first: plus(family.networkAddressFromCIDR(cidr).toString(), 1),
    last: plus(family.broadcastAddressFromCIDR(cidr).toString(), -1),
  };
}

/** Checks the wanted address, or finds the next free one. */
export function allocate({ db }: Scope, subnet: Row, wanted?: string): string {
  const taken = (address: string) => db.port.where('address', `${subnet.id} ${address}`).length > 0;
  if (wanted) {
    if (!contains(subnet.cidr, wanted)) {
      refuse(
        400,
        `IP address ${wanted} is not a valid IP for the specified subnet.`,
        'InvalidIpForSubnet',
      );
    }
    if (taken(wanted)) {
      refuse(
        409,
        `IP address ${wanted} already allocated in subnet ${subnet.id}`,
        'IpAddressAlreadyAllocated',
      );
    }
    return wanted;
  }

  const [{ start, end }] = subnet.allocation_pools;
  const from: string = subnet.hidden.cursor ?? start;
  let address = from;
  do {
    const following = address === end ? start : plus(address, 1);
    if (!taken(address)) {
      subnet.hidden.cursor = following;
      return address;
    }
    address = following;
  } while (address !== from);
  refuse(
    409,
    `No more IP addresses available on network ${subnet.network_id}.`,
    'IpAddressGenerationFailure',
  );
}
