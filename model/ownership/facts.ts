import { compact, indexBy } from '../collections.js';
import type { Neighbour, Neighbours } from '../fleet.js';
import type { HeatStackFacts } from '../heat-stacks.js';
import type { MachineFacts } from '../machines.js';
import { capo, CINDER_CLUSTER_KEY, DEFAULT_CLOUD_NAME } from '../markers.js';
import type { Policy } from '../policy.js';
import type { Claim, Decision, Finding } from '../record.js';
import { ofKind, type CloudResource, type Endpoint, type Port } from '../resources.js';
import { recordedIdsOf, type Subject } from '../subject.js';

/** All that is known before the cloud is asked. */
export interface Knowledge {
  subject: Subject;
  policy: Policy;
  neighbours: Neighbours;
  /** Our Cluster still exists, so its name cannot be in use again. */
  holdsName: boolean;
  /** No object of the cluster is left, so nothing says which name it went by in the cloud. */
  orphaned?: boolean;
  /** The place of the OpenStackCluster's credentials: the only one where CAPO looks for names. */
  home?: string;
  otherHeatStacks: HeatStackFacts[];
  earlier: Finding[];
  rulings: Map<string, Decision>;
  /** If set, nothing else is ever owned. */
  reviewed?: string[];
}

/** How one kind of resource is judged. Each answer is a sentence for the operator. */
export interface Rule<R> {
  /** What ties it to the cluster, if anything does. */
  claim(resource: R, facts: Facts): Claim | undefined;
  /** Why it is the user's. Outranks everything. */
  keep?(resource: R, facts: Facts, claim: Claim): string | undefined;
  /** What links it to somebody else. */
  veto?(resource: R, facts: Facts): string | undefined;
  /** The policy that spares it. */
  retain?(resource: R, facts: Facts, claim: Claim): string | undefined;
}

type Ties = Omit<Claim, 'evidence' | 'proven'>;
export const proven = (evidence: string, ties?: Ties): Claim => ({
  evidence,
  proven: true,
  ...ties,
});
export const hinted = (evidence: string, ties?: Ties): Claim => ({
  evidence,
  proven: false,
  ...ties,
});

export const hintedByMarker = (cloudName: string): Claim =>
  hinted(`its marker names the cluster ${cloudName}, and nothing else ties it`);

/** A volume's claim holds a name without proof only if that name was contested. */
export const recordsContest = ({ kind, claim }: Pick<Finding, 'kind' | 'claim'>): boolean =>
  kind === 'volume' && claim?.proven === false && claim.cloudName !== undefined;

/** The questions that the rules ask, over one listing and the verdicts reached so far. */
export class Facts {
  readonly subject: Subject;
  readonly policy: Policy;
  readonly neighbours: Neighbours;
  /** A new cluster that spells the same names, and so will adopt what has them. */
  readonly heir?: Neighbour;
  readonly findings = new Map<string, Finding>();
  private readonly recordedIds: Set<string>;
  private readonly machines: Map<string, MachineFacts[]>;
  private readonly ports: Map<string, Port[]>;
  private readonly names: Map<string, { id: string }[]>;
  private readonly linked = new Map<string, string>();
  private readonly cloudNames = new Set<string>();
  private contested?: boolean;

  constructor(
    readonly known: Knowledge,
    readonly listed: CloudResource[],
  ) {
    this.subject = known.subject;
    this.policy = known.policy;
    this.neighbours = known.neighbours;
    this.heir = known.neighbours.all.find(
      ({ living, provisioned, subject }) =>
        living && !provisioned && subject.qualifiedName === known.subject.qualifiedName,
    );
    this.recordedIds = new Set(known.subject.recorded.map(({ id }) => id));
    this.machines = indexBy(known.subject.machines, (machine) => [
      `name:${machine.name}`,
      ...machine.serverIds,
      ...machine.portIds,
      ...machine.portNames.map((name) => `port:${name}`),
      ...machine.addresses.map((address) => `address:${address}`),
    ]);
    this.ports = indexBy(ofKind(listed, 'port'), (port) =>
      compact([port.deviceId, ...port.securityGroupIds, ...port.subPortIds]),
    );
    this.names = indexBy<CloudResource | Finding>([...listed, ...known.earlier], (resource) => [
      `${resource.place ?? ''}/${resource.kind}/${resource.name}`,
    ]);
    this.cloudNames.add(this.cloudName);
    for (const finding of known.earlier) this.add(finding);
  }

  add(finding: Finding): void {
    this.findings.set(finding.id, finding);
    const { claim } = finding;
    for (const link of claim?.links ?? []) this.linked.set(link, finding.id);
    if (claim?.proven && claim.cloudName && finding.verdict !== 'foreign') {
      this.cloudNames.add(claim.cloudName);
    }
  }

  isOwned(id: string | undefined): boolean {
    return this.findings.get(id ?? '')?.verdict === 'owned';
  }

  /**
   * Being on a network or in a group is evidence only while no other cluster is there too. Its
   * verdict may date from an earlier listing, so the other clusters are asked afresh.
   */
  hasToItself(id: string | undefined): boolean {
    const finding = this.findings.get(id ?? '');
    return (
      finding?.verdict === 'owned' &&
      !this.heir &&
      !this.neighbours.anyRefers(finding.id, finding.name)
    );
  }

  /** The load balancer that has this VIP port, or was made for this Service. */
  balancerLinkedTo(link: string): Finding | undefined {
    return this.findings.get(this.linked.get(link) ?? '');
  }

  isRecorded(id: string): boolean {
    return this.recordedIds.has(id);
  }

  /** The cluster is on this network, whoever made it. */
  usesNetwork(id: string): boolean {
    return this.isRecorded(id) || this.isOwned(id);
  }

  knowsAnyNetwork(): boolean {
    return recordedIdsOf(this.subject, 'network').length > 0;
  }

  /** By a server's or port's ID, or by `name:`, `port:` or `address:` and a value. */
  machineWith(key: string): MachineFacts | undefined {
    return this.machines.get(key)?.[0];
  }

  /** The ports of a server, those in a security group, or the trunk parent of a port. */
  portsLinkedTo(id: string): Port[] {
    return this.ports.get(id) ?? [];
  }

  /** Older releases of CAPO wrote the qualified name on ports. */
  hasCapoDescription({ description }: CloudResource): boolean {
    const { name, qualifiedName } = this.subject;
    return [name, qualifiedName].map(capo.description).includes(description);
  }

  /** Whether another of its kind has, or had, the same name in the same place. */
  hasNamesake({ place, kind, name, id }: CloudResource): boolean {
    return (this.names.get(`${place}/${kind}/${name}`) ?? []).some((other) => other.id !== id);
  }

  /** It is the only one with CAPO's name, and no other Cluster spells that name. */
  isOnlyMatch(resource: CloudResource): boolean {
    const { qualifiedName, recorded } = this.subject;
    return (
      this.known.holdsName &&
      resource.place === this.known.home &&
      !this.hasNamesake(resource) &&
      !this.hasUnknownTwin() &&
      !recorded.some(({ kind, slot }) => kind === resource.kind && slot === resource.name) &&
      this.neighbours.noneThat(({ subject }) => subject.qualifiedName === qualifiedName)
    );
  }

  /** A network with our name that is not proven ours betrays a cluster that we cannot see. */
  private hasUnknownTwin(): boolean {
    const name = capo.network(this.subject.qualifiedName);
    const networks = this.names.get(`${this.known.home ?? ''}/network/${name}`) ?? [];
    return networks.some(({ id }) => this.findings.get(id)?.verdict === 'unproven');
  }

  /** Machine names carry no namespace, so only the cluster's name at their start sets them apart. */
  onlyWeCouldName(machine: string): boolean {
    return (
      this.known.holdsName &&
      machine.startsWith(`${this.subject.name}-`) &&
      this.neighbours.noneThat(({ subject }) => machine.startsWith(`${subject.name}-`))
    );
  }

  get cloudName(): string {
    return this.policy.cloudClusterName ?? this.subject.name;
  }

  /** The name is the configured one, or was seen on something of ours. */
  goesBy(cloudName: string): boolean {
    return this.cloudNames.has(cloudName);
  }

  aloneGoesBy(cloudName: string): boolean {
    return this.noOtherClusterHas(cloudName) && !this.isContested(cloudName);
  }

  /** Our marker on a stranger's server betrays a namesake under another management cluster. */
  isContested(cloudName: string): boolean {
    if (!this.noOtherClusterHas(cloudName)) return false;
    this.contested ??=
      this.known.earlier.some(recordsContest) ||
      ofKind(this.listed, 'volume')
        .filter(({ metadata }) => metadata[CINDER_CLUSTER_KEY] === cloudName)
        .flatMap(({ serverIds }) => compact(serverIds))
        .some((id) => !this.isOwned(id));
    return this.contested;
  }

  private noOtherClusterHas(cloudName: string): boolean {
    return (
      this.known.holdsName &&
      !this.known.orphaned &&
      cloudName === this.cloudName &&
      cloudName !== DEFAULT_CLOUD_NAME &&
      this.neighbours.noneThat((neighbour) => neighbour.cloudClusterName === cloudName)
    );
  }

  /** A marker that names another cluster outweighs any link to ours. */
  isNeighboursName(cloudName: string): boolean {
    return (
      cloudName !== DEFAULT_CLOUD_NAME &&
      cloudName !== this.cloudName &&
      this.neighbours.all.some(({ cloudClusterName, subject }) =>
        [cloudClusterName, subject.name].includes(cloudName),
      )
    );
  }

  /** Pairs a marker with a link to the cluster. */
  claimByLink(cloudName: string, evidence: string): Claim {
    return this.isNeighboursName(cloudName)
      ? hinted(`${evidence}, but the marker names the other cluster ${cloudName}`)
      : proven(evidence, { cloudName });
  }

  /** Addresses are reused, so whoever holds one now outranks what was recorded. */
  whoHas({ address, subnet, holders }: Endpoint): 'us' | 'others' | 'nobody' {
    const ours = holders.filter(
      ({ portId, deviceId }) =>
        this.isOwned(deviceId) ||
        (deviceId === '' && (this.isOwned(portId) || this.machineWith(portId) !== undefined)),
    );
    if (holders.length > 0) return ours.length === holders.length ? 'us' : 'others';
    const wasOurs =
      subnet && this.usesNetwork(subnet.networkId) && this.machineWith(`address:${address}`);
    return wasOurs ? 'us' : 'nobody';
  }
}
