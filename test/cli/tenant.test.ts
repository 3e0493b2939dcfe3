// What a cluster's owner learns, with rights in their own namespace alone.
import { kubeconfigOf, untilInForce } from '../support/chart.js';
import { scratchFolder } from '../support/processes.js';
import { entryFor } from '../support/product.js';
import { useScene, type Stage } from '../support/scene.js';
import { addCsiVolume } from '../support/world/index.js';

const scenario = useScene({ settings: { blockedAfter: '10m' } });
const FINALIZER = 'bgp.example.com/peering';

/** Gives the function that runs a command as a user who may only look at this namespace. */
async function tenantOf({ kube, namespace, product }: Stage) {
  const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}`;
  const metadata = { name: 'tenant', namespace };
  const rules = [
    {
      apiGroups: ['cluster.x-k8s.io', ''],
      resources: ['clusters', 'configmaps'],
      verbs: ['get', 'list'],
    },
  ];
  const binding = {
    roleRef: { kind: 'Role', name: 'tenant' },
    subjects: [{ kind: 'ServiceAccount', ...metadata }],
  };
  await kube.request('POST', `/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata });
  await untilInForce(kube, [
    await kube.request('POST', `${rbac}/roles`, { metadata, rules }),
    await kube.request('POST', `${rbac}/rolebindings`, { metadata, ...binding }),
  ]);
  const KUBECONFIG = await kubeconfigOf(kube, namespace, 'tenant', scratchFolder('tenant'));
  return (...args: string[]) => product.spawn(args, undefined, { KUBECONFIG }).finished();
}

scenario(
  "a tenant's `status` shows the progress and the result, and nobody else's",
  async (stage) => {
    const { kube, product, neighbour } = stage;
    const cluster = await stage.cluster('mine', {
      isolated: true,
      controlPlane: { finalizers: [FINALIZER] },
    });
    const volume = await addCsiVolume(cluster);
    await stage.mustSurvive(volume);
    const tenant = await tenantOf(stage);
    const shows = (state: string) =>
      product.wait(`the Cluster to show ${state}`, cluster.name, async () =>
        (await kube.get(cluster.cluster))!.metadata.annotations[
          'capo-teardown.io/status'
        ]?.startsWith(state),
      );
    expect((await tenant('status', cluster.path)).stderr).toContain('is not being deleted');

    await cluster.delete();
    const blocked = await tenant('status', cluster.path, '--wait');
    expect(blocked).toMatchObject({ code: 3, stdout: expect.stringContaining(FINALIZER) });
    expect(blocked.stdout).toContain('✔ Remove the worker machines');
    await kube.patch(cluster.cluster, { spec: { paused: true } });
    await shows('paused');
    await kube.patch(cluster.cluster, { spec: { paused: false } });
    await shows('blocked');
    await product.resolve(cluster, '--release', FINALIZER);
    await product.ended(cluster, 'clean');

    const result = JSON.parse((await tenant('status', cluster.path, '-o', 'json')).stdout);
    expect(result).toMatchObject({ state: 'clean', uid: cluster.uid, decisions: [] });
    expect(entryFor(result, cluster.controlPlane.server)?.deleted).toBe(true);
    expect(entryFor(result, volume)).toMatchObject({ verdict: 'kept', deleted: false });
    const events = await kube.list('Event', cluster.namespace);
    expect(events.filter(({ reason }) => reason === 'TeardownFinished')).toMatchObject([
      { note: expect.stringMatching(/^clean: \d+ deleted/), regarding: { uid: cluster.uid } },
    ]);

    for (const args of [
      ['status', neighbour.path],
      ['list'],
      ['plan', '-A'],
      ['cancel', cluster.path],
      ['unguard'],
    ]) {
      const { code, stdout, stderr } = await tenant(...args);
      expect({ code, stdout, stderr }).toEqual({
        code: 1,
        stdout: '',
        stderr: expect.stringMatching(
          /^error: \S+ may not (get|list) \w+ .* Ask an administrator[^\n]*\n$/,
        ),
      });
    }
  },
);
