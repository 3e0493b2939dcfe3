// Whoever gets a released address next also gets the traffic for each name that still points at it.
import { difference, uniq } from 'es-toolkit/array';
import { floatingIpMarker } from '../../cloud/markers.js';
import {
  isInTokensProject,
  ofKind,
  type DnsRecord,
  type FloatingIp,
} from '../../cloud/resources.js';
import type { Claim, Finding } from '../../teardown/record.js';
import { compact } from '../../util/collections.js';
import { olderThan } from '../age.js';
import { isUniqueName } from '../cloud-name.js';
import type { Facts } from '../facts.js';
import {
  byPolicy,
  doubted,
  hinted,
  NO,
  proven,
  unknown,
  used,
  type Doubt,
  type Rule,
} from '../rule.js';

/** Our floating IP with this address, if we delete it. */
const releasedAs = (address: string, facts: Facts): Finding | undefined =>
  facts
    .findingsNamed('floating-ip', address)
    .find(({ verdict, left }) => verdict === 'owned' && !left);

/** Why the owner record shows that this cluster's external-dns wrote it. */
function ownerRecordProof(
  { externalDns }: DnsRecord,
  madeFor: Claim['madeFor'],
  facts: Facts,
): string | undefined {
  if (!externalDns) return undefined;
  const { owner, resource } = externalDns;
  if (madeFor === resource) return `external-dns made it for ${resource}`;
  return owner !== 'default' && isUniqueName(owner, facts)
    ? "its external-dns owner is this cluster's name"
    : undefined;
}

const changeTo = ({ description }: DnsRecord): Doubt =>
  description === ''
    ? NO
    : unknown('the record or its owner record has a description, and external-dns writes none');

/** Whether the record is sure to be deleted if its address is released. */
function goesWithAddress(record: DnsRecord, { madeFor }: Claim, facts: Facts): boolean {
  const { overrides, reviewed } = facts.known;
  return (
    facts.policy.dnsRecords === 'delete' &&
    record.addresses.length === 1 &&
    changeTo(record) === NO &&
    ownerRecordProof(record, madeFor, facts) !== undefined &&
    !olderThan(record, facts.birth?.earliest) &&
    isInTokensProject(record) &&
    overrides.get(record.id)?.action !== 'leave' &&
    (reviewed?.includes(record.id) ?? true)
  );
}

/** external-dns may write to a provider that we cannot read. Then only the Service shows the name. */
function namesAskedFor(address: FloatingIp, { workload, policy }: Facts): string[] {
  const marker = floatingIpMarker(address);
  if (!marker || policy.serviceFloatingIps !== 'reclaim') return [];
  const services = [...workload.servicesNamedBy(marker), ...workload.servicesWith(address.address)];
  return uniq(services.flatMap(({ hostnames = [] }) => hostnames));
}

const hostnameOf = ({ name }: DnsRecord): string => name.replace(/ A$/, '');

/** The names that would still point at a Service's address. If `inDoubt`, its release is a later decision, for it alone. */
export function namesThatStay(
  address: FloatingIp,
  claim: Claim,
  facts: Facts,
  inDoubt: boolean,
): string[] {
  const askedFor = namesAskedFor(address, facts);
  if (!facts.hasListed('dns-record'))
    return facts.earlier(address)?.namedBy ?? (facts.policy.dnsRecords === 'keep' ? askedFor : []);
  const records = ofKind(facts.listed, 'dns-record').filter(
    ({ name, addresses }) => name.endsWith(' A') && addresses.includes(address.address),
  );
  const staying = records.filter(
    (record) => record.status !== 'deleting' && (inDoubt || !goesWithAddress(record, claim, facts)),
  );
  return [...staying.map(hostnameOf), ...difference(askedFor, records.map(hostnameOf))];
}

/** Whoever releases a reported address must learn of its names. */
function claimByAddressThatStays({ addresses }: DnsRecord, facts: Facts): Claim | undefined {
  const findings = addresses.flatMap((it) => facts.findingsNamed('floating-ip', it));
  const pointsAt = (what: string): Claim =>
    hinted(`it points at ${what}`, { alwaysReported: true });
  if (findings.some(({ namedBy }) => namedBy))
    return pointsAt("the floating IP of one of the cluster's Services");
  return findings.some(
    ({ verdict, claim }) => ['unproven', 'kept'].includes(verdict) && !claim?.borrowed,
  )
    ? pointsAt("a floating IP that may be the cluster's")
    : undefined;
}

const dnsRecord: Rule<DnsRecord> = {
  claim(record, facts) {
    const [address] = compact(record.addresses.map((each) => releasedAs(each, facts)));
    if (!address) return claimByAddressThatStays(record, facts);
    const points = `it points at ${address.name}, which the teardown releases`;
    const proof = ownerRecordProof(record, address.claim?.madeFor, facts);
    return proof ? proven(`${points}, and ${proof}`) : hinted(points, { alwaysReported: true });
  },

  objection(record, facts, claim) {
    return claim.proven && olderThan(record, facts.birth?.earliest)
      ? doubted(`${claim.evidence}, but it is older than the cluster`)
      : undefined;
  },

  usedBy({ addresses }, facts) {
    const isAllocatedAgain = (address: string): boolean =>
      ofKind(facts.listed, 'floating-ip').some(
        (it) => it.address === address && !facts.isOwned(it.id),
      );
    const other = addresses.find(
      (address) => !releasedAs(address, facts) || isAllocatedAgain(address),
    );
    return other ? used(`it points at ${other}, which stays`) : NO;
  },

  keptBy: (_record, facts, claim) =>
    facts.policy.dnsRecords === 'keep'
      ? byPolicy(`${claim.evidence}; the policy is dnsRecords=keep`)
      : NO,

  changed: changeTo,
};

export const DNS_RULES = { 'dns-record': dnsRecord };
