import { capo } from '../markers.js';
import {
  ofKind,
  type CloudResource,
  type Network,
  type Route,
  type Router,
  type RouterInterface,
  type Subnet,
} from '../resources.js';
import { hinted, proven, type Facts, type Rule } from './facts.js';
import { claimByName, keepInfrastructure } from './infrastructure.js';

const isNamed = ({ name }: CloudResource, facts: Facts): boolean =>
  name === capo.network(facts.subject.qualifiedName);

function keepBorrowed(resource: CloudResource, facts: Facts): string | undefined {
  const spec = facts.subject.infrastructure;
  const managed = resource.kind === 'router' ? spec?.managedRouter : spec?.managedNetwork;
  return managed === false ? `the spec borrows the ${resource.kind}` : keepInfrastructure(facts);
}

export const network: Rule<Network> = {
  claim: (network, facts) => claimByName(network, facts, { named: isNamed(network, facts) }),
  keep(network, facts) {
    // Machines and the API load balancer may be on further networks, which CAPO never makes.
    const inStatus = facts.subject.recorded.some(({ id, slot }) => id === network.id && slot);
    const further = !inStatus && !isNamed(network, facts);
    return keepBorrowed(network, facts) ?? (further ? 'the cluster only used it' : undefined);
  },
};

export const subnet: Rule<Subnet> = {
  claim(subnet, facts) {
    const onOurs = facts.isOwned(subnet.networkId);
    const link = onOurs && "is on the cluster's network";
    const claim = claimByName(subnet, facts, { named: isNamed(subnet, facts), link });
    return claim ?? (onOurs ? hinted("it is on the cluster's network") : undefined);
  },
  keep(subnet, facts) {
    const parent = facts.findings.get(subnet.networkId);
    const withParent = parent?.verdict === 'kept' ? 'its network is kept' : undefined;
    return keepBorrowed(subnet, facts) ?? withParent;
  },
  veto: (subnet, facts) =>
    ['owned', 'unproven'].includes(facts.findings.get(subnet.networkId)?.verdict ?? '')
      ? undefined
      : "it is on somebody else's network",
};

function isOursButKept(networkId: string, facts: Facts): boolean {
  const found = facts.findings.get(networkId);
  return found?.verdict === 'kept' && found.claim?.proven === true;
}

const interfacesOf = ({ id }: Router, facts: Facts): RouterInterface[] =>
  ofKind(facts.listed, 'router-interface').filter(({ routerId }) => routerId === id);

export const router: Rule<Router> = {
  claim(router, facts) {
    const serves = interfacesOf(router, facts).some(({ networkId }) => facts.isOwned(networkId));
    const link = serves && "serves the cluster's network";
    return claimByName(router, facts, { named: isNamed(router, facts), link });
  },
  keep(router, facts) {
    const servesKept = interfacesOf(router, facts).some(({ networkId }) =>
      isOursButKept(networkId, facts),
    );
    return keepBorrowed(router, facts) ?? (servesKept ? 'its network is kept' : undefined);
  },
};

export const routerInterface: Rule<RouterInterface> = {
  claim({ networkId, routerId }, facts) {
    if (!facts.isOwned(networkId) && !isOursButKept(networkId, facts)) return undefined;
    return facts.isOwned(routerId) || facts.isRecorded(routerId)
      ? proven("it joins the cluster's network to the cluster's router")
      : hinted("it joins the cluster's network to a router that the cluster does not name");
  },
  keep: ({ networkId }, facts) => (facts.isOwned(networkId) ? undefined : 'its network is kept'),
};

export const route: Rule<Route> = {
  claim({ nextHop }, facts) {
    if (facts.whoHas(nextHop) === 'us') {
      return proven('its router serves the cluster and its next hop is one of the nodes');
    }
    return facts.hasToItself(nextHop.subnet?.id)
      ? proven("its router serves the cluster and its next hop is in the cluster's own subnet")
      : undefined;
  },
  veto: ({ nextHop }, facts) =>
    facts.whoHas(nextHop) === 'others' ? "its next hop is somebody else's port" : undefined,
};
