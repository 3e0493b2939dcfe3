// Names are reused, so a write that was meant for one object must never reach its successor.
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { ref } from '../support/kube.js';
import { unique } from '../support/scene.js';
import { sharedServers } from '../support/shared-servers.js';

async function replacedObject() {
  const { kube: admin } = sharedServers();
  const kube = Kube.connect({ kubeconfig: admin.access.kubeconfig });
  const map = ref('ConfigMap', 'default', unique('reused'));
  await admin.create(map);
  const earlier = (await kube.get(KINDS.configMap, 'default', map.metadata.name))!;
  await admin.delete(map);
  const successor = await admin.create(map);
  return { kube, earlier, successor, current: () => admin.get(map) };
}

test('a delete spares the object that has since taken the name', async () => {
  const { kube, earlier, successor, current } = await replacedObject();
  await kube.deleteObject(earlier);
  expect(await current()).toEqual(successor);

  await kube.deleteObject((await kube.get(KINDS.configMap, 'default', successor.metadata.name))!);
  expect(await current()).toBeUndefined();
});

test('a patch spares the object that has since taken the name', async () => {
  const { kube, earlier, successor, current } = await replacedObject();
  await expect(kube.annotate(earlier, { touched: 'yes' })).rejects.toThrow(/uid/i);
  expect(await current()).toEqual(successor);
});
