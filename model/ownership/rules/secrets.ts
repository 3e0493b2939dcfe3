// The ingress controller copies the TLS key of an Ingress to Barbican. It names the copy after the
// load balancer: `kube_ingress_CLUSTER_NAMESPACE_INGRESS`, then `_SECRET`.
import type { BarbicanSecret } from '../../cloud/resources.js';
import type { Claim, Finding } from '../../teardown/record.js';
import { cameWith, olderThan } from '../age.js';
import type { Facts } from '../facts.js';
import {
  hinted,
  madeByOthers,
  never,
  NO,
  olderThanCluster,
  proven,
  unknown,
  used,
  type Rule,
} from '../rule.js';

/** The ingress controller makes the listener straight after the secret. */
const IN_USE_WITHIN_MS = 15 * 60_000;

const balancerNameOf = ({ name }: BarbicanSecret): string => name.replace(/_[^_]+$/, '');

const balancersNamedBy = (secret: BarbicanSecret, facts: Facts): Finding[] =>
  facts.findingsNamed('load-balancer', balancerNameOf(secret));

function claimWithoutBalancer(secret: BarbicanSecret, facts: Facts): Claim | undefined {
  const balancer = balancerNameOf(secret);
  const isForOurIngress =
    facts.findingsNamed('security-group', balancer).some(({ verdict }) => verdict !== 'foreign') ||
    facts.workload.ingresses.some(({ namespace, name }) =>
      balancer.endsWith(`_${namespace}_${name}`),
    );
  return isForOurIngress
    ? hinted(
        `it is named after one of the cluster's Ingresses, but the load balancer ${balancer} is gone`,
      )
    : undefined;
}

const secret: Rule<BarbicanSecret> = {
  claim(secret, facts) {
    const balancer = balancersNamedBy(secret, facts).find(({ verdict }) => verdict !== 'foreign');
    if (!balancer?.claim) return claimWithoutBalancer(secret, facts);
    const named = `it is named after the load balancer ${balancer.name}`;
    const { cloudName, byNameAlone, alwaysReported } = balancer.claim;
    if (!balancer.claim.proven)
      return hinted(`${named}, which may not be the cluster's`, { alwaysReported });
    if (balancer.secretIds?.includes(secret.id))
      return proven(`${named}, whose listener uses it`, { cloudName, byNameAlone });
    // The Ingress was given another certificate. The controller copies it, and changes no listener.
    return facts.hasDuplicateName(balancer)
      ? hinted(`${named}, and another load balancer has that name too`)
      : proven(`${named}, and no other load balancer has that name`, { cloudName, byNameAlone });
  },

  // The controller uses any secret that has the right name, and makes its own after the load balancer.
  objection(secret, facts) {
    const [balancer] = balancersNamedBy(secret, facts).filter(({ claim }) => claim?.proven);
    return olderThan(secret, Date.parse(balancer?.createdAt ?? ''))
      ? madeByOthers('it is older than its load balancer, so somebody else made it')
      : olderThanCluster(secret, facts);
  },

  usedBy(secret, facts) {
    const staysUp = (id: string): boolean => {
      const balancer = facts.findings.get(id);
      return (
        !['owned', 'unproven'].includes(balancer?.verdict ?? '') || balancer?.left !== undefined
      );
    };
    const balancers = secret.loadBalancerIds.filter(staysUp).map((id) => `the load balancer ${id}`);
    const [user] = [...balancers, ...secret.otherUsers];
    const byLeftover = secret.loadBalancerIds.some((id) => facts.findings.get(id)?.left);
    if (user) return { ...used(`${user} uses it`), byLeftover };
    const isKept = ({ verdict, claim, deleted }: Finding): boolean =>
      verdict === 'kept' && claim?.proven === true && !deleted;
    return balancersNamedBy(secret, facts).some(isKept) ? used('its load balancer stays') : NO;
  },

  keptBy: never,

  // Barbican lets nobody change a secret, only who may read it.
  changed(secret, facts) {
    const { id, loadBalancerIds, acl } = secret;
    if (!acl.projectAccess) return unknown('somebody has made it private');
    const balancers = [
      ...loadBalancerIds.map((id) => facts.findings.get(id)),
      ...balancersNamedBy(secret, facts),
    ];
    // Octavia adds its own user once a listener uses the secret, and never removes it.
    const wasUsed =
      loadBalancerIds.length > 0 || balancers.some((it) => it?.secretIds?.includes(id));
    if (acl.users > (wasUsed ? 1 : 0)) return unknown('its ACL has a user who may not be Octavia');
    if (acl.updatedAt && !cameWith({ createdAt: acl.updatedAt }, secret, IN_USE_WITHIN_MS))
      return unknown('somebody has changed its ACL');
    const balancer = balancers.find((it) => it?.verdict === 'unproven');
    return balancer ? unknown(`its load balancer may stay: ${balancer.reason}`) : NO;
  },
};

export const SECRET_RULES = { 'barbican-secret': secret };
