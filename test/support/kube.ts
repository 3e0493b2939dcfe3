import { readFileSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import axios from 'axios';
import { customKinds, type Apis, type KindInfo } from './crds.js';
import { Child } from './processes.js';
import { programPath } from './programs.js';

export interface KubeAccess {
  server: string;
  token: string;
  caFile: string;
  kubeconfig: string;
  apis: Apis;
}

export interface KubeObject {
  apiVersion?: string;
  kind: string;
  metadata: { name: string; namespace?: string; [field: string]: any };
  [field: string]: any;
}

const builtIn = (kind: string, group = '', namespaced = true): KindInfo => ({
  kind,
  group,
  version: 'v1',
  plural: `${kind.toLowerCase()}s`,
  namespaced,
});

const BUILT_IN = [
  builtIn('Secret'),
  builtIn('ConfigMap'),
  builtIn('Lease', 'coordination.k8s.io'),
  builtIn('Event', 'events.k8s.io'),
  builtIn('Namespace', '', false),
  builtIn('ClusterRole', 'rbac.authorization.k8s.io', false),
  builtIn('CustomResourceDefinition', 'apiextensions.k8s.io', false),
];

/** Enough of an object to find it. */
export const ref = (kind: string, namespace: string | undefined, name: string): KubeObject => ({
  kind,
  metadata: { namespace, name },
});

export function writeKubeconfig({ server, token, caFile, kubeconfig }: KubeAccess) {
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority': caFile } }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'admin' } }],
    'current-context': 'test',
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
}

/** The tests' own way to Kubernetes. It shares no code with the product, which it judges. */
export class Kube {
  private agent?: Agent;

  constructor(readonly access: KubeAccess) {}

  /** Any request. Fails on an error status that is not in `allow`. */
  async request(method: string, path: string, data?: unknown, allow: number[] = []) {
    const { status, data: body } = await this.exchange(method, path, data);
    if (allow.includes(status)) return undefined;
    if (status >= 300) throw new Error(`${method} ${path}: ${status} ${body?.message ?? body}`);
    return body;
  }

  protected exchange(
    method: string,
    path: string,
    data?: unknown,
  ): Promise<{ status: number; data: any }> {
    this.agent ??= new Agent({
      ca: readFileSync(this.access.caFile),
      keepAlive: true,
      maxSockets: 16,
      timeout: 5000,
    });
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    return axios.request({
      method,
      url: this.access.server + path,
      data,
      headers: { Authorization: `Bearer ${this.access.token}`, 'Content-Type': type },
      httpsAgent: this.agent,
      proxy: false,
      validateStatus: null,
    });
  }

  apiVersion(kind: string) {
    const { group, version } = this.info(kind);
    return group ? `${group}/${version}` : version;
  }

  /** Creates the object, then writes its status, as its controller would. */
  async create({ status, ...object }: KubeObject): Promise<KubeObject> {
    // A deleted Secret of any other maker may have been applied again, and so comes back.
    const manager = object.kind === 'Secret' ? '&fieldManager=kubectl-create' : '';
    const path = `${this.collection(object.kind, object.metadata.namespace)}?fieldValidation=Strict${manager}`;
    const body = { apiVersion: this.apiVersion(object.kind), ...object };
    const created = await this.request('POST', path, body);
    return status ? this.patchStatus(created, status) : created;
  }

  async ensureNamespace(name: string) {
    await this.request('POST', '/api/v1/namespaces', { metadata: { name } }, [409]);
  }

  /** What now has that name, if anything does. */
  get(object: KubeObject): Promise<KubeObject | undefined> {
    return this.request('GET', this.path(object), undefined, [404]);
  }

  async list(kind: string, namespace?: string): Promise<KubeObject[]> {
    const { items } = await this.request('GET', this.collection(kind, namespace));
    return items.map((item: object) => ({ kind, ...item }));
  }

  /** A merge patch. */
  patch(object: KubeObject, patch: object): Promise<KubeObject> {
    return this.request('PATCH', this.path(object), patch);
  }

  patchStatus(object: KubeObject, status: object): Promise<KubeObject> {
    return this.request('PATCH', `${this.path(object)}/status?fieldValidation=Strict`, { status });
  }

  /** Marks it for deletion, and does not wait. */
  async delete(object: KubeObject, propagationPolicy = 'Background') {
    await this.request('DELETE', this.path(object), { propagationPolicy }, [404]);
  }

  /** Takes off one finalizer, or all of them. */
  async removeFinalizers(object: KubeObject, only?: string): Promise<void> {
    const current = await this.get(object);
    if (!current) return;
    const { resourceVersion, finalizers = [] } = current.metadata;
    const rest = finalizers.filter((name: string) => only && name !== only);
    const patch = { metadata: { resourceVersion, finalizers: rest } };
    const patched = await this.request('PATCH', this.path(object), patch, [404, 409]);
    if (!patched) await this.removeFinalizers(object, only);
  }

  async kubectl(args: string[], input?: string) {
    const kubectl = await programPath('kubectl');
    const { kubeconfig } = this.access;
    const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${kubeconfig}.cache`];
    return new Child(kubectl, [...flags, ...args], { input }).finished();
  }

  private info(kind: string) {
    const info = [...BUILT_IN, ...customKinds(this.access.apis)].find((it) => it.kind === kind);
    if (!info) throw new Error(`This control plane has no kind ${kind}.`);
    return info;
  }

  collection(kind: string, namespace?: string) {
    const { group, plural, namespaced } = this.info(kind);
    const scope = namespaced && namespace ? `/namespaces/${namespace}` : '';
    return `/${group ? 'apis' : 'api'}/${this.apiVersion(kind)}${scope}/${plural}`;
  }

  path({ kind, metadata }: KubeObject) {
    return `${this.collection(kind, metadata.namespace)}/${metadata.name}`;
  }
}
