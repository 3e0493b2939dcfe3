import { connect, type CloudApi, type CloudEntry } from '../../support/cloud-api.js';
import { Project } from '../../support/world/index.js';
import { removeAllBut } from './holdings.js';

/** Barbican's default policy asks for this role, and Keystone does not come with it. */
async function creatorRole(admin: CloudApi) {
  const [role] = (await admin.get('identity', '/roles?name=creator')).roles;
  return role ?? (await admin.post('identity', '/roles', { role: { name: 'creator' } })).role;
}

/** An empty project, in which the user of `member` has its usual roles and may use Barbican. */
export async function freshProject(admin: CloudEntry, member: CloudEntry, name: string) {
  const [api, { userId, projectId }] = await Promise.all([connect(admin), connect(member)]);
  const { id } = (await api.post('identity', '/projects', { project: { name } })).project;
  const { roles } = await api.get('identity', `/projects/${projectId}/users/${userId}/roles`);
  for (const role of [...roles, await creatorRole(api)]) {
    await api.put('identity', `/projects/${id}/users/${userId}/roles/${role.id}`);
  }
  const project = await Project.open({ ...member, auth: { ...member.auth, project_name: name } });

  async function remove() {
    await removeAllBut(project.api, []);
    // Only an admin can delete the default group.
    const path = `/security-groups?project_id=${id}`;
    const groups = await api.list('network', path, 'security_groups');
    for (const group of groups.filter((it) => it.project_id === id)) {
      await api.delete('network', `/security-groups/${group.id}`);
    }
    await api.delete('identity', `/projects/${id}`);
  }
  return { project, remove };
}
