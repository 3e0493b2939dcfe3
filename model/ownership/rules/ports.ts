// Ports, and the trunks and static routes that point at them.
import { isSubnetOf } from '../../cloud/addresses.js';
import type { Port, Route, Trunk } from '../../cloud/resources.js';
import {
  balancerIdOf,
  isMonitorPort,
  isNeutronPort,
  isOctaviaPort,
} from '../../cloud/service-ports.js';
import type { MachineFacts } from '../../kube/machines.js';
import type { Claim } from '../../teardown/record.js';
import type { Facts } from '../facts.js';
import {
  capoDeletesItAnyway,
  hinted,
  never,
  NO,
  proven,
  unknown,
  used,
  type Rule,
} from '../rule.js';
import { portEvidence } from './servers.js';

/** The machine that CAPO names a port of this name for: as the spec resolved it, or else `machine-0`. */
function machineOfPortName(name: string, facts: Facts): MachineFacts | undefined {
  const machine = facts.machineWith(`name:${/^(.+)-\d+$/.exec(name)?.[1] ?? ''}`);
  // A person who adds a port may well go on counting.
  return facts.machineWith(`port:${name}`) ?? (machine?.portNames.length ? undefined : machine);
}

/** Octavia removes its ports with the load balancer, so only a VIP port that it forgot is claimed. */
function claimOctaviaPort(port: Port, facts: Facts): Claim | undefined {
  const balancerId = balancerIdOf(port);
  if (!balancerId || !facts.hasListed('load-balancer')) return undefined;
  const isKnown = facts.listedWithId(balancerId) ?? facts.findings.get(balancerId);
  return !isKnown && facts.usesAlone(port.networkId)
    ? hinted(`it is the VIP port of the load balancer ${balancerId}, which no longer exists`)
    : undefined;
}

const claimMonitorPort = ({ name, networkId }: Port, facts: Facts): Claim | undefined =>
  name.startsWith('ovn-lb-hm-') && facts.isOwned(networkId)
    ? proven("it is the OVN provider's health monitor port on the cluster's own network")
    : undefined;

function claimUnrecordedPort(port: Port, facts: Facts): Claim | undefined {
  const attached = facts.isOwned(port.deviceId);
  const place = portEvidence(port, facts);
  const link = attached ? "is on one of the cluster's servers" : place;
  const named = machineOfPortName(port.name, facts);
  const ties = { machine: facts.findings.get(port.deviceId)?.claim?.machine ?? named?.name };
  const described = facts.hasCapoDescription(port);

  if (link && described) return proven(`it has CAPO's description and ${link}`, ties);
  if (link && named) return proven(`it has CAPO's name for the machine and ${link}`, ties);
  const parent = facts.portsOf(port.id).find(({ id }) => facts.machineWith(id));
  if (parent) {
    const subPort = { machine: facts.machineWith(parent.id)?.name };
    return place
      ? proven(`it is a subport of the machine's trunk and ${place}`, subPort)
      : hinted("it is a subport of the machine's trunk");
  }
  if (link) return hinted(`it ${link}, but CAPO did not make it`);
  return described && facts.usesNetwork(port.networkId)
    ? hinted("it has CAPO's description, which another cluster could have too")
    : undefined;
}

const port: Rule<Port> = {
  claim(port, facts) {
    if (isNeutronPort(port)) return undefined;
    if (isOctaviaPort(port)) return claimOctaviaPort(port, facts);
    if (isMonitorPort(port)) return claimMonitorPort(port, facts);
    const machine = facts.machineWith(port.id);
    if (!machine) return claimUnrecordedPort(port, facts);
    const ties = { machine: machine.name };
    if (facts.isInferred(machine) && facts.hasCapoDescription(port))
      return proven("it has its server's name, and CAPO's description for this cluster", ties);
    return port.name.startsWith(`${machine.name}-`) || facts.hasCapoDescription(port)
      ? proven("CAPO stored its ID and it has CAPO's name or description", ties)
      : hinted("CAPO stored its ID, but it has neither CAPO's name nor description", {
          ...ties,
          alwaysReported: true,
        });
  },

  usedBy(port, facts) {
    if (isMonitorPort(port))
      return facts.isOwned(port.networkId) ? NO : used('its network is kept');
    const balancerId = balancerIdOf(port);
    if (balancerId)
      return facts.listedWithId(balancerId) ? used(`the load balancer ${balancerId} has it`) : NO;
    if (port.deviceId === '' || facts.isOwned(port.deviceId)) return NO;
    const parent = facts.portsOf(port.id).find(({ id }) => facts.machineWith(id));
    const onOurTrunk = parent && (parent.deviceId === '' || facts.isOwned(parent.deviceId));
    return onOurTrunk
      ? NO
      : used(`it is attached to ${port.deviceId}, which is not the cluster's to delete`);
  },

  keptBy: never,
  changed: capoDeletesItAnyway,
};

const trunk: Rule<Trunk> = {
  claim(trunk, facts) {
    const parent = facts.findings.get(trunk.portId);
    if (parent?.verdict !== 'owned') return undefined;
    const ties = { machine: parent.claim?.machine };
    return trunk.name === parent.name
      ? proven("it is on the cluster's port and has that port's name", ties)
      : hinted("it is on the cluster's port, but CAPO did not name it", ties);
  },
  usedBy: (trunk, facts) =>
    facts.isOwned(trunk.portId) ? NO : used("its port is not the cluster's to delete"),
  keptBy: never,
  changed: capoDeletesItAnyway,
};

const route: Rule<Route> = {
  claim({ nextHop }, facts) {
    if (facts.whoHas(nextHop) === 'us') {
      return proven('its router serves the cluster and its next hop is one of the nodes');
    }
    return facts.usesAlone(nextHop.subnet?.id)
      ? proven("its router serves the cluster and its next hop is in the cluster's own subnet")
      : undefined;
  },
  usedBy: ({ nextHop }, facts) =>
    facts.whoHas(nextHop) === 'others' ? used("its next hop is somebody else's port") : NO,
  keptBy: never,
  // The cloud controller routes only the range of each node's pods.
  changed({ destination }, { inventory: { podCidrs = [] } }) {
    return podCidrs.length === 0 || podCidrs.some((cidr) => isSubnetOf(destination, cidr))
      ? NO
      : unknown(
          "its destination is outside the Cluster's pod range, so somebody may have added it",
        );
  },
};

export const PORT_RULES = { port, trunk, route };
