// Thousands of living clusters. The API server would need a quarter of an hour to create them, so
// one is created there, and copied in etcd.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { chunk } from 'es-toolkit/array';
import { memoize } from 'es-toolkit/function';
import { eventually } from '../support/eventually.js';
import { ref } from '../support/kube.js';
import { buildCluster, type Project } from '../support/world/index.js';
import type { Bed } from './bed.js';

const NAME = 'living';
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
/** etcd takes at most 128 operations in one transaction. */
const PUTS_AT_ONCE = 100;

/** All have one length, since Secrets and Namespaces are stored as protobuf. */
const namespaceOf = (index: number) => `living-${String(index).padStart(5, '0')}`;

type Entry = { key: string; value: string };

/** Each cluster has its own namespace, Secret, machine and cloud IDs. Returns the Clusters. */
export async function addLivingFleet({ kube, etcdUrl }: Bed, project: Project, amount: number) {
  async function etcd(method: string, body: object) {
    const request = { method: 'POST', body: JSON.stringify(body) };
    const response = await fetch(`${etcdUrl}/v3/kv/${method}`, request);
    const answer: any = await response.json();
    assert(response.ok, answer.error);
    return answer;
  }

  const first = namespaceOf(0);
  await buildCluster(kube, project, { namespace: first, name: NAME, apiLoadBalancer: true });
  const { kvs } = await etcd('range', { key: btoa('/registry/'), range_end: btoa('/registry0') });
  const stored = (kvs as Entry[]).filter(({ key }) => atob(key).includes(first));

  const namespaces = Array.from({ length: amount }, (_, index) => namespaceOf(index));
  const puts = namespaces.slice(1).flatMap((namespace) => {
    const newId = memoize(() => randomUUID());
    const copy = (text: string) =>
      btoa(atob(text).replaceAll(first, namespace).replace(UUID, newId));
    return stored.map(({ key, value }) => ({
      request_put: { key: copy(key), value: copy(value) },
    }));
  });
  for (const success of chunk(puts, PUTS_AT_ONCE)) await etcd('txn', { success });

  const clusters = namespaces.map((namespace) => ref('Cluster', namespace, NAME));
  await eventually('the last copy', () => kube.get(clusters.at(-1)!));
  return clusters;
}
