import { KINDS } from '../../clients/kubernetes/discovery.js';
import { ignoreConflict } from '../../clients/kubernetes/errors.js';
import type { Kube } from '../../clients/kubernetes/kube.js';
import { Records, type ConfigMap } from '../../records/store.js';
import { secretDigest, secretPath, type SecretRef } from '../../clients/kubernetes/secrets.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { batched } from '../../model/util/batch.js';
import { compact } from '../../model/util/collections.js';

const NAME = 'guarded-secrets';

/** We may not list Secrets, so a ConfigMap remembers which ones have our guard. */
export class SecretList {
  private readonly change = batched<[key: string, path: string | null]>((entries) =>
    this.write(Object.fromEntries(entries)),
  );

  private listed?: Set<string>;

  constructor(
    private readonly kube: Kube,
    private readonly namespace: string,
  ) {}

  async read(): Promise<SecretRef[]> {
    const list = await this.kube.get<ConfigMap>(KINDS.configMap, this.namespace, NAME);
    return compact(Object.values(list?.data ?? {})).map(parseRef);
  }

  /** From memory. A starter that begins asks this for every Secret, and the list is large. */
  async has(ref: SecretRef): Promise<boolean> {
    this.listed ??= new Set((await this.read()).map(secretPath));
    return this.listed.has(secretPath(ref));
  }

  async set(ref: SecretRef, listed: boolean): Promise<void> {
    this.listed?.delete(secretPath(ref));
    await this.change([secretDigest(ref), listed ? secretPath(ref) : null]);
    if (listed) this.listed?.add(secretPath(ref));
  }

  private async write(data: Record<string, string | null>): Promise<void> {
    const list = await this.kube.getMetadata(KINDS.configMap, this.namespace, NAME);
    if (list && (await this.kube.patchLarge(list, { data }))) return;
    if (compact(Object.values(data)).length === 0) return;
    await new Records(this.kube, this.namespace)
      .createOwn(KINDS.configMap, { metadata: { name: NAME } })
      .catch(ignoreConflict);
    return this.write(data);
  }
}
