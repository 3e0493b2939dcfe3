import { z } from 'zod';
import { UserError } from '../../model/util/errors.js';
import { didYouMean, parseBoolean } from '../../model/util/text.js';
import { parseYaml } from '../yaml.js';

/** All that it takes to log in and choose endpoints. It is secret: never log or store it. */
export interface CloudAccess {
  /** Keystone's v3 root, without a trailing slash. */
  authUrl: string;
  /** The `auth` object of a token request. */
  auth: object;
  secret: string;
  region?: string;
  interface: string;
  verify: boolean;
  caCertificate?: string;
}

const text = z
  .string()
  .nullish()
  .transform((value) => (value === '' ? undefined : (value ?? undefined)));
const fields = <Name extends string>(...names: Name[]): Record<Name, typeof text> =>
  Object.fromEntries(names.map((name) => [name, text])) as Record<Name, typeof text>;

const authSchema = z.object(
  fields(
    'auth_url',
    'username',
    'user_id',
    'password',
    'user_domain_id',
    'user_domain_name',
    'project_id',
    'project_name',
    'tenant_id',
    'tenant_name',
    'project_domain_id',
    'project_domain_name',
    'domain_id',
    'domain_name',
    'default_domain',
    'application_credential_id',
    'application_credential_name',
    'application_credential_secret',
  ),
);
const entrySchema = z.object({
  auth: authSchema,
  regions: z.array(z.union([z.string(), z.object({ name: z.string() })])).nullish(),
  ...fields('auth_type', 'region_name', 'interface', 'endpoint_type', 'verify', 'insecure'),
});
type Auth = z.output<typeof authSchema>;

class Fault extends Error {}

function required(auth: Auth, field: keyof Auth): string {
  const value = auth[field];
  if (value === undefined) throw new Fault(`has no auth.${field}`);
  if (value.includes('\uFFFD')) throw new Fault(`has an auth.${field} that is not in UTF-8`);
  return value;
}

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

function domainOf(auth: Auth, of: 'user' | 'project'): object {
  const other = of === 'user' ? 'project' : 'user';
  const candidates = [
    { id: auth[`${of}_domain_id`] },
    { name: auth[`${of}_domain_name`] },
    { id: auth.domain_id },
    { name: auth.domain_name },
    { id: auth.default_domain },
    { id: auth[`${other}_domain_id`] },
    { name: auth[`${other}_domain_name`] },
  ];
  return candidates.find(({ id, name }) => id ?? name) ?? { id: 'default' };
}

const userOf = (auth: Auth): object =>
  auth.user_id
    ? { id: auth.user_id }
    : { name: required(auth, 'username'), domain: domainOf(auth, 'user') };

type Login = Pick<CloudAccess, 'auth' | 'secret'>;

function passwordLogin(auth: Auth): Login {
  const secret = required(auth, 'password');
  const id = auth.project_id ?? auth.tenant_id;
  const name = auth.project_name ?? auth.tenant_name;
  if (!id && !name) throw new Fault('has neither auth.project_id nor auth.project_name');
  return {
    secret,
    auth: {
      identity: {
        methods: ['password'],
        password: { user: { ...userOf(auth), password: secret } },
      },
      scope: { project: id ? { id } : { name, domain: domainOf(auth, 'project') } },
    },
  };
}

/** Keystone refuses a scope beside a credential, so any project in the file is ignored. */
function credentialLogin(auth: Auth): Login {
  const secret = required(auth, 'application_credential_secret');
  const { application_credential_id: id, application_credential_name: name } = auth;
  if (!id && !name) throw new Fault('has no auth.application_credential_id');
  const credential = id ? { id, secret } : { name, secret, user: userOf(auth) };
  return {
    secret,
    auth: { identity: { methods: ['application_credential'], application_credential: credential } },
  };
}

function loginOf(auth: Auth, authType = ''): Login {
  const type = authType.toLowerCase().replace(/^v3/, '').replaceAll('_', '');
  if (!['', 'password', 'applicationcredential'].includes(type)) {
    throw new Fault('has an auth_type other than password or v3applicationcredential');
  }
  const hasCredential = auth.application_credential_secret !== undefined;
  const byCredential =
    type === 'applicationcredential' || (hasCredential && (!type || !auth.password));
  return byCredential ? credentialLogin(auth) : passwordLogin(auth);
}

function interfaceOf(written = 'public'): string {
  const name = written.trim().toLowerCase().replace(/url$/, '');
  if (['public', 'internal', 'admin'].includes(name)) return name;
  throw new Fault('has an interface or endpoint_type other than public, internal or admin');
}

function toAccess(raw: unknown): CloudAccess {
  const { data: entry, error } = entrySchema.safeParse(raw);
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
  return {
    authUrl: keystoneRoot(required(entry.auth, 'auth_url')),
    ...loginOf(entry.auth, entry.auth_type),
    region: entry.region_name ?? (regions.length === 1 ? regions[0] : undefined),
    interface: interfaceOf(entry.endpoint_type ?? entry.interface),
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
): CloudAccess {
  if (!Object.hasOwn(clouds, cloudName)) {
    const hint = didYouMean(cloudName, Object.keys(clouds));
    throw new UserError(`${source} has no cloud named ${cloudName}${hint && `.${hint}`}`);
  }
  try {
    return toAccess(clouds[cloudName]);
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
  const caCertificate =
    Buffer.from(data.cacert ?? '', 'base64')
      .toString()
      .trim() || undefined;
  return {
    ...accessOf(clouds, orSole && others.length === 0 ? first : cloudName, source),
    caCertificate,
  };
}
