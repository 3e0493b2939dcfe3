import type { Raw } from '../clients/openstack/adapters/adapter.js';
import { listWhere } from '../clients/openstack/adapters/neutron.js';
import type { Session } from '../clients/openstack/session.js';
import { capo } from '../model/cloud/markers.js';
import type { Inventory } from '../model/teardown/inventory.js';
import { refOf } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { sessionsOf } from '../activities/cloud/listing.js';
import type { StepContext } from '../activities/context.js';

/** Other projects in which these credentials see a resource with one of CAPO's names for the cluster. */
async function projectsWithSameNames(session: Session, qualifiedName: string): Promise<string[]> {
  const name = capo.loadBalancer(qualifiedName);
  const names = [name, capo.network(qualifiedName), ...capo.securityGroups(qualifiedName)];
  const found = await Promise.all([
    session.list<Raw>('load-balancer', '/loadbalancers', 'loadbalancers', { name }).catch(() => []),
    listWhere(session, 'networks', 'name', names),
    listWhere(session, 'security-groups', 'name', names),
  ]);
  const named = found.flat().filter((raw) => names.includes(raw.name ?? ''));
  return compact(named.map((raw) => raw.project_id)).filter((id) => id !== session.projectId);
}

/** CAPO deletes by name and without a project filter, and we cannot stop it. */
export async function nameCollisionWarnings(context: StepContext): Promise<string[]> {
  const { qualifiedName } = context.draft.inventory;
  const clusters = (await context.neighbours(false)).all
    .map(({ inventory }) => inventory)
    .filter((other) => other.qualifiedName === qualifiedName);
  const sessions = await sessionsOf(context);
  const projects = await Promise.all(
    sessions.map((it) => projectsWithSameNames(it, qualifiedName)),
  );
  const aboutCluster = (other: Inventory): string =>
    `CAPO uses the name ${qualifiedName} for the cluster ${refOf(other)} too. If both are in one project, CAPO will also delete that cluster's network, load balancer and security groups.`;
  const aboutProject = (project: string): string =>
    `These credentials also see resources named for ${qualifiedName} in project ${project}. CAPO looks names up in every project that it can see, and may delete those.`;
  return [...clusters.map(aboutCluster), ...projects.flat().map(aboutProject)];
}
