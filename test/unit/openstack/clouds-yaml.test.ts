// However the file is saved or spelt, it reads as the clean one does, or the message names the cause.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { accessInSecret } from '../../../clients/openstack/clouds-yaml.js';
import { localAccess } from '../../../clients/openstack/local-clouds.js';
import { LIMITS } from '../../../model/settings/limits.js';
import { UserError } from '../../../model/util/errors.js';
import { fileWith, read } from '../../support/log-in.js';

const CLEAN = readFileSync(new URL('../../fixtures/clouds/password.yaml', import.meta.url), 'utf8');
const PASSWORD = '0123 grüße';
const ENTRY = parse(CLEAN).clouds.openstack;
const entry = (fields: object, auth = {}) =>
  fileWith({ ...ENTRY, auth: { ...ENTRY.auth, ...auth }, ...fields });
const withPassword = (written: string) => CLEAN.replace(`"${PASSWORD}"`, written);
const at = (auth_url: string) => entry({}, { auth_url });

test('the clean file gives a password login', () => {
  const domain = { name: 'Default' };
  expect(read(CLEAN)).toEqual({
    authUrl: 'https://keystone.example.com:5000/v3',
    auth: {
      identity: {
        methods: ['password'],
        password: { user: { name: 'renée', domain, password: PASSWORD } },
      },
      scope: { project: { name: 'shop', domain } },
    },
    secret: PASSWORD,
    region: 'RegionOne',
    orFirstRegion: true,
    interface: 'public',
    verify: true,
  });
});

// prettier-ignore
test.each<[string, string | Buffer]>([
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['CR', CLEAN.replaceAll('\n', '\r')],
  ['a byte order mark', `\uFEFF${CLEAN}`],
  ['UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le').swap16()],
  ['JSON', JSON.stringify(parse(CLEAN))],
  ['JSON indented with tabs', JSON.stringify(parse(CLEAN), null, '\t')],
  ['document markers', `---\n${CLEAN}...\n`],
  ['an empty document at its end', `${CLEAN}---\n`],
  ['an anchor', `${CLEAN.replace('openstack:', 'base: &base')}  openstack: *base\n`],
  ['a merged anchor', `${CLEAN.replace('openstack:', 'base: &base').replace('RegionOne', 'Other')}  openstack:\n    <<: *base\n    region_name: RegionOne\n`],
  ['a broken entry beside it', `${CLEAN}  other: 7\n`],
  ['no /v3', at('https://keystone.example.com:5000')],
  ['a trailing slash', at('https://keystone.example.com:5000/')],
  ['/v3/', at('https://keystone.example.com:5000/v3/')],
  ['/v2.0', at('https://keystone.example.com:5000/v2.0')],
  ['the URL of the token call', at(' https://Keystone.example.com:5000/v3/auth/tokens ')],
  ['tenant_name', entry({}, { project_name: undefined, tenant_name: 'shop' })],
  ['one domain_name', entry({}, { user_domain_name: undefined, project_domain_name: undefined, domain_name: 'Default' })],
  ["only the user's domain", entry({}, { project_domain_name: undefined })],
  ['blank fields of a template', entry({ auth_type: '', cacert: null }, { project_id: '', user_id: null, application_credential_secret: '' })],
  ['auth_type: password', entry({ auth_type: 'password' })],
  ['auth_type: v3password', entry({ auth_type: 'v3password' })],
  ['an auth_type that CAPO ignores', entry({ auth_type: 'v3oidcpassword' })],
  ['an auth_type whose fields are missing', entry({ auth_type: 'v3applicationcredential' })],
  ['a misspelt interface', entry({ interface: 'public.' })],
  ['no interface', entry({ interface: undefined })],
  ['endpoint_type: publicURL', entry({ interface: undefined, endpoint_type: 'publicURL' })],
  ['a list of one region', entry({ region_name: undefined, regions: ['RegionOne'] })],
  ['a list of one named region', entry({ region_name: undefined, regions: [{ name: 'RegionOne' }] })],
  ['no verify', entry({ verify: undefined })],
  ['paths, which are never opened', entry({ cacert: '/no/such/ca.pem', cert: '/no/such/cert.pem', key: '/no/such/key.pem' })],
])('a file with %s reads as the clean one', (_how, file) => {
  expect(read(file)).toEqual(read(CLEAN));
});

test.each([
  '0123',
  '1e3',
  '0x1F',
  '1.10',
  '12345678901234567890',
  'true',
  'no',
  '2026-01-01',
  'a#b',
  'a:b',
])('the unquoted password %s stays as it is written', (password) =>
  expect(read(withPassword(password)).secret).toBe(password),
);

test.each([
  { verify: false },
  { verify: 'False' },
  { verify: 'no' },
  { verify: undefined, insecure: true },
])('%j turns verification off', (fields) => expect(read(entry(fields)).verify).toBe(false));

test.each([
  [{ interface: 'internal' }, 'public', 'internal'],
  [{ endpoint_type: 'internalURL' }, 'internal', undefined],
  [{ endpoint_type: 'public', interface: 'internal' }, 'public', undefined],
  [{ endpoint_type: 'Admin' }, 'public', 'admin'],
])('with %j, the interface is %s as for CAPO, and then %s', (fields, first, second) => {
  const access = read(entry(fields));
  expect([access.interface, access.fallbackInterface]).toEqual([first, second]);
});

test('a token logs in, with the scope of the file', () => {
  expect(read(entry({ auth_type: 'v3token' }, { token: 'abc' }))).toMatchObject({
    secret: 'abc',
    auth: {
      identity: { methods: ['token'], token: { id: 'abc' } },
      scope: { project: { name: 'shop' } },
    },
  });
});

const aliases = (count: number) =>
  `${CLEAN}x: &x y\nlist: [${Array(count).fill('*x').join(', ')}]\n`;
const nestedAliases = [...'bcdefghi'].reduce(
  (file, name, index) =>
    `${file}${name}: &${name} [${Array(9).fill(`*${'abcdefgh'[index]}`).join(', ')}]\n`,
  `${CLEAN}a: &a [x]\n`,
);

// prettier-ignore
test.each<[string, string | Buffer, string | RegExp]>([
  ['nothing in it', '', 'no top-level "clouds"'],
  ['a second round of base64', Buffer.from(CLEAN).toString('base64'), 'no top-level "clouds"'],
  ['another name', CLEAN.replace('openstack:', 'opnstack:'), 'Did you mean opnstack?'],
  ['an empty entry', 'clouds:\n  openstack:\n', /missing or invalid auth/],
  ['tabs', CLEAN.replace('      password', '\tpassword'), /tab as indent at line 7/],
  ['no-break spaces', CLEAN.replace('auth_url: ', 'auth_url:\u00a0'), 'no-break spaces'],
  ['a code fence', `\`\`\`yaml\n${CLEAN}\`\`\`\n`, 'remove the lines'],
  ['two documents', `${CLEAN}---\n${CLEAN}`, 'multiple docs'],
  ['the password twice', withPassword(`x\n      password: ${PASSWORD}`), 'duplicate key at line 8'],
  ['an unclosed quote', withPassword(`"${PASSWORD}`), 'not valid YAML'],
  ['a password that begins with @', withPassword(`@${PASSWORD}`), 'quote values'],
  ['a password that begins with !', withPassword(`!${PASSWORD}`), 'quote values'],
  ['a password that begins with *', withPassword('*0123'), 'quote values'],
  ['a password in braces', withPassword(`{${PASSWORD}}`), 'auth.password'],
  ['Latin-1', Buffer.from(CLEAN, 'latin1'), 'not in UTF-8'],
  ['no password', entry({}, { password: undefined }), 'no auth.password'],
  ['no user', entry({}, { username: undefined }), 'no auth.username'],
  ['no scheme in auth_url', at('keystone.example.com:5000'), 'auth_url'],
  ['the password in auth_url', at('https://me:0123@keystone.example.com'), 'auth_url'],
  ['a credential without its ID', entry({}, { application_credential_secret: PASSWORD }), 'application_credential_id'],
  ['auth_type: token, and no token', entry({ auth_type: 'token' }, { password: undefined }), 'no auth.token'],
  ['a path as verify', entry({ verify: '/etc/ssl/ca.pem' }), 'verify'],
  ['too many bytes', CLEAN.padEnd(LIMITS.yamlBytes + 1), 'limit of 256 KiB'],
  ['too many aliases', aliases(LIMITS.yamlAliases + 1), 'aliases'],
  ['too many anchors, with one alias each', `${CLEAN}list: [${'&x y, *x, '.repeat(LIMITS.yamlAliases + 1)}]`, 'aliases'],
  ['aliases that multiply', nestedAliases, 'aliases'],
  ['deep nesting that is valid', `x: ${'['.repeat(1500)}${']'.repeat(1500)}`, 'nested deeper'],
  ['very deep nesting', `${CLEAN}x: ${'['.repeat(250_000)}`, 'nested deeper'],
  ['thousands of mistakes', `${CLEAN}x: ${']'.repeat(250_000)}`, 'tokens'],
  ['an alias inside its own anchor', `${CLEAN}x: &x [*x]`, 'aliases'],
])('a file with %s is refused with the cause, and without the secret', (_how, file, cause) => {
  const attempt = () => read(file);
  expect(attempt).toThrow(UserError);
  expect(attempt).toThrow(cause);
  expect(attempt).toThrow('team/cloud');
  expect(attempt).not.toThrow(/0123|grüße/);
});

test('a file within the limits is read', () => {
  expect(read(aliases(LIMITS.yamlAliases - 1))).toEqual(read(CLEAN));
  expect(read(CLEAN + ' '.repeat(LIMITS.yamlBytes - Buffer.byteLength(CLEAN)))).toEqual(
    read(CLEAN),
  );
});

test('a Secret without the key says so, and a sole entry serves under any name only on request', () => {
  const data = { 'clouds.yaml': Buffer.from(CLEAN).toString('base64') };
  expect(() => accessInSecret({}, 'team/cloud', 'openstack')).toThrow('no key clouds.yaml');
  expect(() => accessInSecret(data, 'team/cloud', 'constructor')).toThrow('no cloud named');
  expect(accessInSecret(data, 'team/cloud', 'other', { orSole: true })).toEqual(read(CLEAN));
});

test("an operator's own file takes its password from secure.yaml, and its cacert is opened", () => {
  const folder = mkdtempSync(join(tmpdir(), 'clouds-'));
  const write = (name: string, content: string) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const environment = process.env;
  try {
    write('ca.pem', 'the authority');
    process.env = {
      OS_CLIENT_CONFIG_FILE: write(
        'clouds.yaml',
        entry({ cacert: 'ca.pem' }, { password: undefined }),
      ),
      OS_CLIENT_SECURE_FILE: write('secure.yaml', fileWith({ auth: { password: PASSWORD } })),
    };
    expect(localAccess('openstack')).toEqual({
      ...read(CLEAN),
      orFirstRegion: false,
      caCertificate: 'the authority',
    });
    rmSync(join(folder, 'ca.pem'));
    expect(() => localAccess('openstack')).toThrow(/Cannot read .*ca\.pem/);
  } finally {
    process.env = environment;
    rmSync(folder, { recursive: true });
  }
});
