// What happened to a project before a teardown: things aged, were copied, restored or handed on.
import { connect } from './cloud-api.js';
import { eventually } from './eventually.js';
import type { KubeObject } from './kube.js';
import { unique, type Stage } from './scene.js';
import type { CloudMachine } from './world/cluster-cloud.js';
import { ownedBy, Project, type Resource, type TestCluster } from './world/index.js';

/** A cloud tells time in whole seconds. Whatever is made after this wait is younger by its clock. */
export async function aged({ api }: Project, resource: Resource) {
  const { created_at } = await resource.read();
  const createdAt = Date.parse(`${created_at.slice(0, 19)}Z`);
  await eventually(`the cloud's clock to pass ${created_at}`, async () => {
    const { headers } = await api.request(resource.service, 'GET', resource.path);
    return Date.parse(headers.date) > createdAt;
  });
  return resource;
}

/** A project that no other scenario works in, for markers such as `kubernetes` that they all share. */
export async function ownProject({ clouds, project: usual, atEnd }: Stage) {
  const admin = await connect(clouds.admin);
  const name = unique('project');
  const { id } = (await admin.post('identity', '/projects', { project: { name } })).project;
  for (const role of ['member', 'load-balancer_member']) {
    const { roles } = await admin.get('identity', `/roles?name=${role}`);
    await admin.put('identity', `/projects/${id}/users/${usual.api.userId}/roles/${roles[0].id}`);
  }
  const { entry } = usual;
  const project = await Project.open({ ...entry, auth: { ...entry.auth, project_name: name } });

  async function setEnabled(enabled: boolean) {
    const reply = await admin.request('identity', 'PATCH', `/projects/${id}`, {
      project: { enabled },
    });
    expect(reply.body.project).toMatchObject({ enabled });
  }

  atEnd(async () => {
    await setEnabled(true);
    await project.cleanUp();
    // Neutron made a default group, which outlives the project unless an admin deletes it.
    const path = `/security-groups?project_id=${id}`;
    for (const group of await admin.list('network', path, 'security_groups')) {
      if (group.project_id === id) await admin.delete('network', `/security-groups/${group.id}`);
    }
    await admin.delete('identity', `/projects/${id}`);
  });
  return { project, setEnabled };
}

/** What Velero's plugin makes of a volume: the volume's metadata, with its own key and description. */
export function backupToolCopies(project: Project, volume: Resource) {
  const metadata = { ...volume.body.metadata, 'velero.io/backup': 'nightly' };
  return {
    snapshot: () =>
      project.snapshot(`${volume.id}.snap.1`, volume, { metadata, description: 'Velero snapshot' }),
    clone: () =>
      project.volume(`${volume.id}.backup.1`, {
        metadata,
        description: 'Velero volume clone',
        source_volid: volume.id,
      }),
  };
}

/** Cinder gives a restored volume the original's name, description and metadata. */
export function restoreFromBackup(project: Project, { name, body }: Resource) {
  const metadata = { ...body.metadata, src_backup_id: crypto.randomUUID() };
  return project.volume(name, { description: body.description, metadata });
}

/**
 * Creates the objects again as they were while the cluster lived, under new UIDs. A `bare` restore
 * is Velero's, which leaves statuses and owner references for the controllers to fill in.
 */
export async function restoreObjects(cluster: TestCluster, { bare = false } = {}) {
  const restored = new Map<string, KubeObject>();
  for (const { kind, metadata, spec, status } of cluster.objects) {
    const { namespace, name, labels, annotations, finalizers } = metadata;
    const owners = metadata.ownerReferences?.map((owner: any) => ({
      ...owner,
      uid: restored.get(owner.uid)!.metadata.uid,
    }));
    const copy = { kind, metadata: { namespace, name, labels, annotations, finalizers }, spec };
    const whole = { ...copy, metadata: { ...copy.metadata, ownerReferences: owners }, status };
    restored.set(metadata.uid, await cluster.kube.create(bare ? copy : whole));
  }
  const objects = [...restored.values()];
  return { ...cluster, objects, cluster: objects[0], uid: objects[0].metadata.uid as string };
}

/** Gives `heir` objects for a server that `former` made, and whose objects still record it too. */
export async function handOver(machine: CloudMachine, former: TestCluster, heir: TestCluster) {
  const name = `${heir.name}-inherited`;
  const labels = { 'cluster.x-k8s.io/cluster-name': heir.name };
  const objects: KubeObject[] = [];
  for (const kind of ['Machine', 'OpenStackMachine', 'OpenStackServer']) {
    const { metadata, spec, status } = structuredClone(former.object(kind, machine.name));
    if (spec.clusterName) spec.clusterName = heir.name;
    if (spec.infrastructureRef) spec.infrastructureRef.name = name;
    if (spec.identityRef) spec.identityRef.name = heir.secret.metadata.name;
    const ownerReferences = ownedBy(objects.at(-1) ?? heir.cluster);
    const { finalizers } = metadata;
    const heirs = { namespace: heir.namespace, name, labels, finalizers, ownerReferences };
    objects.push(await heir.kube.create({ kind, metadata: heirs, spec, status }));
  }
  return { ...heir, objects: [...heir.objects, ...objects] };
}
