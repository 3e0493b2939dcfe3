import { z } from 'zod';
import { UserError } from '../../model/util/errors.js';
import { didYouMean } from '../../model/util/suggestion.js';
import { parseBoolean } from '../../model/util/text.js';
import { parseYaml } from '../yaml.js';
import {
  authSchema,
  Fault,
  inLowerCase,
  loginOf,
  required,
  textFields,
  type Reader,
  type TokenRequest,
} from './auth.js';
import type { EndpointChoice } from './catalog.js';

/** All that it takes to log in and choose endpoints. It is secret: never log or store it. */
export interface CloudAccess extends TokenRequest, EndpointChoice {
  /** Keystone's v3 root, without a trailing slash. */
  authUrl: string;
  verify: boolean;
  caCertificate?: string;
  clientCertificate?: { cert: string; key: string };
}

const entrySchema = z.object({
  auth: z.preprocess(inLowerCase, authSchema),
  regions: z.array(z.union([z.string(), z.object({ name: z.string() })])).nullish(),
  ...textFields(
    'auth_type',
    'region_name',
    'interface',
    'endpoint_type',
    'verify',
    'insecure',
    'profile',
  ),
});

function keystoneRoot(authUrl: string): string {
  const url = URL.canParse(authUrl.trim()) ? new URL(authUrl.trim()) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password) {
    throw new Fault('has an auth_url that is not a plain http or https URL');
  }
  const prefix = url.pathname
    .replace(/\/+$/, '')
    .replace(/\/v(2\.0|3(\.\d+)?)(\/auth\/tokens)?$/, '');
  return `${url.origin}${prefix}/v3`;
}

const INTERFACES = ['public', 'internal', 'admin'];

const interfaceIn = (written: string | undefined): string | undefined =>
  INTERFACES.find((name) => name === written?.trim().toLowerCase().replace(/url$/, ''));

type Entry = z.output<typeof entrySchema>;

function interfacesOf(
  entry: Entry,
  reader: Reader,
): Pick<CloudAccess, 'interface' | 'fallbackInterface'> {
  const written = entry.endpoint_type ?? entry.interface;
  const asWritten = interfaceIn(written);
  if (reader === 'openstack') {
    if (written && !asWritten)
      throw new Fault('has an interface or endpoint_type other than public, internal or admin');
    return { interface: asWritten ?? 'public' };
  }
  // CAPO ignores `interface`, and takes any other spelling of `endpoint_type` for public.
  const forCapo = /^(internal|admin)(?:URL)?$/.exec(entry.endpoint_type ?? '')?.[1] ?? 'public';
  return { interface: forCapo, ...(asWritten !== forCapo && { fallbackInterface: asWritten }) };
}

function toAccess(raw: unknown, reader: Reader): CloudAccess {
  const { data: entry, error } = entrySchema.safeParse(inLowerCase(raw));
  if (!entry) {
    const path = error.issues[0]?.path ?? [];
    throw new Fault(`has a missing or invalid ${path.length > 0 ? path.join('.') : 'auth'}`);
  }
  const flag = (field: 'verify' | 'insecure'): boolean | undefined => {
    const value = entry[field] && parseBoolean(entry[field]);
    if (entry[field] && value === undefined)
      throw new Fault(`has a ${field} that is not true or false`);
    return value === '' ? undefined : value;
  };
  const regions = (entry.regions ?? []).map((region) =>
    typeof region === 'string' ? region : region.name,
  );
  const region = entry.region_name ?? (regions.length === 1 ? regions[0] : undefined);
  if (entry.profile && !entry.auth.auth_url)
    throw new Fault('takes its auth_url from a profile, which is not supported; add auth.auth_url');
  const authUrl = required(entry.auth, 'auth_url');
  if (authUrl.includes('{region_name}') && !region)
    throw new Fault('has {region_name} in its auth_url, and no region_name');
  return {
    authUrl: keystoneRoot(authUrl.replaceAll('{region_name}', region ?? '')),
    ...loginOf(entry.auth, entry.auth_type ?? '', reader),
    region,
    orFirstRegion: reader === 'CAPO',
    ...interfacesOf(entry, reader),
    verify: flag('verify') ?? !flag('insecure'),
  };
}

/** The entries of a clouds.yaml, by name. */
export function parseClouds(bytes: Uint8Array, source: string): Record<string, unknown> {
  const { data } = z
    .object({ clouds: z.record(z.string(), z.unknown()) })
    .safeParse(parseYaml(bytes, source));
  if (!data) throw new UserError(`${source} has no top-level "clouds" map`);
  return data.clouds;
}

/** No path in the entry is ever opened here: a tenant wrote it. */
export function accessOf(
  clouds: Record<string, unknown>,
  cloudName: string,
  source: string,
  reader: Reader = 'openstack',
): CloudAccess {
  if (!Object.hasOwn(clouds, cloudName)) {
    const hint = didYouMean(cloudName, Object.keys(clouds));
    throw new UserError(`${source} has no cloud named ${cloudName}${hint && `.${hint}`}`);
  }
  try {
    return toAccess(clouds[cloudName], reader);
  } catch (error) {
    if (error instanceof Fault)
      throw new UserError(`the cloud ${cloudName} in ${source} ${error.message}`);
    throw error;
  }
}

/** CAPO's Secret: `clouds.yaml`, and optionally `cacert`. With `orSole`, an only entry serves under any name. */
export function accessInSecret(
  data: Record<string, string | undefined>,
  path: string,
  cloudName: string,
  { orSole = false } = {},
): CloudAccess {
  const source = `the clouds.yaml of the Secret ${path}`;
  if (data['clouds.yaml'] === undefined)
    throw new UserError(`the Secret ${path} has no key clouds.yaml`);
  const clouds = parseClouds(Buffer.from(data['clouds.yaml'], 'base64'), source);
  const [first = cloudName, ...others] = Object.keys(clouds);
  const cacert = Buffer.from(data.cacert ?? '', 'base64')
    .toString()
    .trim();
  // CAPO ignores a cacert that holds no certificate.
  const caCertificate = cacert.includes('-----BEGIN') ? cacert : undefined;
  return {
    ...accessOf(clouds, orSole && others.length === 0 ? first : cloudName, source, 'CAPO'),
    caCertificate,
  };
}
