import { namespaceOf, type Credentialed, type HeatStack, type KubeObject } from './objects.js';

/** Where an object's credentials are. It holds no secret. */
export interface Identity {
  type: 'Secret' | 'ClusterIdentity';
  /** The namespace of the object that refers to it. */
  namespace: string;
  name: string;
  cloudName: string;
  region?: string;
}

const DEFAULT_CLOUD = 'openstack';

export function identityOf(object: KubeObject<Credentialed> | undefined): Identity | undefined {
  const ref = object?.spec?.identityRef;
  if (!object || !ref?.name) return undefined;
  return {
    type: ref.type === 'ClusterIdentity' ? 'ClusterIdentity' : 'Secret',
    namespace: namespaceOf(object),
    name: ref.name,
    cloudName: ref.cloudName ?? object.spec?.cloudName ?? DEFAULT_CLOUD,
    ...(ref.region && { region: ref.region }),
  };
}

export function heatStackIdentity(object: HeatStack): Identity | undefined {
  const { identityRef, cloudName } = object.spec ?? {};
  if (typeof identityRef !== 'string') return undefined;
  return identityOf({ ...object, spec: { identityRef: { name: identityRef }, cloudName } });
}

export const identityKey = ({ type, namespace, name, cloudName, region }: Identity): string =>
  [type, namespace, name, cloudName, region ?? ''].join('/');
