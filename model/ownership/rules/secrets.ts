// The ingress controller copies the TLS key of an Ingress to Barbican. It names the copy after the
// load balancer: `kube_ingress_CLUSTER_NAMESPACE_INGRESS`, then `_SECRET`.
import type { BarbicanSecret } from '../../cloud/resources.js';
import type { Finding } from '../../teardown/record.js';
import { olderThan } from '../age.js';
import type { Facts } from '../facts.js';
import { hinted, madeByOthers, olderThanCluster, proven, type Rule } from '../rule.js';

const balancersNamedBy = ({ name }: BarbicanSecret, facts: Facts): Finding[] =>
  facts.findingsNamed('load-balancer', name.replace(/_[^_]+$/, ''));

const secret: Rule<BarbicanSecret> = {
  claim(secret, facts) {
    const balancer = balancersNamedBy(secret, facts).find(({ verdict }) => verdict !== 'foreign');
    if (!balancer?.claim) return undefined;
    const named = `it is named after the load balancer ${balancer.name}`;
    const { cloudName, byNameAlone } = balancer.claim;
    if (!balancer.claim.proven) return hinted(`${named}, which may not be the cluster's`);
    if (balancer.secretIds?.includes(secret.id))
      return proven(`${named}, whose listener uses it`, { cloudName, byNameAlone });
    // The Ingress was given another certificate, and the controller left the old one behind.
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
    return user ? { reason: `${user} uses it`, byLeftover } : undefined;
  },
};

export const SECRET_RULES = { 'barbican-secret': secret };
