// Kubernetes objects with no more in them than a test gives.
export const DELETING = { deletionTimestamp: '2026-01-01T00:00:00Z' };

/** In the namespace `team`. Its UID is its name, unless the metadata says otherwise. */
export const object = (kind: string, name: string, metadata = {}, body = {}): any => ({
  apiVersion: 'cluster.x-k8s.io/v1beta2',
  kind,
  metadata: { namespace: 'team', name, uid: name, resourceVersion: '1', ...metadata },
  ...body,
});

/** Each owner is `[kind, uid, name?]`. */
export const ownedBy = (...owners: string[][]) => ({
  ownerReferences: owners.map(([kind, uid, name = uid]) => ({ kind, uid, name })),
});

export const annotated = (key: string, value = '') => ({ annotations: { [key]: value } });
export const MOVED = annotated('clusterctl.cluster.x-k8s.io/delete-for-move');
export const PAUSED = annotated('cluster.x-k8s.io/paused');
