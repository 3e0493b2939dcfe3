// What only a cloud's admin can arrange.
import { connect, type CloudEntry } from '../cloud-api.js';
import { Project } from './project.js';
import type { Resource } from './resources.js';

/** Puts a volume in any state, as Cinder itself does when its back end fails. */
export async function setVolumeStatus(admin: CloudEntry, volume: Resource, status: string) {
  const api = await connect(admin);
  await api.post('volume', `${volume.path}/action`, { 'os-reset_status': { status } });
}

/** A new project for the user of `member`, whose catalog Keystone filters to leave Octavia out. */
export async function projectWithoutOctavia(admin: CloudEntry, member: Project, name: string) {
  const api = await connect(admin);
  const { id } = (await api.post('identity', '/projects', { project: { name } })).project;
  const { roles } = await api.get('identity', '/roles?name=member');
  await api.put('identity', `/projects/${id}/users/${member.api.userId}/roles/${roles[0].id}`);

  const { services } = await api.get('identity', '/services');
  const octavia = services.find((service: any) => service.type === 'load-balancer');
  for (const endpoint of (await api.get('identity', '/endpoints')).endpoints) {
    if (endpoint.service_id === octavia.id) continue;
    await api.put('identity', `/OS-EP-FILTER/projects/${id}/endpoints/${endpoint.id}`);
  }

  const { entry } = member;
  const project = await Project.open({ ...entry, auth: { ...entry.auth, project_name: name } });
  async function remove() {
    await project.cleanUp();
    // Neutron made a default group, which outlives the project unless an admin deletes it.
    const groups = await api.list(
      'network',
      `/security-groups?project_id=${id}`,
      'security_groups',
    );
    for (const group of groups.filter((it) => it.project_id === id)) {
      await api.delete('network', `/security-groups/${group.id}`);
    }
    await api.delete('identity', `/projects/${id}`);
  }
  return { project, remove };
}
