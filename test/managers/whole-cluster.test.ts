// Whole clusters: three control plane machines and three workers from the real kubeadm providers,
// with load balancers, a Barbican secret, volumes, snapshots and DNS records from the real controllers
// inside them. Each case must end clean, with just what its settings keep, and the twin unchanged.
// With STOCK_ALONE=1 the same cases run without capo-teardown, and print what hangs or is left.
import { expectObjectsGone } from '../support/assertions.js';
import { ref } from '../support/kube.js';
import {
  buildMachineStack,
  heatOperator,
  heatStackFor,
  ownedBy,
  Resource,
} from '../support/world/index.js';
import { kubectlOn } from './support/real-cluster.js';
import { makeEverydayChanges } from './whole/changes.js';
import { asTestCluster } from './whole/cluster.js';
import { ADD_ON, wholeCluster } from './whole/scene.js';

const namespaceOf = ({ namespace }: { namespace: string }) =>
  ref('Namespace', undefined, namespace);

wholeCluster('ordinary: the Cluster is deleted', {
  remove: (cluster) => cluster.delete(),
  async check({ kube, secret }, released) {
    expect(released).toEqual([]);
    expect((await kube.get(secret))!.metadata.deletionTimestamp).toBeUndefined();
  },
});

wholeCluster('A: an add-on never drops its finalizer, and each machine owns a HeatStack', {
  optsIn: true,
  async prepare(cluster) {
    const { kube, project, namespace, secret } = cluster;
    for (const machine of await kube.list('OpenStackMachine', namespace)) {
      const { name, finalizers } = machine.metadata;
      const stack = await buildMachineStack(project, name);
      const owner = await kube.patch(machine, {
        metadata: { finalizers: [...finalizers, ADD_ON] },
      });
      const ownerReferences = ownedBy(owner, { blockOwnerDeletion: true });
      await kube.create(heatStackFor(stack, secret, { ownerReferences }));
    }
    cluster.keepRunning(heatOperator(asTestCluster(cluster)));
  },
  remove: (cluster) => cluster.delete(),
  async check(_, released) {
    expect(released).toEqual([ADD_ON]);
  },
});

wholeCluster('B: everything is deleted at once, and the API load balancer answers 404', {
  optsIn: true,
  async remove(cluster) {
    const { kube, project, secret, manifests } = cluster;
    const { id, name } = (await cluster.infrastructure()).apiServerLoadBalancer;
    const everything = [{ apiVersion: 'v1', ...secret }, ...manifests];
    await kubectlOn(kube, ['delete', '--wait=false', '--ignore-not-found'], everything);
    // Only now, or CAPO would make another.
    await new Resource(project.api, 'load-balancer', id, name).remove();
  },
  async check({ kube, secret }, released) {
    await expectObjectsGone(kube, secret);
    expect(released).toEqual([]);
  },
});

// The namespace would take the kubeconfig and the servers with it, before the product has asked.
wholeCluster('C: the namespace is deleted as soon as the Cluster is', {
  optsIn: true,
  blueprint: { bastion: true },
  async remove(cluster) {
    await cluster.delete();
    await cluster.kube.delete(namespaceOf(cluster));
  },
  async check(cluster, released) {
    await expectObjectsGone(cluster.kube, namespaceOf(cluster));
    expect(released).toEqual([]);
  },
});

// These come last. When a Service's ports change, the OVN provider can bring its load balancer back
// minutes after the deletion (see test/lab/API-FACTS.md), and a later case would adopt it by name.
for (const optsIn of [false, true]) {
  wholeCluster(
    `changed${optsIn ? '-opt-ins' : ''}: it was resized, rolled and tagged, and its Services were changed`,
    {
      optsIn,
      // Each machine is made twice.
      blueprint: { controlPlanes: 1, workers: 2 },
      prepare: makeEverydayChanges,
      remove: (cluster) => cluster.delete(),
      async check(_, released) {
        expect(released).toEqual([]);
      },
    },
  );
}
