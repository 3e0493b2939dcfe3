import type { MachineFacts } from '../machines.js';
import type { Claim } from '../record.js';
import type { Port, Server, Trunk } from '../resources.js';
import { ageObjection } from './age.js';
import type { Facts } from './facts.js';
import { borrowed, byPolicy, doubted, hinted, proven, used, type Rule } from './rule.js';

/** The machine that CAPO names a port of this name for: `machine-0`, or as the spec resolved it. */
function machineOfPortName(name: string, facts: Facts): MachineFacts | undefined {
  const machine = /^(.+)-\d+$/.exec(name)?.[1] ?? '';
  return facts.machineWith(`port:${name}`) ?? facts.machineWith(`name:${machine}`);
}

/** A port's tie to the cluster that does not depend on its server. */
function placeOfPort(port: Port, facts: Facts): string | undefined {
  if (facts.hasToItself(port.networkId)) return "is on the cluster's own network";
  const grouped = port.securityGroupIds.some((id) => facts.hasToItself(id));
  return grouped ? "is in the cluster's security group" : undefined;
}

function claimRecordedServer(server: Server, machine: MachineFacts, facts: Facts): Claim {
  const ties = { machine: machine.name };
  if (server.name === machine.name)
    return proven("its ID is recorded and it has the machine's name", ties);
  return facts.portsLinkedTo(server.id).some(({ id }) => machine.portIds.includes(id))
    ? proven("its ID is recorded and it has the machine's port", ties)
    : hinted(`its ID is recorded for machine ${machine.name}, but its name differs`, {
        ...ties,
        alwaysReported: true,
      });
}

function claimNamedServer(server: Server, machine: MachineFacts, facts: Facts): Claim {
  const ties = { machine: machine.name };
  if (facts.hasNamesake(server)) {
    return hinted("no ID is recorded, and more than one server has the machine's name", ties);
  }
  const linked = facts
    .portsLinkedTo(server.id)
    .some((port) => machine.portIds.includes(port.id) || facts.hasToItself(port.networkId));
  return linked
    ? proven("it alone has the machine's name, and its port is the cluster's", ties)
    : hinted("it has the machine's name, but no ID is recorded", ties);
}

/** Objects are restored one by one, so for a while a Cluster is back without its machines. */
function isBeingRestored({ successor, subject, neighbours }: Facts): boolean {
  return (
    successor !== undefined &&
    successor.subject.floatingAddresses.some((it) => subject.floatingAddresses.includes(it)) &&
    !neighbours.hasServers(successor)
  );
}

export const server: Rule<Server> = {
  claim(server, facts) {
    const recorded = facts.machineWith(server.id);
    if (recorded) return claimRecordedServer(server, recorded, facts);

    const named = facts.machineWith(`name:${server.name}`);
    // Beside a recorded ID, a name alone is somebody else's coincidence.
    if (named?.serverIds.length === 0) return claimNamedServer(server, named, facts);

    const ports = facts
      .portsLinkedTo(server.id)
      .filter((port) => facts.usesNetwork(port.networkId));
    const madeByCapo = ports.some(
      (port) =>
        facts.hasCapoDescription(port) &&
        (placeOfPort(port, facts) ?? facts.couldName(server.name)),
    );
    return madeByCapo
      ? hinted('CAPO made its port for this cluster, but no machine records its ID')
      : undefined;
  },

  objection(server, facts) {
    const machine = facts.machineWith(server.id);
    if (!machine) return ageObjection(server, facts.birth);
    if (machine.provider === 'other')
      return borrowed(`machine ${machine.name} joined it, and its provider is not CAPO`);
    if (machine.role === 'bastion') {
      const onlyInStatus = machine.uids.length === 0;
      return onlyInStatus && facts.subject.infrastructure?.externallyManaged
        ? borrowed('only the status of an externally managed OpenStackCluster names it')
        : undefined;
    }
    // Release 0.1.0 noted no provider. Each of CAPO's objects would have left its UID.
    return machine.provider === undefined && machine.uids.length === 1 && !machine.portIds.length
      ? doubted(`nothing shows that CAPO made machine ${machine.name}`)
      : undefined;
  },

  usedBy(server, facts) {
    if (isBeingRestored(facts))
      return used('a new Cluster has the same name and API address, and may be a restored copy');
    if (facts.machineWith(server.id)) return undefined;
    const ports = facts.portsLinkedTo(server.id);
    const elsewhere = ports.length > 0 && !ports.some((port) => facts.usesNetwork(port.networkId));
    return elsewhere && facts.knowsAnyNetwork()
      ? used("it is on somebody else's network")
      : undefined;
  },

  keptBy({ id }, facts) {
    const machine = facts.machineWith(id);
    return machine?.uids.some((uid) => facts.known.vanishedWhilePaused?.includes(uid))
      ? byPolicy(`an object of machine ${machine.name} vanished while the teardown was paused`)
      : undefined;
  },
};

/** Routers, DHCP agents and Octavia remove their own ports. */
export const isServicePort = ({ deviceOwner, name }: Port): boolean =>
  deviceOwner.startsWith('network:') || deviceOwner === 'Octavia' || name.startsWith('octavia-lb-');

function claimUnrecordedPort(port: Port, facts: Facts): Claim | undefined {
  const attached = facts.isOwned(port.deviceId);
  const place = placeOfPort(port, facts);
  const link = attached ? "is on one of the cluster's servers" : place;
  const named = machineOfPortName(port.name, facts);
  const ties = { machine: facts.findings.get(port.deviceId)?.claim?.machine ?? named?.name };
  const described = facts.hasCapoDescription(port);

  if (link && described) return proven(`it has CAPO's description and ${link}`, ties);
  if (link && named) return proven(`it has CAPO's name for the machine and ${link}`, ties);
  const parent = facts.portsLinkedTo(port.id).find(({ id }) => facts.machineWith(id));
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

export const port: Rule<Port> = {
  claim(port, facts) {
    if (isServicePort(port)) return undefined;
    const machine = facts.machineWith(port.id);
    if (!machine) return claimUnrecordedPort(port, facts);
    const ties = { machine: machine.name };
    return port.name.startsWith(`${machine.name}-`) || facts.hasCapoDescription(port)
      ? proven("its ID is recorded and it has CAPO's name or description", ties)
      : hinted("its ID is recorded, but it has neither CAPO's name nor description", {
          ...ties,
          alwaysReported: true,
        });
  },

  usedBy(port, facts) {
    if (port.deviceId === '' || facts.isOwned(port.deviceId)) return undefined;
    const parent = facts.portsLinkedTo(port.id).find(({ id }) => facts.machineWith(id));
    const onOurTrunk = parent && (parent.deviceId === '' || facts.isOwned(parent.deviceId));
    return onOurTrunk
      ? undefined
      : used(`it is attached to ${port.deviceId}, which is not the cluster's to delete`);
  },
};

export const trunk: Rule<Trunk> = {
  claim(trunk, facts) {
    const parent = facts.findings.get(trunk.portId);
    if (parent?.verdict !== 'owned') return undefined;
    const ties = { machine: parent.claim?.machine };
    return trunk.name === parent.name
      ? proven("it is on the cluster's port and has that port's name", ties)
      : hinted("it is on the cluster's port, but CAPO did not name it", ties);
  },
  usedBy: (trunk, facts) =>
    facts.isOwned(trunk.portId) ? undefined : used("its port is not the cluster's to delete"),
};
