import type { Service } from '../cloud-api.js';
import type { Cloud } from './cloud.js';

type Listing = {
  name: string;
  type: string;
  version: string;
  takesProject?: boolean;
  onLab: 'bare' | 'version' | 'project';
};

const LISTINGS: Record<Service, Listing> = {
  identity: { name: 'keystone', type: 'identity', version: 'v3', onLab: 'version' },
  image: { name: 'glance', type: 'image', version: 'v2', onLab: 'bare' },
  compute: { name: 'nova', type: 'compute', version: 'v2.1', takesProject: true, onLab: 'version' },
  network: { name: 'neutron', type: 'network', version: 'v2.0', onLab: 'bare' },
  'load-balancer': { name: 'octavia', type: 'load-balancer', version: 'v2', onLab: 'bare' },
  volume: {
    name: 'cinderv3',
    type: 'volumev3',
    version: 'v3',
    takesProject: true,
    onLab: 'project',
  },
  orchestration: {
    name: 'heat',
    type: 'orchestration',
    version: 'v1',
    takesProject: true,
    onLab: 'project',
  },
  share: { name: 'manilav2', type: 'sharev2', version: 'v2', takesProject: true, onLab: 'version' },
  'key-manager': { name: 'barbican', type: 'key-manager', version: 'v1', onLab: 'bare' },
  dns: { name: 'designate', type: 'dns', version: 'v2', onLab: 'bare' },
};

const INTERFACES = ['internal', 'public'];

/** The catalog as an admin sees it, before any project's filter. */
export function fullCatalog({ knobs, regions }: Cloud, projectId: string) {
  const shape = knobs.catalog;

  function endpointsOf(service: Service, type: string) {
    const { version, takesProject, onLab } = LISTINGS[service];
    const urls = shape.urls === 'lab' ? onLab : shape.urls;
    const path = [
      service,
      ...(urls === 'bare' ? [] : [version]),
      ...(urls === 'project' && takesProject ? [projectId] : []),
      ...(shape.trailingSlash ? [''] : []),
    ].join('/');
    // The wanted region and interface come last, to catch a client that takes the first.
    return regions.toReversed().flatMap((region) =>
      INTERFACES.map((reach) => ({
        id: `${type}-${region.name}-${reach}`,
        interface: reach,
        region: region.name,
        region_id: region.name,
        url: `${shape.origins[reach] ?? region.url}/${path}`,
      })),
    );
  }

  return (Object.keys(LISTINGS) as Service[]).flatMap((service) => {
    const { name, type } = LISTINGS[service];
    const optional = { share: knobs.manila, 'key-manager': knobs.barbican, dns: knobs.designate };
    const listed = !knobs.without.includes(service) && (optional[service] ?? true);
    return (service === 'volume' ? shape.volumeTypes : [type]).flatMap((type) => [
      ...(shape.emptyEntries ? [{ id: `${type}-empty`, name, type, endpoints: [] }] : []),
      ...(listed ? [{ id: type, name, type, endpoints: endpointsOf(service, type) }] : []),
    ]);
  });
}

/** A project that has been given endpoints of its own sees only those. */
export function catalogFor(cloud: Cloud, projectId: string) {
  const catalog = fullCatalog(cloud, projectId);
  const allowed: Set<string> | undefined = cloud.accounts.project.get(projectId)?.hidden.endpoints;
  if (!allowed) return catalog;
  return catalog
    .map((entry) => ({ ...entry, endpoints: entry.endpoints.filter(({ id }) => allowed.has(id)) }))
    .filter(({ endpoints }) => endpoints.length > 0);
}
