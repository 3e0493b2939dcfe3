// Reads a workload cluster: GET only, within one deadline, and with limits on its size.
import https from 'node:https';
import axios from 'axios';
import { z } from 'zod';
import { unheard, type Workload } from '../../model/kube/workload.js';
import { LIMITS } from '../../model/settings/limits.js';
import { compact } from '../../model/util/collections.js';
import { UserError } from '../../model/util/errors.js';
import { parseJson } from '../json.js';
import { isAllowed } from '../openstack/catalog.js';
import { USER_AGENT } from '../version.js';
import type { WorkloadAccess } from './kubeconfig.js';
import {
  apiServerStart,
  ingress,
  nodeServerId,
  persistentVolume,
  service,
  volumeSnapshotContent,
} from './objects.js';

const PAGE_SIZE = 500;
/** Nodes are large, and a few tell which cluster this is. */
const SOME_NODES = 20;

const pageSchema = z.object({
  items: z.array(z.unknown()),
  metadata: z.object({ continue: z.string().optional() }).default({}),
});

type Page = z.output<typeof pageSchema>;

class WorkloadApi {
  private readonly agent: https.Agent;
  private received = 0;

  constructor(
    private readonly access: WorkloadAccess,
    private readonly deadline: AbortSignal,
  ) {
    this.agent = new https.Agent({ ...access.tls, keepAlive: true });
  }

  /** A status in `asEmpty` stands for a kind that the cluster does not have. */
  async page(path: string, params: object, asEmpty: number[] = []): Promise<Page> {
    const { server, token } = this.access;
    const { status, data } = await axios
      .get<string>(server.href.replace(/\/+$/, '') + path, {
        params,
        headers: { 'User-Agent': USER_AGENT, ...(token && { Authorization: `Bearer ${token}` }) },
        httpsAgent: this.agent,
        signal: this.deadline,
        maxRedirects: 0,
        maxContentLength: LIMITS.replyBytes,
        responseType: 'text',
        validateStatus: null,
      })
      .catch((error: unknown) => {
        const { code = 'an error' } = error as { code?: string };
        const fault = this.deadline.aborted ? `no answer in ${LIMITS.workloadMs / 1000}s` : code;
        throw new UserError(`its API at ${server.host} cannot be read (${fault})`);
      });
    if (asEmpty.includes(status)) return { items: [], metadata: {} };
    // The body is never quoted: the server could be anything that the tenant pointed us at.
    const page = status === 200 && pageSchema.safeParse(parseJson(data)).data;
    if (!page) throw new UserError(`its API answered ${status} and no list on GET ${path}`);
    this.received += page.items.length;
    if (this.received > LIMITS.workloadObjects)
      throw new UserError(
        `it has more than ${LIMITS.workloadObjects} volumes, Services and Ingresses`,
      );
    return page;
  }

  async each(path: string, take: (item: unknown) => void, asEmpty?: number[]): Promise<void> {
    let next: string | undefined;
    do {
      const { items, metadata } = await this.page(
        path,
        { limit: PAGE_SIZE, continue: next },
        asEmpty,
      );
      items.forEach(take);
      next = metadata.continue === '' ? undefined : metadata.continue;
    } while (next);
  }

  close(): void {
    this.agent.destroy();
  }
}

/** An object that we cannot read may hold a `Retain`, so it makes the whole answer unreliable. */
function read<T>(schema: z.ZodType<T | undefined>, item: unknown): T[] {
  const { data, error } = schema.safeParse(item);
  if (error) throw new UserError("its API sent an object that is not of Kubernetes' shape");
  return compact([data]);
}

async function checkIdentity(api: WorkloadApi, serverIds: string[]): Promise<void> {
  const { items } = await api.page('/api/v1/nodes', { limit: SOME_NODES }, [403]);
  const nodes = items.flatMap((item) => read(nodeServerId, item));
  if (nodes.length > 0 && !nodes.some((id) => serverIds.includes(id)))
    throw new UserError(
      "its kubeconfig may lead to another cluster: no Node is one of this one's servers",
    );
}

export interface ReadOptions {
  /** The cluster's servers, by which its Nodes are recognised. */
  serverIds: string[];
  allowedEndpoints: string[];
  signal?: AbortSignal;
}

/** Whatever goes wrong in the workload cluster, the result is `unheard` and not an error. */
export async function readWorkload(
  access: WorkloadAccess,
  { serverIds, allowedEndpoints, signal }: ReadOptions,
): Promise<Workload> {
  const workload: Workload = { state: 'heard', storage: [], services: [] };
  const { storage, services } = workload;
  if (!isAllowed(access.server, allowedEndpoints))
    return unheard(`${access.server.host} is not in allowedEndpoints`);

  const api = new WorkloadApi(
    access,
    AbortSignal.any(compact([signal, AbortSignal.timeout(LIMITS.workloadMs)])),
  );
  const results = await Promise.allSettled([
    checkIdentity(api, serverIds),
    api.each('/api/v1/persistentvolumes', (item) => storage.push(...read(persistentVolume, item))),
    api.each(
      '/apis/snapshot.storage.k8s.io/v1/volumesnapshotcontents',
      (item) => storage.push(...read(volumeSnapshotContent, item)),
      [404],
    ),
    api.each('/api/v1/services', (item) => {
      services.push(...read(service, item));
      workload.createdAt ??= read(apiServerStart, item)[0];
    }),
    api.each('/apis/networking.k8s.io/v1/ingresses', (item) =>
      services.push(...read(ingress, item)),
    ),
  ]);
  api.close();
  signal?.throwIfAborted();

  const failure: unknown = results.find((result) => result.status === 'rejected')?.reason;
  if (failure === undefined) return workload;
  if (!(failure instanceof UserError)) throw failure as Error;
  return {
    state: 'unheard',
    reason: failure.message,
    storage: storage.filter(({ retain }) => retain),
    services: services
      .filter(({ keepAddress, requestedAddress }) => keepAddress || requestedAddress)
      .map((each) => ({ ...each, uid: '' })),
  };
}
