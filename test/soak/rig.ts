// What the teardowns of a soak share: the tap, and installations that reach Kubernetes through it.
import { Client, Connection } from '@temporalio/client';
import type { Kube } from '../support/kube.js';
import { Installation } from '../support/product.js';
import { unique, type Product } from '../support/scene.js';
import { KubeTap } from './kube-tap.js';

export type Rig = Awaited<ReturnType<typeof openRig>>;

export async function openRig(kube: Kube, temporalAddress: string) {
  const tap = await KubeTap.open(kube.access);
  const connection = await Connection.connect({ address: temporalAddress });
  const products: Product[] = [];

  /** No stock controller runs, so none gets a grace. */
  async function install(settings: Record<string, unknown> = {}, bin?: string): Promise<Product> {
    const labels = { soak: unique('soak') };
    const installation = new Installation({
      kube,
      bin,
      temporalAddress,
      settings: {
        selector: `soak=${labels.soak}`,
        grace: '0s',
        blockedAfter: '10m',
        serviceFloatingIps: 'delete',
        ...settings,
      },
      env: { KUBECONFIG: tap.kubeconfig('product') },
    });
    await kube.ensureNamespace(installation.settings.recordNamespace);
    tap.ownNamespaces.add(installation.settings.recordNamespace);
    const product = Object.assign(installation, { labels });
    products.push(product);
    return product;
  }

  return {
    kube,
    temporalAddress,
    tap,
    workflows: new Client({ connection }).workflow,
    install,
    async stop() {
      await Promise.all(products.map((product) => product.stop()));
      await Promise.all([tap.close(), connection.close()]);
    },
  };
}
