import { memoize } from 'es-toolkit/function';
import { capo } from '../cloud/markers.js';
import {
  ofKind,
  type CloudResource,
  type Endpoint,
  type Port,
  type Share,
  type Volume,
} from '../cloud/resources.js';
import type { MachineFacts } from '../kube/machines.js';
import { WorkloadIndex } from '../kube/workload.js';
import type { Policy } from '../settings/policy.js';
import { recordedIdsOf, type Inventory } from '../teardown/inventory.js';
import type { Finding } from '../teardown/record.js';
import type { Kind } from '../teardown/steps.js';
import { refOf } from '../teardown/workflow.js';
import { compact, indexBy } from '../util/collections.js';
import { birthOf, type Birth } from './age.js';
import type { Knowledge } from './knowledge.js';
import type { Neighbour, Neighbours } from './neighbours.js';

type Named = Pick<Finding, 'place' | 'kind' | 'name'>;

/** The look-ups that the rules share, over one listing and the verdicts reached so far. */
export class Facts {
  readonly inventory: Inventory;
  readonly policy: Policy;
  readonly neighbours: Neighbours;
  readonly workload: WorkloadIndex;
  readonly birth?: Birth;
  /** The name that we expect in markers: `cloudClusterName`, or else the Cluster's name. */
  readonly expectedName: string;
  /** A new cluster for which CAPO uses the same names, and so will adopt what has them. */
  readonly adopter?: Neighbour;
  /** A living Cluster with our namespace and name, and a new UID. */
  readonly successor?: Neighbour;
  readonly findings = new Map<string, Finding>();
  private readonly onRecord: Map<string, Finding>;
  private readonly byId: Map<string, CloudResource>;
  private readonly recordedIds: Set<string>;
  private readonly machines: Map<string, MachineFacts[]>;
  private readonly ports: Map<string, Port[]>;
  private readonly snapshots: Map<string, CloudResource[]>;
  /** A crowded project has many resources of kinds whose names no rule asks for. */
  private readonly byNameOfKind = memoize((kind: string) =>
    indexBy<CloudResource | Finding>(
      [...this.listed, ...this.known.earlier].filter((it) => it.kind === kind),
      ({ name }) => [name],
    ),
  );
  private readonly findingIds = new Map<string, Set<string>>();
  private readonly linked = new Map<string, string>();
  private readonly serverIdsByVolume = new Map<string, string>();
  private readonly markerNames = new Map<string, 'proven' | 'seen'>();
  /** Cached by `nameCollisionOf`, until the verdicts are reached a second time. */
  nameCollision?: { sign: string | undefined };

  constructor(
    readonly known: Knowledge,
    readonly listed: CloudResource[],
  ) {
    this.inventory = known.inventory;
    this.policy = known.policy;
    this.neighbours = known.neighbours;
    this.workload = new WorkloadIndex(known.workload);
    this.expectedName = known.policy.cloudClusterName ?? known.inventory.name;
    this.birth = birthOf(known, listed);
    const living = known.neighbours.all.filter((neighbour) => neighbour.living);
    this.adopter = living.find(
      ({ provisioned, inventory }) =>
        !provisioned && inventory.qualifiedName === known.inventory.qualifiedName,
    );
    this.successor = living.find(({ inventory }) => refOf(inventory) === refOf(known.inventory));
    this.onRecord = new Map(known.earlier.map((finding) => [finding.id, finding]));
    this.byId = new Map(listed.map((resource) => [resource.id, resource]));
    this.recordedIds = new Set(known.inventory.recorded.map(({ id }) => id));
    this.machines = indexBy(known.inventory.machines, (machine) => [
      // What is named after another provider's machine was not named by CAPO.
      ...(machine.provider === 'other' ? [] : [`name:${machine.name}`]),
      ...machine.serverIds,
      ...machine.portIds,
      ...machine.portNames.map((name) => `port:${name}`),
      ...machine.addresses.map((address) => `address:${address}`),
    ]);
    this.ports = indexBy(ofKind(listed, 'port'), (port) =>
      compact([port.deviceId, ...port.securityGroupIds, ...port.subPortIds]),
    );
    const snapshots = [...ofKind(listed, 'snapshot'), ...ofKind(listed, 'share-snapshot')];
    this.snapshots = indexBy(snapshots, ({ volumeId }) => [volumeId]);
    for (const finding of known.earlier) this.add(finding);
  }

  add(finding: Finding): void {
    this.findings.set(finding.id, finding);
    const { claim, kind, name, id } = finding;
    const key = `${kind}/${name}`;
    this.findingIds.set(key, (this.findingIds.get(key) ?? new Set<string>()).add(id));
    for (const link of claim?.links ?? []) this.linked.set(link, finding.id);
    for (const volumeId of Object.keys(finding.deleteOnTermination ?? {}))
      this.serverIdsByVolume.set(volumeId, id);
    if (!claim?.cloudName || claim.borrowed || finding.answers?.usedBy) return;
    if (this.hasProvenName(claim.cloudName)) return;
    // If we kept it and it is gone, the other teardown that listed it may have deleted it as its own.
    const disputed =
      this.known.pastTeardowns?.has(finding.id) === true ||
      (finding.deleted && finding.verdict === 'kept');
    if (claim.proven && !disputed) this.markerNames.set(claim.cloudName, 'proven');
    else if (claim.proven || claim.alwaysReported) this.markerNames.set(claim.cloudName, 'seen');
  }

  /** What the record said of it before this listing. A router interface has its port's ID. */
  earlier({ kind, id }: CloudResource): Finding | undefined {
    const finding = this.onRecord.get(id);
    return finding?.kind === kind ? finding : undefined;
  }

  /** The verdicts on the resources of one kind with this name, deleted ones too. */
  findingsNamed(kind: Kind, name: string): Finding[] {
    return [...(this.findingIds.get(`${kind}/${name}`) ?? [])].flatMap(
      (id) => this.findings.get(id) ?? [],
    );
  }

  /** Of any other kind, a resource that is not in the listing may still exist. */
  hasListed(kind: Kind): boolean {
    return this.known.listedKinds?.includes(kind) ?? true;
  }

  listedWithId(id: string): CloudResource | undefined {
    return this.byId.get(id);
  }

  isOwned(id: string | undefined): boolean {
    return this.findings.get(id ?? '')?.verdict === 'owned';
  }

  /** The server is ours, or another provider's machine has joined it to the cluster. */
  isNode(serverId: string): boolean {
    return this.isOwned(serverId) || this.machineWith(serverId)?.provider === 'other';
  }

  /**
   * Whether this network or group is ours and no other cluster uses it. Only then is being on it evidence. Its
   * verdict may date from an earlier listing, so the other clusters are checked again.
   */
  usesAlone(id: string | undefined): boolean {
    const finding = this.findings.get(id ?? '');
    return (
      finding?.verdict === 'owned' &&
      !this.adopter &&
      !this.neighbours.anyRefers(finding.id, finding.name)
    );
  }

  /** The load balancer that has this VIP port, or was made for this Service. */
  balancerByPortOrMarker(link: string): Finding | undefined {
    return this.findings.get(this.linked.get(link) ?? '');
  }

  /** A dead cluster's machine, which no object tells of. It was worked out from the cloud. */
  isInferred({ uids }: MachineFacts): boolean {
    return Boolean(this.known.orphaned) && uids.length === 0;
  }

  isRecorded(id: string): boolean {
    return this.recordedIds.has(id);
  }

  /** The OpenStackCluster's status has this ID, and not only a machine or the spec. */
  isInClusterStatus(id: string): boolean {
    return this.inventory.recorded.some((each) => each.id === id && each.slot !== undefined);
  }

  /** The cluster is on this network, whoever made it. */
  usesNetwork(id: string): boolean {
    return this.isRecorded(id) || this.isOwned(id);
  }

  knowsAnyNetwork(): boolean {
    return recordedIdsOf(this.inventory, 'network').length > 0;
  }

  /** By a server's or port's ID, or by `name:`, `port:` or `address:` and a value. */
  machineWith(key: string): MachineFacts | undefined {
    return this.machines.get(key)?.[0];
  }

  /** The ports of a server, those in a security group, or the trunk parent of a port. */
  portsOf(id: string): Port[] {
    return this.ports.get(id) ?? [];
  }

  /** The server that Nova has shown with this volume, even if that server is gone. */
  lastServerOf(volumeId: string): Finding | undefined {
    return this.findings.get(this.serverIdsByVolume.get(volumeId) ?? '');
  }

  /** Undefined if they were not listed. */
  snapshotsOf({ kind, id }: Share | Volume): CloudResource[] | undefined {
    const isListed = this.hasListed(kind === 'share' ? 'share-snapshot' : 'snapshot');
    return isListed ? (this.snapshots.get(id) ?? []) : undefined;
  }

  /** Older releases of CAPO wrote the qualified name on ports. */
  hasCapoDescription({ description }: CloudResource): boolean {
    const { name, qualifiedName } = this.inventory;
    return [name, qualifiedName].map(capo.description).includes(description);
  }

  /** Whether another of its kind has, or had, the same name in the same place. */
  hasDuplicateName(resource: CloudResource | Finding): boolean {
    return this.named(resource).some(({ id }) => id !== resource.id);
  }

  /** Listed or on record. */
  private named({ place = '', kind, name }: Named): (CloudResource | Finding)[] {
    return (this.byNameOfKind(kind).get(name) ?? []).filter((it) => (it.place ?? '') === place);
  }

  /** It is the only one with CAPO's name, and CAPO uses that name for no other Cluster. */
  isOnlyMatch(resource: CloudResource): boolean {
    const { qualifiedName, recorded } = this.inventory;
    return (
      this.known.holdsName &&
      resource.place === this.known.home &&
      !this.hasDuplicateName(resource) &&
      !this.hasUnknownCollision() &&
      !recorded.some(({ kind, slot }) => kind === resource.kind && slot === resource.name) &&
      this.neighbours.noneThat(({ inventory }) => inventory.qualifiedName === qualifiedName)
    );
  }

  /** An unproven network with our name shows that there is a cluster that we cannot see. */
  private hasUnknownCollision(): boolean {
    const name = capo.network(this.inventory.qualifiedName);
    const networks = this.named({ place: this.known.home, kind: 'network', name });
    return networks.some(({ id }) => this.findings.get(id)?.verdict === 'unproven');
  }

  /** Machine names carry no namespace, so only the cluster's name at their start sets them apart. */
  hasClusterPrefix(machine: string): boolean {
    return machine.startsWith(`${this.inventory.name}-`);
  }

  onlyWeCouldName(machine: string): boolean {
    return (
      this.known.holdsName &&
      this.hasClusterPrefix(machine) &&
      this.neighbours.noneThat(({ inventory }) => machine.startsWith(`${inventory.name}-`))
    );
  }

  /** Another Cluster whose name fits the machine's better: `prod-eu-md-0` is `prod-eu`'s, not `prod`'s. */
  likelierOwnerOf(machine: string): Neighbour | undefined {
    const ours = this.hasClusterPrefix(machine) ? this.inventory.name.length : 0;
    return this.neighbours.all.find(
      ({ inventory: { name } }) => name.length > ours && machine.startsWith(`${name}-`),
    );
  }

  /** The name is the expected one, or was seen in a marker on something of ours. */
  usesName(name: string): boolean {
    return name === this.expectedName || this.markerNames.has(name);
  }

  hasProvenName(name: string): boolean {
    return this.markerNames.get(name) === 'proven';
  }

  /** Addresses are reused, so whoever holds one now outranks what was recorded. */
  whoHas({ address, subnet, holders }: Endpoint): 'us' | 'others' | 'nobody' {
    const ours = holders.filter(
      ({ portId, deviceId }) =>
        this.isNode(deviceId) ||
        (deviceId === '' && (this.isOwned(portId) || this.machineWith(portId) !== undefined)),
    );
    if (holders.length > 0) return ours.length === holders.length ? 'us' : 'others';
    const wasOurs =
      subnet && this.usesNetwork(subnet.networkId) && this.machineWith(`address:${address}`);
    return wasOurs ? 'us' : 'nobody';
  }
}
