import { listWhere } from '../clients/openstack/adapters/neutron.js';
import { compact } from '../model/collections.js';
import { capo } from '../model/markers.js';
import { refOf } from '../model/runs.js';
import { Pass } from './pass.js';

/** CAPO deletes by name and without a project filter, and we cannot stop it. */
export async function namesakeWarnings(pass: Pass): Promise<string[]> {
  const { qualifiedName } = pass.subject;
  const twins = (await pass.neighbours()).all
    .filter(({ subject }) => subject.qualifiedName === qualifiedName)
    .map(
      ({ subject }) =>
        `The cluster ${refOf(subject)} also spells ${qualifiedName}. If both are in one project, CAPO will delete its network, load balancer and security groups too.`,
    );

  const elsewhere = (await pass.cloud.sessions()).map(async (session) => {
    const name = capo.loadBalancer(qualifiedName);
    const balancers = session.has('load-balancer')
      ? await session
          .list<{ id: string; name?: string; project_id?: string }>(
            'load-balancer',
            '/loadbalancers',
            'loadbalancers',
            { name },
          )
          .catch(() => [])
      : [];
    const names = [name, capo.network(qualifiedName), ...capo.securityGroups(qualifiedName)];
    const found = [
      ...balancers,
      ...(await listWhere(session, 'networks', 'name', names)),
      ...(await listWhere(session, 'security-groups', 'name', names)),
    ];
    return compact(
      found.map(
        (raw) =>
          names.includes(raw.name ?? '') && raw.project_id !== session.projectId && raw.project_id,
      ),
    ).map(
      (project) =>
        `These credentials also see resources named for ${qualifiedName} in project ${project}. CAPO looks names up in every project that it can see, and may delete those.`,
    );
  });
  return [...twins, ...(await Promise.all(elsewhere)).flat()];
}
