import { z } from 'zod';
import { isInside } from '../../model/cloud/addresses.js';
import { compact } from '../../model/util/collections.js';
import { UserError } from '../../model/util/errors.js';

export const catalogSchema = z.array(
  z.object({
    type: z.string().nullish(),
    endpoints: z
      .array(
        z.object({
          interface: z.string().nullish(),
          region: z.string().nullish(),
          region_id: z.string().nullish(),
          url: z.string().nullish(),
        }),
      )
      .nullish(),
  }),
);

interface Shape {
  /** Its names in a catalog, best first. */
  types: string[];
  /** The API root, given the URL without version and project. */
  root: (base: string, projectId: string) => string;
}

const SHAPES = {
  compute: { types: ['compute'], root: (base) => `${base}/v2.1` },
  network: { types: ['network'], root: (base) => `${base}/v2.0` },
  'load-balancer': { types: ['load-balancer'], root: (base) => `${base}/v2/lbaas` },
  volume: {
    types: ['volumev3', 'block-storage', 'block-store', 'volume', 'volumev2'],
    root: (base, project) => `${base}/v3/${project}`,
  },
  orchestration: { types: ['orchestration'], root: (base, project) => `${base}/v1/${project}` },
  share: {
    types: ['sharev2', 'shared-file-system'],
    root: (base, project) => `${base}/v2/${project}`,
  },
  'key-manager': { types: ['key-manager'], root: (base) => `${base}/v1` },
  dns: { types: ['dns'], root: (base) => `${base}/v2` },
} satisfies Record<string, Shape>;

export type Service = 'identity' | keyof typeof SHAPES;

export interface EndpointChoice {
  region?: string;
  /** With no `region`, take the catalog's first, as CAPO does. Otherwise there must be only one. */
  orFirstRegion?: boolean;
  interface: string;
  fallbackInterface?: string;
}

export interface Endpoints {
  region: string;
  roots: Partial<Record<Service, string>>;
  /** Where to try a service if its root cannot be reached. */
  fallbackRoots: Partial<Record<Service, string>>;
  /** Services that are in the region's catalog, but cannot be used, each with the reason. */
  faults: Partial<Record<Service, string>>;
}

/** `nova:8774` parses too, as a URL with the scheme `nova`. */
const isWebUrl = (url: string): boolean => /^https?:\/\//i.test(url.trim()) && URL.canParse(url);

function baseOf(url: string, projectId: string): string {
  const { origin, pathname } = new URL(url);
  const path = pathname.replace(/\/+$/, '').replace(`/${projectId}`, '');
  return origin + path.replace(/\/v\d+(\.\d+)?(\/lbaas)?$/, '');
}

export function chooseEndpoints(
  catalog: z.output<typeof catalogSchema>,
  wanted: { projectId: string } & EndpointChoice,
): Endpoints {
  const entries = catalog.flatMap(({ type, endpoints }) =>
    (endpoints ?? []).map((endpoint) => ({
      ...endpoint,
      type,
      region: compact([endpoint.region_id, endpoint.region])[0] ?? '',
      regionName: endpoint.region,
    })),
  );
  const regions = compact(
    entries.filter(({ type }) => type === 'compute').map(({ region }) => region),
  );
  const byName = entries.find(({ regionName }) => regionName && regionName === wanted.region);
  const region = byName?.region ?? wanted.region ?? regions[0] ?? '';
  const isAmbiguous = wanted.region === undefined && regions.length > 1 && !wanted.orFirstRegion;
  if (isAmbiguous || (regions.length > 0 && !regions.includes(region))) {
    throw new UserError(`region_name must be one of the catalog's regions: ${regions.join(', ')}`);
  }

  const chosen: Endpoints = { region, roots: {}, fallbackRoots: {}, faults: {} };
  for (const [service, { types, root }] of Object.entries(SHAPES) as [Service, Shape][]) {
    const offered = types.flatMap((type) =>
      entries.filter(
        (entry) => entry.type === type && entry.url && [region, ''].includes(entry.region),
      ),
    );
    const urls = [wanted.interface, wanted.fallbackInterface].map(
      (name) => offered.find((entry) => entry.interface === name && isWebUrl(entry.url ?? ''))?.url,
    );
    const [first, second] = compact(urls).map((url) =>
      root(baseOf(url, wanted.projectId), wanted.projectId),
    );
    if (second) chosen.fallbackRoots[service] = second;
    if (first) chosen.roots[service] = first;
    else if (offered.length > 0)
      chosen.faults[service] = `the catalog has no usable ${wanted.interface} endpoint for it`;
  }
  return chosen;
}

/** An empty list allows any host. */
export function isAllowed(url: URL, allowed: string[]): boolean {
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  const address = url.hostname.replace(/^\[|\]$/g, '');
  const fits = (pattern: string): boolean =>
    isInside(address, pattern) ||
    [url.hostname, `${url.hostname}:${port}`].some((host) =>
      pattern.startsWith('*.') ? host.endsWith(pattern.slice(1)) : host === pattern,
    );
  return allowed.length === 0 || allowed.some((pattern) => fits(pattern.toLowerCase()));
}
