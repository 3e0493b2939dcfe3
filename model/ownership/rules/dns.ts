// Whoever gets a released address next also gets the traffic for each name that still points at it.
import { ofKind, type DnsRecord } from '../../cloud/resources.js';
import type { Finding } from '../../teardown/record.js';
import { compact } from '../../util/collections.js';
import { olderThan } from '../age.js';
import { isUniqueName } from '../cloud-name.js';
import type { Facts } from '../facts.js';
import { byPolicy, doubted, hinted, proven, used, type Rule } from '../rule.js';

/** Our floating IP with this address, if we delete it. */
const releasedAs = (address: string, facts: Facts): Finding | undefined =>
  facts
    .findingsNamed('floating-ip', address)
    .find(({ verdict, left }) => verdict === 'owned' && !left);

/** Why the owner record shows that this cluster's external-dns wrote it. */
function ownerRecordProof(
  { externalDns }: DnsRecord,
  address: Finding,
  facts: Facts,
): string | undefined {
  if (!externalDns) return undefined;
  const { owner, resource } = externalDns;
  if (address.claim?.madeFor === resource) return `external-dns made it for ${resource}`;
  return owner !== 'default' && isUniqueName(owner, facts)
    ? "its external-dns owner is this cluster's name"
    : undefined;
}

const dnsRecord: Rule<DnsRecord> = {
  claim(record, facts) {
    const [address] = compact(record.addresses.map((each) => releasedAs(each, facts)));
    if (!address) return undefined;
    const points = `it points at ${address.name}, which the teardown releases`;
    const proof = ownerRecordProof(record, address, facts);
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
    return other ? used(`it points at ${other}, which stays`) : undefined;
  },

  keptBy: (_record, facts, claim) =>
    facts.policy.dnsRecords === 'keep'
      ? byPolicy(`${claim.evidence}; the policy is dnsRecords=keep`)
      : undefined,
};

export const DNS_RULES = { 'dns-record': dnsRecord };
